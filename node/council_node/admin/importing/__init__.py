"""Importing a Council Hub database. It works from a copy, and a repeat adds only what is new.

It maps another product's tables to ours, and so names the features that it fills. Start at `job.py`.
"""
