"""Projects' timelines, and outlines."""

import asyncio
from functools import partial
from itertools import groupby
from typing import get_args

from starlette.responses import Response

from council_gateway.api.dashboard.visit import Visit, page
from council_node.features.notebooks.operations.index import list_notebooks
from council_node.features.notebooks.operations.read import DEFAULT_TYPES, read_notebook
from council_node.features.notebooks.timeline import Timeline
from council_node.rooms.messages.model import MessageType
from council_node.rooms.operations.listing import list_rooms

TIMELINE_ENTRIES = 50
ROOMS_OFFERED = 100


@page("/notebook")
async def notebook(visit: Visit) -> Response:
    if notebook_id := visit.query.get("notebook", "").strip():
        reading = await visit.call(read_notebook, notebook_id=notebook_id, page=visit.query.get("page"))
        return await visit.render("outline.html", outline=reading.outline, next_page=reading.next_page)
    if project := visit.query.get("project", "").strip():
        return await _timeline(visit, project)
    return await visit.render(
        "notebook.html", index=await visit.call(list_notebooks, **visit.given(["search"]))
    )


async def _timeline(visit: Visit, project: str) -> Response:
    types = [it for given in visit.query.getlist("types") for it in given.split(",") if it] or list(
        DEFAULT_TYPES
    )
    offered = partial(visit.call, list_rooms, project=project, limit=ROOMS_OFFERED, cluster_wide=True)
    timeline, active, paused = await asyncio.gather(
        _newest(visit, project, types),
        offered(status="active"),
        offered(status="paused"),
    )
    days = groupby(reversed(timeline.entries), lambda entry: entry.created_at.date())
    return await visit.render(
        "timeline.html",
        project=project,
        timeline=timeline,
        days=[(day, list(entries)) for day, entries in days],
        rooms=[*active.rooms, *paused.rooms],
        types=types,
        all_types=dict.fromkeys((*DEFAULT_TYPES, *get_args(MessageType), *types)),
    )


async def _newest(visit: Visit, project: str, types: list[str]) -> Timeline:
    """All of the tool's pages, since the newest entry is on the last."""
    wanted = {"project": project, "types": types, "before_id": visit.query.get("before")}
    parts: list[Timeline] = []
    next_page = None
    while next_page or not parts:
        reading = await visit.call(
            read_notebook, **wanted, limit=TIMELINE_ENTRIES, cluster_wide=True, page=next_page
        )
        assert reading.timeline is not None
        parts.append(reading.timeline)
        next_page = reading.next_page
    entries = [entry for part in parts for entry in part.entries]
    return Timeline(entries=entries, limited=parts[0].limited, notebooks=parts[-1].notebooks)
