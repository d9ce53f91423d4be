"""Vectors of texts, for search by meaning. Only `space` and `signs` need numpy: import them late."""
