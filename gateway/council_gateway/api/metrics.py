"""`/metrics`: what the node counts anyway, in Prometheus's format. No label holds anything a user wrote."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate
from math import inf
from typing import get_args

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from council_gateway.http.gate import caller_of
from council_gateway.hub.hub import Hub
from council_node import __version__
from council_node.core.caller import Access
from council_node.core.feed.feed import Feed
from council_node.core.meter import LATENCY_BOUNDS, Meter
from council_node.core.status import Health, HealthReport, NodeState
from council_node.store import Store

_BUCKETS = [*map(str, LATENCY_BOUNDS), "+Inf"]


def metrics_routes(hub: Hub, meter: Meter, store: Store, feed: Feed, health: HealthReport) -> list[Route]:
    registry = CollectorRegistry()
    registry.register(NodeCollector(hub, meter, store, feed, health))
    ProcessCollector(registry=registry)

    async def metrics(request: Request) -> Response:
        """Runs on the event loop, which is what changes the counts. It never waits for the database."""
        caller_of(request).require(Access.READ_SHARED, "/metrics")
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return [Route("/metrics", metrics)]


@dataclass(eq=False)
class NodeCollector(Collector):
    hub: Hub
    meter: Meter
    store: Store
    feed: Feed
    health: HealthReport

    def collect(self) -> Iterator[Metric]:
        itself, *peers = self.hub.router.status().nodes
        states = Counter(peer.state for peer in peers)
        yield _gauges("council_build_info", "The release that runs.", "version", {__version__: 1})
        yield GaugeMetricFamily("council_uptime_seconds", "Since the node started.", self.meter.uptime)
        yield _gauges(
            "council_peers", "Known peers.", "state", {it: states[it] for it in get_args(NodeState)}
        )
        yield from _calls(self.meter)
        yield from _storage(self.store, self.feed, self.health.latest)
        yield _backup_age(self.health.last_backup)
        yield from _replication(self.health.latest, itself.no_live_mirror)


def _calls(meter: Meter) -> Iterator[Metric]:
    calls = {tool: totals.calls for tool, totals in meter.tools.items()}
    yield _counters("council_calls", "Calls that came in at this node.", "tool", calls)

    errors = CounterMetricFamily("council_call_errors", "Calls that failed.", labels=["tool", "code"])
    for labels, number in meter.errors.items():
        errors.add_metric(labels, number)
    yield errors

    latency = HistogramMetricFamily("council_call_duration_seconds", "How long calls took.", labels=["tool"])
    for tool, totals in meter.tools.items():
        buckets = list(zip(_BUCKETS, accumulate(totals.histogram), strict=True))
        latency.add_metric([tool], buckets, totals.seconds)
    yield latency

    yield _counters("council_refusals", "Requests refused before a tool was known.", "code", meter.refusals)
    yield CounterMetricFamily("council_fan_outs", "Times that every peer was asked.", meter.fan_outs)
    yield _counters(
        "council_fan_out_failures", "Peers' parts missing from fan-outs.", "reason", meter.fan_out_failures
    )


def _storage(store: Store, feed: Feed, health: Health) -> Iterator[Metric]:
    depths = {"writes": store.writer.queued, "reads": store.readers.waiting, "feed": feed.undelivered}
    yield _gauges("council_queue_depth", "Work that is waiting.", "queue", depths)
    yield GaugeMetricFamily("council_database_bytes", "The database and its WAL.", health.database_bytes)
    yield GaugeMetricFamily(
        "council_disk_free_bytes", "Left on the data folder's disk.", health.disk_free_bytes
    )


def _backup_age(last: datetime | None) -> Metric:
    age = max(0, (datetime.now(UTC) - last).total_seconds()) if last else inf
    return GaugeMetricFamily("council_backup_age_seconds", "Since this node's last backup.", age)


def _replication(health: Health, no_live_mirror: bool) -> Iterator[Metric]:
    # Not 0, which looks well, nor NaN, which no alert on a threshold notices.
    lag = inf if no_live_mirror else health.mirror_lag_ms / 1000
    yield GaugeMetricFamily("council_mirror_lag_seconds", "How far this node's live mirrors are behind.", lag)
    yield GaugeMetricFamily(
        "council_rooms_without_copy", "Its public rooms that no other node holds.", health.rooms_without_copy
    )
    yield GaugeMetricFamily("council_outbox_depth", "Posts that wait here for an owner.", health.outbox_depth)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _counters(name: str, meaning: str, label: str, values: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
