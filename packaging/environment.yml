name: granary-checkers
channels: [conda-forge, nodefaults]
dependencies:
  # The tests try the completion scripts and the JSON Schema with these.
  - zsh=5.9
  - fish=4.6.0
  - check-jsonschema=0.35.0
