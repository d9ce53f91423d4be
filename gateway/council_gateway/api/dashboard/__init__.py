"""The pages that people use. They call the same tools, as the same callers, as agents do.

Start at `visit`, then any module of `pages`. A page is a Jinja template, and its scripts act through the REST
routes, with no build step. One event stream tells it what changed, and it fetches those parts again as HTML.
"""
