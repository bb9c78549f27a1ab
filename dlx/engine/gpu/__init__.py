"""The GPU: kernels that are written from the formulas, and cuBLAS for the products."""
