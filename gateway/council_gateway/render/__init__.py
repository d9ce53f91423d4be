"""Typed results as the Markdown that agents read. Each module of `tools` renders one feature's."""
