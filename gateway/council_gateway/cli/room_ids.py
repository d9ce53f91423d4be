"""The room ids that someone may have meant. The node lists only the rooms that the caller may see."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from council_gateway.client import Client, CouncilError

# Nobody should wait long for a hint, as they would for a peer that has stopped answering.
HINT_SECONDS = 4
PAGE, MOST_PAGES = 100, 5


class SuggestingClient(Client):
    """If its `with` block fails for want of a room, the error names the nearest."""

    def __init__(self, *where: Any, data_dir: Any, **options: Any) -> None:
        super().__init__(*where, data_dir=data_dir, **options)
        self.impatient: Callable[[], Client] = partial(
            Client, *where, data_dir=data_dir, timeout=HINT_SECONDS, retries=0, session=""
        )

    def __exit__(self, *failure: object) -> None:
        super().__exit__(*failure)
        if isinstance(failure[1], CouncilError):
            self.add_suggestion(failure[1])

    def add_suggestion(self, error: CouncilError) -> None:
        if error.code == "room_not_found":
            error.message = self._with_nearest(error.message, str(error.fields.get("subject", "")))

    def _with_nearest(self, message: str, missing: str) -> str:
        from difflib import get_close_matches

        # A slip leaves one half of the id whole, which finds a room that has long been quiet.
        halves = f"{missing[: len(missing) // 2]} {missing[len(missing) // 2 :]}"
        ids: list[str] = []
        with self.impatient() as client, suppress(CouncilError):
            for search, everywhere in (halves, False), (halves, True), (None, True):
                ids += _ids(client, search=search, cluster_wide=everywhere)
        spellings = {it.casefold(): it for it in ids if it != missing}
        nearest = get_close_matches(missing.casefold(), spellings, n=1, cutoff=0.7)
        if not nearest:
            return message
        statement, found, advice = message.partition(" not found. ")
        question = f"Did you mean {spellings[nearest[0]]!r}?"
        return f"{statement}{found}{question}\n{advice}" if found else f"{message}\n{question}"

    def ids_beginning(self, start: str) -> list[str]:
        """Among all of this node's rooms, and the most recently active of the cluster's."""
        ids: list[str] = []
        with self.impatient() as client, suppress(CouncilError):
            # What was typed may be a private room's id, so no peer is sent it.
            ids += _ids(client, search=start, cluster_wide=False)
            for page in range(MOST_PAGES):
                ids += (listed := _ids(client, cluster_wide=True, offset=page * PAGE))
                if len(listed) < PAGE:
                    break
        return sorted({it for it in ids if it.startswith(start)})


def _ids(client: Client, **filters: Any) -> list[str]:
    return [room["id"] for room in client.call("list_rooms", {"limit": PAGE, **filters})["rooms"]]
