"""The order in which each seat meets the answers, and what the seats' rankings add up to."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from statistics import fmean
from string import ascii_uppercase

from council_node.features.debates.model import Standing
from council_node.features.debates.table import Debate, TurnRow, taken


def in_order_for(debate: Debate, seat: str, answers: Sequence[TurnRow]) -> list[TurnRow]:
    """The seats sit in a circle, drawn anew for each round, and each reads round it from its neighbour.

    Unlike a shuffle for each reader, this puts every answer first equally often.
    """

    def place(name: str) -> bytes:
        return blake2b(f"{debate.room.uid}\0{debate.progress.round}\0{name}".encode()).digest()

    return sorted(answers, key=lambda answer: (place(answer.seat) <= place(seat), place(answer.seat)))


def lettered_for(debate: Debate, seat: str, turns: Sequence[TurnRow]) -> dict[str, TurnRow]:
    """This round's answers, under the letters by which one ranker knows them."""
    answers = in_order_for(debate, seat, taken(turns, "participant", debate.progress.round))
    return dict(zip(ascii_uppercase, answers, strict=False))


def standings(debate: Debate, turns: Sequence[TurnRow], round_number: int) -> list[Standing]:
    """Best first. Nothing is told while rankings are still coming in."""
    if (debate.progress.phase, debate.progress.round) == ("ranking", round_number):
        return []
    places: dict[str, list[int]] = defaultdict(list)
    for turn in taken(turns, "ranker", round_number):
        for place, seat in enumerate(turn.ranked, 1):
            places[seat].append(place)
    found = [
        Standing(name=seat, mean_place=round(fmean(it), 2), votes=len(it)) for seat, it in places.items()
    ]
    return sorted(found, key=lambda standing: (standing.mean_place, standing.name))


def in_words(ranking: Sequence[Standing]) -> str:
    return ", ".join(f"{standing.name} ({standing.mean_place:g})" for standing in ranking)
