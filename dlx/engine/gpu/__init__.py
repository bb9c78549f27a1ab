"""The GPU's fast path: kernels written from the formulas, cuBLAS for the products, and steps replayed as graphs."""
