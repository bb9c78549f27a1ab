"""The run directory: atomic writes, checkpoints and the format version."""
