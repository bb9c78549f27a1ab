"""The processor's fast path: the device's passes as loops compiled by Numba, and threads for large products.

Only training imports this package. Predicting and exported models do without Numba.
"""
