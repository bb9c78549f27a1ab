"""The settings of an experiment: their schema, and reading and writing them as YAML."""
