"""Networks in YAML. docs/dbn-yaml.md specifies the format."""
