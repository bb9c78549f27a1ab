"""Broken cells: values that were read without complaint, and do not mean what they say.

To add a test, write a function from a `Tally` to a `Sighting`, list it in `search.py`, and word it in `fault.py`.
"""
