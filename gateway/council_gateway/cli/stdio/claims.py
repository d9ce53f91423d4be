"""What only the agent's machine knows of a claim: its repository, and where its paths lie in that."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from council_gateway.cli.identity.checkout import checkout_at
from council_gateway.cli.identity.repository import Repositories
from council_gateway.cli.stdio.protocol import Message, part
from council_gateway.client.errors import CouncilError
from council_gateway.client.values import as_list, is_blank
from council_node.base import limits
from council_node.base.repositories import repository_name

_WITH_REPO = ("claim", "take_task", "check_paths")
_WITH_PATHS = ("claim", "add_task", "update_task", "check_paths")


def is_about_files(params: Message) -> bool:
    return params.get("name") in (*_WITH_REPO, *_WITH_PATHS) and isinstance(params.get("arguments", {}), dict)


def in_repository(params: Message, session_folder: str) -> Message:
    """The call's arguments, with `repo` and paths from its root. Raises CouncilError for a path outside it."""
    arguments = dict(part(params, "arguments"))
    folder, repositories = _working_folder(session_folder), Repositories()
    paths = _paths(arguments.get("paths")) if params["name"] in _WITH_PATHS else []
    # A desktop app, or a session above several repositories, shows by its paths which one it means.
    hints = (folder, *filter(Path.is_absolute, map(_expanded, paths)))
    own = next(filter(None, map(repositories.name_at, hints)), None)
    chosen = "" if is_blank(arguments.get("repo")) else str(arguments["repo"])
    names = {own} if own else set()
    with suppress(ValueError):
        names.add(repository_name(chosen))
    if (rooted := [_from_root(it, folder, names, repositories) for it in paths]) != paths:
        arguments["paths"] = rooted
    if own and not chosen and params["name"] in _WITH_REPO:
        arguments["repo"] = own
    return arguments


def knows_no_repo(answer: Message) -> bool:
    """Whether it is the refusal of a node of the first release."""
    result = part(answer, "result")
    return bool(result.get("isError")) and "There is no parameter 'repo'" in str(result.get("content"))


def _working_folder(session_folder: str) -> Path:
    """A session's record has only its checkout's root. A bridge that serves several may run in another."""
    with suppress(OSError):  # The bridge's own folder may have been a worktree that is gone.
        if not session_folder or checkout_at(Path.cwd()).root == Path(session_folder).resolve():
            return Path.cwd()
    return Path(os.path.realpath(session_folder or "/"))


def _paths(given: Any) -> list[str]:
    """Empty if the node is going to refuse them, since it says why."""
    with suppress(ValueError):
        paths = [it for it in as_list(given) if not is_blank(it)]
        if len(paths) <= limits.LIST_ITEMS and all(
            isinstance(it, str) and it.strip().isprintable() for it in paths
        ):
            return [it.strip() for it in paths]
    return []


def _expanded(given: str) -> Path:
    return Path.home() / given[2:] if given == "~" or given.startswith("~/") else Path(given)


def _from_root(given: str, folder: Path, names: set[str], repositories: Repositories) -> str:
    path, checkout = _expanded(given), checkout_at(folder)
    if not path.is_absolute():
        if not checkout.git_dir:
            return given
        first = "".join(path.parts[:1])
        # A path counts from the root, unless it makes sense only from the subfolder that the session is in.
        is_local = first == ".." or (
            os.path.lexists(folder / first) and not os.path.lexists(checkout.root / first)
        )
        path = (folder if is_local else checkout.root) / path
        if not is_local and os.path.realpath(path) == os.path.normpath(path):
            return given
    if place := next((it for it in repositories.places_of(path) if it.repo in names), None):
        # Without its slash, a folder such as `next.js` would be taken for a file.
        return place.path + "/" * (given.endswith("/") or os.path.isdir(path))  # noqa: PTH112
    where = f"the repository {' or '.join(sorted(names))}" if names else "any git repository"
    raise CouncilError(
        "invalid_argument",
        f"The path {given[:200]!r} is outside {where}. Nothing was changed. Give paths from the repository's root.",
    )
