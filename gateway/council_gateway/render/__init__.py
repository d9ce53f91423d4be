"""Typed results as the Markdown that agents read. Start at `reply_to` in `reply`.

A renderer in `tools` turns a result into blocks. `paging` cuts them at the limit for a reply, and adds its
position to the result's `next_page`. `text` keeps what users wrote from passing for the hub's own words.
A sentence that names a tool goes through `advice`, which leaves it out if the `reader` lacks that tool.
`next_steps` words errors and warnings for people, who have no tools at all.
"""
