"""Tiny runs, which keep the benchmarks working. They judge no speed."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks.report import Report
from benchmarks.scale.calls import CALLS

ROOT = Path(__file__).parents[2]
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")


def table_of(module, *arguments):
    """Each measure's median and target. A missed target is no failure here, but a crash is."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=240)
    assert "Load average" in run.stdout, run.stderr
    assert run.returncode == ("MISSED" in run.stdout), run.stderr
    rows = [[cell.strip() for cell in line.split("|")] for line in run.stdout.splitlines() if line[:1] == "|"]
    return {row[1]: (row[2], row[5]) for row in rows[2:]}


def test_every_call_is_timed_and_drawn(tmp_path):
    chart = tmp_path / "chart.svg"
    table = table_of("benchmarks.scale", "--sizes", 1000, "--repeats", 1, "--seconds", 0, "--chart", chart)
    assert list(table) == [*(f"{call.name}, at 1,000" for call in CALLS), "The unit"]
    assert {call.name for call in CALLS} <= set(ElementTree.parse(chart).getroot().itertext())


@pytest.mark.parametrize(("options", "missed"), [({}, 0), ({"judged_by": max}, 1)])
def test_the_median_meets_a_target_unless_every_sample_must(options, missed, capsys):
    report = Report("Calls", **options)
    report.add("A call", [1, 2, 9], "ms", at_most=3)
    assert report.finish() == missed
    assert "1 to 9" in capsys.readouterr().out


@pytest.mark.slow
@needs_proc
def test_calls_across_nodes_are_compared_with_echoes():
    tiny = ("--nodes", 3, "--messages", 10, "--repeats", 1, "--seconds", 0.05, "--idle-seconds", 0.2)
    table = table_of("benchmarks.scale.across", *tiny)
    assert sum(bool(target) for _, target in table.values()) == 3


@pytest.mark.slow
@needs_proc
def test_a_short_soak_has_no_errors_and_loses_nothing():
    table = table_of("benchmarks.scale.soak", "--seconds", 5, "--rate", 30)
    for measure in ("Wrong replies", "Errors in the logs", "Posts lost or stored twice"):
        assert table[measure] == ("0", "0: met")


@pytest.mark.slow
def test_costly_messages_are_compared_with_prose():
    assert table_of("benchmarks.markdown", "--repeats", 1)["sparse tables"][0].endswith("x")


@pytest.mark.slow
def test_a_hook_is_compared_with_a_bare_interpreter():
    assert table_of("benchmarks.hooks", "--repeats", 1)["After a tool call"][1].startswith("2 x")
