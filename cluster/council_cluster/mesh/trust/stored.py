"""What a node remembers of its mesh's keys and cookies. It is a file, so that no backup holds a cookie."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from council_node.base.errors import StartupError
from council_node.store.folder import write_private

TRUST_FILE = "trust.json"


class Remembered(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    # The fingerprint of the cookie with which this began.
    mesh: str = ""
    # Public keys by node id. Only a rotation replaces one.
    pins: dict[str, bytes] = {}
    # The latest first. Empty until the first rotation, since a cookie from the settings is not ours to store.
    cookies: list[str] = Field(default=[], repr=False)
    # The latest one, as it was signed.
    rotation: bytes = b""
    # The nodes on its list that are not known to have it.
    behind: set[str] = set()

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / TRUST_FILE
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise StartupError(f"Cannot read {path}: {error.strerror}.") from None
        except ValidationError:
            raise StartupError(f"{path} is damaged. Delete it: this node then pins its peers anew.") from None

    def save(self, folder: Path) -> None:
        write_private(folder / TRUST_FILE, self.model_dump_json() + "\n")
