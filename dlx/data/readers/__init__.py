"""File formats. Each gives blocks of raw cells, or pixels, and knows nothing of what they mean."""
