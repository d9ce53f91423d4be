"""Users' Markdown as HTML, at a bounded cost. What would cost more is shown as it was typed.

`page` holds the templates' filter and a page's bounds. `process` hands each text to `worker`, which runs
`convert` and `highlight` within the text's own bounds (`budget`).
"""
