"""What there is to read: the projects of every node, and the outlines."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar

from council_node.base import clock
from council_node.base.model import Model, Result
from council_node.core.arguments import Arguments, Text
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading
from council_node.features.notebooks.model import Notebook
from council_node.features.notebooks.table import NOTEBOOKS, entries_of
from council_node.store.formats import AFTER_FIRST_FORMAT

MAX_LISTED = 500


class ListNotebooks(Arguments):
    dispensable: ClassVar[Mapping[str, int]] = {"search": AFTER_FIRST_FORMAT}

    search: Text | None = None
    """Part of a project's name, or of an outline's id or title."""


class NotebookProject(Model):
    name: str
    rooms: int
    updated_at: datetime


class NotebookProgress(Notebook):
    entries: int
    tasks: int
    done: int


class NotebookIndex(Result):
    # Most recently active first.
    projects: list[NotebookProject] = []
    notebooks: list[NotebookProgress] = []
    # Whether either list stopped at its limit.
    truncated: bool = False


@step(from_copy=True)
def list_projects_here(tx: Reading, args: ListNotebooks) -> NotebookIndex:
    rows = tx.rows(
        f"""SELECT r.project, count(*), max(r.updated_at) FROM rooms r
            WHERE r.project != '' AND instr(r.project, ?) AND {tx.sight.room()}
            GROUP BY r.project ORDER BY 3 DESC LIMIT ?""",
        ((args.search or "").casefold(), MAX_LISTED + 1),
    )
    return NotebookIndex(
        projects=[
            NotebookProject(name=name, rooms=n, updated_at=clock.to_datetime(at)) for name, n, at in rows
        ]
    )


@tool(Access.READ, examples=[{}])
async def list_notebooks(ctx: Context, args: ListNotebooks) -> NotebookIndex:
    """List the projects of every node, each of which has a timeline, and the outlines with their progress."""
    search, shares = (args.search or "").casefold(), await ctx.gather(list_projects_here, args)
    # A node of an earlier release gives all of its projects.
    found = [project for share in shares for project in share.projects if search in project.name]
    projects: dict[str, NotebookProject] = {}
    for project in sorted(found, key=lambda it: it.updated_at, reverse=True):
        known = projects.get(project.name)
        projects[project.name] = (
            known.model_copy(update={"rooms": known.rooms + project.rooms}) if known else project
        )
    notebooks = await ctx.read(lambda tx: _outlines(tx, search))
    return NotebookIndex(
        projects=list(projects.values())[:MAX_LISTED],
        notebooks=notebooks[:MAX_LISTED],
        truncated=max(len(projects), len(notebooks)) > MAX_LISTED,
    )


def _outlines(tx: Reading, search: str) -> list[NotebookProgress]:
    found = [it for it in NOTEBOOKS.select(tx) if search in f"{it.id} {it.title}".casefold()]
    return [_progress(tx, it) for it in found[: MAX_LISTED + 1]]


def _progress(tx: Reading, notebook: Notebook) -> NotebookProgress:
    entries = entries_of(tx, notebook)
    tasks = Counter(entry.status for entry in entries if entry.kind == "task")
    return NotebookProgress(**dict(notebook), entries=len(entries), tasks=tasks.total(), done=tasks["done"])
