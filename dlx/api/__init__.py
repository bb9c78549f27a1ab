"""The verbs of the Python API, a file to a command."""
