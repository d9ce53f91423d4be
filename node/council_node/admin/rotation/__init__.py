"""Changing the mesh's cookie, and evicting nodes by doing so without them.

The tool is in `operations.py`. The cluster does the work, as `Rotations`.
"""
