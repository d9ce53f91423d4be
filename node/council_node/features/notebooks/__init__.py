"""A project's timeline, and outlines that are put together by hand."""
