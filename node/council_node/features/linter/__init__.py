"""Flags for rooms that need tidying."""
