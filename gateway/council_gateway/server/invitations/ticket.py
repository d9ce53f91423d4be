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
# Only for a token that names a home, so that the first release takes every other.
_HOME_PREFIX = "council2_"
_ANY_VERSION = re.compile(r"council\d+_")
_CHECKSUM_LENGTH = 8
_AGAIN = "Copy the whole line that `council invite` prints."


@dataclass(frozen=True)
class Ticket:
    cookie: str = field(repr=False)
    seeds: tuple[str, ...] = ()
    # The id of the node on which the holder's public rooms are to live.
    home: str | None = None

    def token(self) -> str:
        """One word, so that a double click selects it and no shell or chat program alters it."""
        prefix, home = (_HOME_PREFIX, [self.home]) if self.home else (_PREFIX, [])
        packed = json.dumps([self.cookie, *home, *self.seeds], separators=(",", ":")).encode()
        body = prefix + base64.b32encode(packed).decode().rstrip("=").lower()
        return body + _checksum(body)

    @classmethod
    def from_token(cls, token: str) -> Self:
        """Forgives line breaks and quotes. An error never repeats the token, which is a secret."""
        text = "".join(token.split()).strip("\"'`").lower()
        if not text.startswith((_PREFIX, _HOME_PREFIX)):
            if _ANY_VERSION.match(text):
                raise InvalidArgument("The token is mistyped, or from a newer release than this node runs.")
            raise InvalidArgument(f"That is not a token, which begins with {_PREFIX}. {_AGAIN}")
        body, checksum = text[:-_CHECKSUM_LENGTH], text[-_CHECKSUM_LENGTH:]
        if checksum != _checksum(body):
            raise InvalidArgument(f"The token is cut short or mistyped: its checksum is wrong. {_AGAIN}")
        packed = body.partition("_")[2]
        try:
            cookie, *seeds = json.loads(base64.b32decode(packed + "=" * (-len(packed) % 8), casefold=True))
            home = seeds.pop(0) if body.startswith(_HOME_PREFIX) else None
            return cls._checked(cookie, seeds, home)
        except (ValueError, TypeError, IndexError, RecursionError):
            raise InvalidArgument(f"The token holds no usable cookie and addresses. {_AGAIN}") from None

    @classmethod
    def load(cls, data_dir: Path) -> Self | None:
        path = data_dir / TICKET_FILE
        try:
            stored = json.loads(path.read_bytes())
            return cls._checked(stored["cookie"], stored["seeds"], stored.get("home"))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StartupError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, TypeError, KeyError):
            raise StartupError(f"{path} is damaged. Delete it, then run `council join` again.") from None

    def save(self, data_dir: Path) -> None:
        stored = {"cookie": self.cookie, "seeds": self.seeds} | ({"home": self.home} if self.home else {})
        write_private(data_dir / TICKET_FILE, json.dumps(stored) + "\n")

    @classmethod
    def _checked(cls, cookie: object, seeds: object, home: object) -> Self:
        if not (isinstance(cookie, str) and len(cookie) >= COOKIE_LENGTH and isinstance(seeds, list)):
            raise ValueError
        if not isinstance(home, str | None):
            raise ValueError
        return cls(cookie, tuple(Seed(str(seed)).label for seed in seeds[:MAX_SEEDS]), home)


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode(errors="replace")).hexdigest()[:_CHECKSUM_LENGTH]
