"""A cookie with addresses at which to use it: as a token to paste, and as a file in the data folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from council_cluster.mesh.discovery.seeds import Seed
from council_gateway.server.invitations.tokens import COPY_AGAIN, Prefix, decode, encode
from council_gateway.settings import COOKIE_LENGTH
from council_node.base.errors import InvalidArgument, StartupError
from council_node.store.folder import write_private

TICKET_FILE = "mesh.json"
MAX_SEEDS = 16


@dataclass(frozen=True)
class Ticket:
    cookie: str = field(repr=False)
    seeds: tuple[str, ...] = ()
    # The id of the node on which the holder's public rooms are to live.
    home: str | None = None

    def token(self) -> str:
        prefix, home = (Prefix.COOKIE_AND_HOME, [self.home]) if self.home else (Prefix.COOKIE, [])
        return encode(prefix, json.dumps([self.cookie, *home, *self.seeds], separators=(",", ":")).encode())

    @classmethod
    def from_token(cls, token: str) -> Self:
        prefix, content = decode(token)
        try:
            cookie, *seeds = json.loads(content)
            home = seeds.pop(0) if prefix is Prefix.COOKIE_AND_HOME else None
            return cls.checked(cookie, seeds, home)
        except (ValueError, TypeError, IndexError, RecursionError):
            raise InvalidArgument(f"The token holds no usable cookie and addresses. {COPY_AGAIN}") from None

    @classmethod
    def load(cls, data_dir: Path) -> Self | None:
        path = data_dir / TICKET_FILE
        try:
            stored = json.loads(path.read_bytes())
            return cls.checked(stored["cookie"], stored["seeds"], stored.get("home"))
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
    def checked(cls, cookie: object, seeds: object, home: object) -> Self:
        if not (isinstance(cookie, str) and len(cookie) >= COOKIE_LENGTH and isinstance(seeds, list)):
            raise ValueError
        if not isinstance(home, str | None):
            raise ValueError
        return cls(cookie, tuple(Seed(str(seed)).label for seed in seeds[:MAX_SEEDS]), home)
