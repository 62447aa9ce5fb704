name: granary-servers
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=18.6
  - mysql-server=9.6.0
  - mysql-client=9.6.0
  - minio-server=2025.01.20.14.49.07
