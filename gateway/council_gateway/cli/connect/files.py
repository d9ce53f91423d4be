"""Changing a file that belongs to someone else: backed up, at once, and so that it can be undone."""

import difflib
import os
import stat
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel

from council_gateway.cli.connect.edits.base import Edit
from council_node.store.folder import write_private

BACKUPS_KEPT = 5
_BOM = "\ufeff"


class Receipt(BaseModel):
    """What undoing needs to know about one file."""

    # The file without our edits. None if there was no file.
    before: str | None = None
    # The digest of what we wrote last.
    written: str = ""
    made_folders: list[Path] = []
    # More than one where rules files are linked together.
    clients: set[str] = set()


@dataclass(frozen=True)
class Change:
    path: Path
    # None: there is no file.
    old: str | None
    new: str | None
    receipt: Receipt
    warnings: list[str]

    @property
    def is_needed(self) -> bool:
        return self.old != self.new

    def diff(self) -> list[str]:
        # No context: the lines around ours may hold other servers' secrets.
        lines = difflib.unified_diff(
            (self.old or "").splitlines(), (self.new or "").splitlines(), n=0, lineterm=""
        )
        return list(lines)[2:]


class ManagedFile:
    """Planning touches nothing. It raises ValueError or OSError for a file that must be left alone."""

    def __init__(self, path: Path, edits: Sequence[Edit], client: str, state: Path) -> None:
        self.path, self._edits, self._client = path, edits, client
        # A link stays a link: what it points to is replaced.
        self._target = Path(os.path.realpath(path))
        self._folder = state / "backups" / f"{self._target.name.lstrip('.')}-{_digest(str(self._target))[:8]}"
        self._receipt_file = self._folder / "receipt.json"

    @property
    def snippet(self) -> str:
        return "\n".join(filter(None, (edit.snippet for edit in self._edits)))

    def plan_install(self) -> Change:
        old, receipt = self._read(), self._receipt()
        bom, text = _split_bom(old)
        for edit in self._edits:
            text = edit.apply(text)
        receipt.before = self._without_edits(old, receipt)
        receipt.written = _digest(bom + text)
        receipt.clients.add(self._client)
        return self._change(old, bom + text, receipt)

    def plan_uninstall(self) -> Change:
        old, receipt = self._read(), self._receipt()
        receipt.clients.discard(self._client)
        return self._change(old, old if receipt.clients else self._without_edits(old, receipt), receipt)

    def was_edited(self) -> bool:
        return self._client in self._receipt().clients

    def faults(self) -> list[str]:
        """Why installing would change the file."""
        _, text = _split_bom(self._read())
        return [edit.fault(text) for edit in self._edits if edit.apply(text) != text]

    def carry_out(self, change: Change) -> Path | None:
        """Returns the backup, if there was something to back up."""
        receipt, backup = change.receipt, None
        if change.is_needed and change.old is not None:
            if not os.access(self._target, os.W_OK):
                raise ValueError("it is read-only")
            backup = self._back_up(change.old)
        if receipt.clients and (change.is_needed or receipt.clients != self._receipt().clients):
            receipt.made_folders += [folder for folder in self._target.parents if not folder.exists()]
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_private(self._receipt_file, receipt.model_dump_json())
        if change.is_needed:
            self._write(change)
        if not receipt.clients:
            self._remove_folders(receipt.made_folders)
        return backup

    def _remove_folders(self, made: list[Path]) -> None:
        for folder in made:
            with suppress(OSError):
                folder.rmdir()
        # A folder that is in use may hold only another file of ours, so a later run tries again.
        if in_use := [folder for folder in made if folder.exists()]:
            write_private(self._receipt_file, Receipt(made_folders=in_use).model_dump_json())
        else:
            self._receipt_file.unlink(missing_ok=True)

    def _change(self, old: str | None, new: str | None, receipt: Receipt) -> Change:
        texts = _split_bom(old)[1], _split_bom(new)[1]
        warnings = [warning for edit in self._edits if old != new for warning in edit.warnings(*texts)]
        return Change(self.path, old, new, receipt, warnings)

    def _without_edits(self, current: str | None, receipt: Receipt) -> str | None:
        if current is None:
            return None
        if _digest(current) == receipt.written:
            return receipt.before
        bom, text = _split_bom(current)
        for edit in reversed(self._edits):
            text = edit.undo(text, _split_bom(receipt.before)[1])
        was_all_ours = receipt.before is None and not text and current != bom
        return None if was_all_ours else bom + text

    def _read(self) -> str | None:
        try:
            if not stat.S_ISREG(self._target.stat().st_mode):
                raise ValueError("it is not a regular file")
            text = self._target.read_bytes().decode()
        except FileNotFoundError:
            return None
        except UnicodeDecodeError as error:
            raise ValueError(f"it is not UTF-8 text (at byte {error.start})") from None
        if "\0" in text:
            raise ValueError("it is not UTF-8 text")
        return text

    def _receipt(self) -> Receipt:
        try:
            return Receipt.model_validate_json(self._receipt_file.read_bytes())
        except (FileNotFoundError, ValueError):
            return Receipt()

    def _back_up(self, text: str) -> Path:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        backup = self._folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}.bak"
        write_private(backup, text)
        # The first is from before any of this, and stays.
        for stale in sorted(self._folder.glob("*.bak"))[1:-BACKUPS_KEPT]:
            stale.unlink()
        return backup

    def _write(self, change: Change) -> None:
        if change.new is None:
            self._target.unlink()
            return
        self._target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=self._target.parent, prefix=f".{self._target.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                if change.old is not None:
                    status = self._target.stat()
                    with suppress(PermissionError):
                        os.fchown(descriptor, status.st_uid, status.st_gid)
                    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
                file.write(change.new.encode())
                file.flush()
                os.fsync(descriptor)
            if self._read() != change.old:
                raise ValueError("another program changed it just now, so try again")
            Path(partial).replace(self._target)
        finally:
            Path(partial).unlink(missing_ok=True)


def peek(path: Path) -> str:
    """A file's text, or none if it cannot be read: planning its edit says why."""
    try:
        return path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except (OSError, ValueError):
        return ""


def _split_bom(text: str | None) -> tuple[str, str]:
    text = text or ""
    return _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)


def _digest(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()
