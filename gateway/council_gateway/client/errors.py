"""What a call can raise."""

from typing import Any


class CouncilError(Exception):
    """A call failed. Branch on `code`, show `message`, and find the particulars in `fields`."""

    def __init__(
        self, code: str, message: str, fields: dict[str, Any] | None = None, status: int | None = None
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.fields = fields or {}
        # The HTTP status, if there was an answer.
        self.status = status

    def __str__(self) -> str:
        return self.message
