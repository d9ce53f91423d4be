"""A cookie with addresses at which to use it: as a token to paste, and as a file in the data folder."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from council_cluster.mesh.discovery.seeds import Seed
from council_gateway.settings import COOKIE_LENGTH
from council_node.base.errors import InvalidArgument, StartupError
from council_node.store.folder import write_private

TICKET_FILE = "mesh.json"
MAX_SEEDS = 16

_PREFIX = "council1_"
_ANY_VERSION = re.compile(r"council\d+_")
_CHECKSUM_LENGTH = 8
_AGAIN = "Copy the whole line that `council invite` prints."


@dataclass(frozen=True)
class Ticket:
    cookie: str = field(repr=False)
    seeds: tuple[str, ...] = ()

    def token(self) -> str:
        """One word, so that a double click selects it and no shell or chat program alters it."""
        packed = json.dumps([self.cookie, *self.seeds], separators=(",", ":")).encode()
        body = _PREFIX + base64.b32encode(packed).decode().rstrip("=").lower()
        return body + _checksum(body)

    @classmethod
    def from_token(cls, token: str) -> Self:
        """Forgives line breaks and quotes. An error never repeats the token, which is a secret."""
        text = "".join(token.split()).strip("\"'`").lower()
        if not text.startswith(_PREFIX):
            if _ANY_VERSION.match(text):
                raise InvalidArgument("The token is mistyped, or from a newer release than this node runs.")
            raise InvalidArgument(f"That is not a token, which begins with {_PREFIX}. {_AGAIN}")
        body, checksum = text[:-_CHECKSUM_LENGTH], text[-_CHECKSUM_LENGTH:]
        if checksum != _checksum(body):
            raise InvalidArgument(f"The token is cut short or mistyped: its checksum is wrong. {_AGAIN}")
        packed = body.removeprefix(_PREFIX)
        try:
            cookie, *seeds = json.loads(base64.b32decode(packed + "=" * (-len(packed) % 8), casefold=True))
            return cls._checked(cookie, seeds)
        except (ValueError, TypeError, RecursionError):
            raise InvalidArgument(f"The token holds no usable cookie and addresses. {_AGAIN}") from None

    @classmethod
    def load(cls, data_dir: Path) -> Self | None:
        path = data_dir / TICKET_FILE
        try:
            stored = json.loads(path.read_bytes())
            return cls._checked(stored["cookie"], stored["seeds"])
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StartupError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, TypeError, KeyError):
            raise StartupError(f"{path} is damaged. Delete it, then run `council join` again.") from None

    def save(self, data_dir: Path) -> None:
        write_private(data_dir / TICKET_FILE, json.dumps({"cookie": self.cookie, "seeds": self.seeds}) + "\n")

    @classmethod
    def _checked(cls, cookie: object, seeds: object) -> Self:
        if not (isinstance(cookie, str) and len(cookie) >= COOKIE_LENGTH and isinstance(seeds, list)):
            raise ValueError
        return cls(cookie, tuple(Seed(str(seed)).label for seed in seeds[:MAX_SEEDS]))


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode(errors="replace")).hexdigest()[:_CHECKSUM_LENGTH]
