"""A function marked `@renders(tool)` for each tool. Every module here is loaded, so none needs listing."""
