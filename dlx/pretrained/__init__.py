"""Frozen pretrained encoders, which turn images and texts into features: DINOv2 and MiniLM, run in NumPy."""
