"""A model in forms that run without dlx."""
