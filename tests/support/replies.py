"""A node's answers, as a client sees them."""

import json
import re
from dataclasses import dataclass

FOOTER = re.compile(r"^```json\n([^\n]*)\n```\s*\Z", re.MULTILINE)


class Refused(Exception):
    """An error from the REST API."""

    def __init__(self, status, error):
        super().__init__(f"{status} {error['code']}: {error['message']}")
        self.status = status
        self.code = error["code"]
        self.message = error["message"]
        self.error = error


@dataclass(frozen=True)
class Reply:
    """The result of an MCP tool call."""

    text: str
    is_error: bool

    @classmethod
    def of(cls, result):
        [block] = result["content"]
        return cls(block["text"], result.get("isError", False))

    @property
    def footer(self):
        """The fenced JSON that ends the text, or None."""
        found = FOOTER.search(self.text)
        return json.loads(found[1]) if found else None

    @property
    def warnings(self):
        return [line for line in self.text.splitlines() if "**Cluster Warning:**" in line]
