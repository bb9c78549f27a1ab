"""The verbs of the Python API, and the steps that they share."""
