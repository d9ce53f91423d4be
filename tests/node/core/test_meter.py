import asyncio
from contextlib import suppress

from council_node.core.meter import INTERVAL_SECONDS, INTERVALS_KEPT, LATENCY_BOUNDS, Meter
from council_node.core.status import Traffic


class Timed:
    def __init__(self):
        self.now = 0.0
        self.meter = Meter(lambda: self.now)

    def call(self, tool, seconds, raises=None, **options):
        with suppress(ValueError, asyncio.CancelledError), self.meter.measuring(tool, **options):
            self.now += seconds
            if raises:
                raise raises


def test_totals_outlast_the_recent_intervals():
    timed = Timed()
    timed.call("read_room", 0.25)
    timed.call("read_room", 0.5, ValueError)
    timed.call("read_room", 2, asyncio.CancelledError)
    timed.now += INTERVAL_SECONDS
    assert timed.meter.recent()[-2:] == [Traffic(calls=3, errors=1, median_ms=500), Traffic()]

    timed.now += INTERVAL_SECONDS * INTERVALS_KEPT
    assert timed.meter.recent() == [Traffic()] * INTERVALS_KEPT
    timed.call("read_room", 100)
    totals = timed.meter.tools["read_room"]
    assert (totals.calls, totals.errors, totals.seconds) == (4, 1, 102.75)
    counted = zip((*LATENCY_BOUNDS, "more"), totals.histogram, strict=True)
    assert {bound: calls for bound, calls in counted if calls} == {0.25: 1, 0.5: 1, 2.5: 1, "more": 1}


def test_waiting_is_not_latency_and_watching_is_not_traffic():
    timed = Timed()
    timed.call("check_inbox", 5, waits=True)
    timed.call("cluster_vitals", 1)
    assert timed.meter.recent()[-1] == Traffic(calls=1)
    assert timed.meter.tools.keys() == {"check_inbox", "cluster_vitals"}
