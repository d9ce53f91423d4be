"""The working tree has every name that the release offered, or an upgrade step for it."""

import tomllib
from pathlib import Path

import pytest

from tests.released.names import breaks, has_step, paths, upgrade_steps
from tests.released.observing import observe, strings_in_source
from tests.support.released import as_released, checkout
from tests.support.requirements import ROOT

OFFERED = tomllib.loads(Path(__file__).with_name("offered.toml").read_text())
LIMITS = {"rate_limit": 0, "failed_key_limit": 1}


def offered_by(node, project):
    found = observe(node.start(), project)
    strings = strings_in_source(project)
    found["names"] |= {
        kind: [name for name in OFFERED["names"][kind].split() if name in strings]
        for kind in ("rare_errors", "event_kinds", "variables")
    }
    return found


def test_no_name_is_gone_without_an_upgrade_step(nodes):
    steps = upgrade_steps((ROOT / "CHANGELOG.md").read_text())

    broken = breaks(OFFERED, offered_by(nodes.new(**LIMITS), ROOT))

    unexplained = [" > ".join(path) for path in broken if not has_step(path, steps)]
    assert not unexplained, "Bring these back, or name each in an upgrade step:\n" + "\n".join(unexplained)


@pytest.mark.slow
def test_the_list_is_what_the_release_offers(nodes):
    assert paths(OFFERED) == paths(offered_by(as_released(nodes.new(**LIMITS)), checkout()))


def tool(shape="Room", keys="id topic", **changes):
    usual = {
        "parameters": "id mode=full|brief",
        "required": "id",
        "positional": "id",
        "result": f"room:{shape}",
    }
    return {"tools": {"read": usual | changes}, "shapes": {shape: keys}}


@pytest.mark.parametrize(
    ("now", "broken"),
    [
        (tool(shape="Renamed", keys="id topic added", required=""), []),
        ({"tools": {}}, ["read"]),
        (tool(parameters="id"), ["read parameters mode"]),
        (tool(parameters="id mode=full"), ["read parameters mode brief"]),
        (tool(required="id mode"), ["read required mode"]),
        (tool(positional="mode id"), ["read positional 1 id"]),
        (tool(keys="id"), ["read result room topic"]),
    ],
)
def test_what_counts_as_a_break(now, broken):
    assert [" ".join(path[1:]) for path in breaks(tool(), now)] == broken


@pytest.mark.parametrize(
    ("changelog", "counts"),
    [
        ("### Upgrade steps\n\n- `read` has no\n  `mode`: use `show`.\n", True),
        ("### Upgrade steps\n\n- `read` has no mode.\n", False),
        ("### Upgrade steps\n\n- `read_all` has no `mode`.\n- `read` is faster.\n", False),
        ("### Upgrade steps\n\n- Restart.\n\n### Changes\n\n- `read` has no `mode`.\n", False),
    ],
)
def test_what_counts_as_an_upgrade_step(changelog, counts):
    assert has_step(("tools", "read", "parameters", "mode"), upgrade_steps(changelog)) == counts
