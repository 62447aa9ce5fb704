name: granary-trino
channels: [conda-forge, nodefaults]
dependencies:
  - trino-server=434
  - openjdk=17.0.18
