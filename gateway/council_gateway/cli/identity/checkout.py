"""Where a session works. It is read from git's files, since starting git would cost a hook too much."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Every repository has one of these, so its folder says more.
_TRUNKS = ("main", "master", "trunk")
_LINE_BYTES = 4096


class Checkout(NamedTuple):
    root: Path
    branch: str = ""
    # Made by `git worktree add`.
    is_linked: bool = False
    # None outside a repository.
    git_dir: Path | None = None

    @property
    def name(self) -> str:
        if self.is_linked or self.branch in ("", *_TRUNKS):
            return self.root.name
        return self.branch.rpartition("/")[2]


def checkout_at(folder: Path) -> Checkout:
    """Outside a repository, it is the folder itself."""
    for root in folder, *folder.parents:
        with suppress(OSError, ValueError):
            git = root / ".git"
            if git.is_file():
                git = root / _first_line(git).removeprefix("gitdir:").strip()
            branch = _first_line(git / "HEAD").partition("refs/heads/")[2]
            # A repository that keeps its refs in tables has this placeholder.
            return Checkout(root, "" if branch == ".invalid" else branch, (git / "commondir").exists(), git)
    return Checkout(folder)


def _first_line(file: Path) -> str:
    with file.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        return lines.readline(_LINE_BYTES).strip()
