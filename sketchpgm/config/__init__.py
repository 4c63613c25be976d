"""Config schemas, and the loading of configs from YAML."""
