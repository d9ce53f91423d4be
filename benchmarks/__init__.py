"""Measurements, each behind a `make bench-...` target. They may use the harness in `tests`."""
