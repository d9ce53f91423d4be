"""The rules of rounds, and the reading of a model's last line."""

from random import Random

import pytest

from council_node.features.debates import rules
from council_node.features.debates.closing_line import read_ranking, split_verdict
from council_node.features.debates.model import Participant

ALLOWANCE = 100


def terms_of(names, **terms):
    seats = [Participant(name=name) for name in names]
    return rules.Terms(participants=seats, allowance=ALLOWANCE, **{"chair": "z", "max_rounds": 3} | terms)


def play(seed):
    """A debate under random events, checked at each. Returns how it ended."""
    rng = Random(seed)
    names = "abcd"[: rng.randint(1, 4)]
    terms = terms_of(names, chair=rng.choice("az"), max_rounds=rng.randint(1, 4), ranking=rng.random() < 0.5)
    now = running_time = time_in_stage = 0
    progress, used, phases = rules.begin(terms, now), set(), ["answering"]

    while not progress.outcome:
        before = progress
        [event] = rng.choices(
            ["take", "forfeit", "tick", "pause", "resume", "stop"], [200, 10, 30, 10, 30, 1]
        )
        stage, seat = rng.choice([progress.stage] * 4 + [progress.stage - 1]), rng.choice(names + "z")
        if event in ("take", "forfeit") and progress.accepts(stage, seat, now):
            assert stage == progress.stage
            assert (stage, seat) not in used
            used.add((stage, seat))
            verdict = rng.choice(["continue", "continue", "done"])
            progress = (
                rules.take(progress, seat, verdict) if event == "take" else rules.forfeit(progress, seat)
            )
        elif event == "tick":
            passed = rng.randint(1, 30)
            now += passed
            if progress.state != "paused":
                running_time, time_in_stage = running_time + passed, time_in_stage + passed
                assert progress.is_overdue(now) == (time_in_stage >= ALLOWANCE)
        elif event in ("pause", "resume"):
            progress = getattr(rules, event)(progress, now)
        elif event == "stop":
            progress = rules.stop(progress)

        closing, progress = progress, rules.advance(terms, progress, now)

        assert before.round <= progress.round <= terms.max_rounds
        assert bool(progress.awaited) or progress.state in ("paused", "ended")
        if progress.stage != closing.stage:
            assert closing.state != "paused"
            assert not closing.awaited or time_in_stage >= ALLOWANCE
            time_in_stage = 0
            phases.append(progress.phase)
        assert time_in_stage < ALLOWANCE

    assert running_time <= (2 * terms.max_rounds + 2) * (ALLOWANCE + 30)
    assert phases.count("ranking") <= terms.ranking
    if progress.outcome in ("done", "max_rounds"):
        assert (closing.phase, bool(closing.verdict)) == ("synthesising", True)
        assert (phases[-3] == "ranking") == (terms.ranking and len(progress.answered) > 1)
    assert rules.stop(rules.resume(rules.pause(rules.advance(terms, progress, 10**9), now), now)) == progress
    return progress.outcome


@pytest.mark.parametrize("seed", range(300))
def test_any_debate_is_fair_and_ends(seed):
    assert play(seed)


def test_the_seeds_reach_every_outcome():
    assert set(map(play, range(300))) == {"done", "max_rounds", "chair_silent", "empty_round", "stopped"}


def test_a_late_turn_is_refused_before_the_round_has_been_closed():
    progress = rules.begin(terms_of("ab"), 0)

    assert progress.accepts(1, "a", ALLOWANCE - 1)
    assert not progress.accepts(1, "a", ALLOWANCE)


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [
        ("VERDICT: done", "done"),
        ("\n**Verdict:** Continue.\n\n", "continue"),
        ("## Final verdict: `DONE`\r\n", "done"),
        ("> VERDICT: done", None),
        ("Verdict: done is better than perfect", None),
        ("VERDICT: done\nsaid one of them.", None),
    ],
)
def test_a_verdict_is_read_from_the_last_line_alone(ending, verdict):
    text = f"Use Postgres.\n{ending}"

    assert split_verdict(text) == ("Use Postgres." if verdict else text, verdict)


@pytest.mark.parametrize(
    "text",
    ["RANKING: B, A, C", "Hm.\n**Final ranking:** b > a > c\n", "Ranking: Answer B, Answer A and C.\nBye"],
)
def test_a_ranking_is_read_as_models_write_it(text):
    assert read_ranking(text) == ["B", "A", "C"]
