"""One call's request, reply and retries, without the I/O, so that both clients behave alike."""

import json
import random
import uuid
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx
from pydantic_core import to_jsonable_python

from council_gateway.client.errors import CouncilError

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 5.0
# A timeout is not here: its caller has already waited as long as they said they would.
_WORTH_RETRYING = {"busy", "no_node", "outcome_unknown", "unreachable"}


class Exchange:
    def __init__(self, tool: str, arguments: Mapping[str, Any], *, writes: bool, retries: int) -> None:
        given = {name: value for name, value in arguments.items() if value is not None}
        # Every attempt carries the same id, so the node applies the write at most once.
        self._request_id = None
        if writes:
            chosen = given.get("request_id", "")
            self._request_id = given["request_id"] = chosen if str(chosen).strip() else uuid.uuid4().hex
        self.path = f"/api/v1/{quote(tool, safe='', errors='replace')}"
        self.body = json.dumps(given, default=to_jsonable_python).encode()
        self._retries = retries
        self._failures = 0
        self._may_have_arrived = False

    def result(self, response: httpx.Response) -> dict[str, Any]:
        try:
            data = response.json()
        except ValueError:
            data = None
        match data:
            case dict() if response.is_success:
                return data
            case {"error": {"code": str(code), "message": str(message), **rest}}:
                self._may_have_arrived |= code == "outcome_unknown"
                fields = {str(name): value for name, value in rest.items()}
                raise CouncilError(code, message, fields, response.status_code)
        answered = f"{_origin(response.url)} answered {response.status_code} {response.reason_phrase}"
        if response.status_code in (502, 503, 504):
            self._may_have_arrived = True
            raise CouncilError("unreachable", f"{answered}. Is the node up?", status=response.status_code)
        raise CouncilError(
            "bad_response",
            f"{answered}, and not as a node does. Check the address.",
            status=response.status_code,
        )

    def pause_after(self, failure: CouncilError | httpx.RequestError) -> float:
        """Seconds to wait before the next attempt. Raises the failure if there is to be none."""
        error = failure if isinstance(failure, CouncilError) else self._unanswered(failure)
        self._failures += 1
        if error.code == "rate_limited" and self._failures <= self._retries:
            if (asked := float(error.fields.get("retry_after", FIRST_PAUSE))) <= LONGEST_PAUSE:
                return asked
        elif error.code in _WORTH_RETRYING and self._failures <= self._retries:
            return min(FIRST_PAUSE * 2.0 ** (self._failures - 1), LONGEST_PAUSE) * random.uniform(0.75, 1.25)
        if self._request_id is not None and self._may_have_arrived and "request_id" not in error.fields:
            error.fields["request_id"] = self._request_id
            error.message += (
                f" The write may have been applied. Repeating it with request id {self._request_id} is safe."
            )
        raise error

    def _unanswered(self, failure: httpx.RequestError) -> CouncilError:
        origin = _origin(failure.request.url)
        self._may_have_arrived |= not isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout)
        if isinstance(failure, httpx.TimeoutException):
            return CouncilError("timeout", f"The node at {origin} did not answer in time.")
        reason = str(failure).rstrip(".") or type(failure).__name__
        return CouncilError("unreachable", f"Cannot reach a node at {origin}: {reason}.")


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
