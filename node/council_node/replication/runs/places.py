"""The paths at which a data folder has run. If the original is still at one, a copy needs no peer to notice it."""

from pathlib import Path

from council_node.base.model import Model
from council_node.replication.runs.table import Run
from council_node.store.folder import write_private

# A file of its own, so that nobody opens another folder's database.
LAST_RUN_FILE = "last-run.json"


class _LastRun(Model):
    node_id: str
    run: Run


def write_last_run(folder: Path, node_id: str, run: Run) -> None:
    write_private(folder / LAST_RUN_FILE, _LastRun(node_id=node_id, run=run).model_dump_json())


def last_run_at(folder: Path, node_id: str) -> Run | None:
    """None unless a folder of that node is there."""
    try:
        last = _LastRun.model_validate_json((folder / LAST_RUN_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    return last.run if last.node_id == node_id else None


def is_another_folder(path: str, folder: Path, node_id: str) -> bool:
    """Whether that node has a folder at `path` that is not `folder` under a second name."""
    try:
        return last_run_at(Path(path), node_id) is not None and not folder.samefile(path)
    except OSError:
        return False
