from datetime import UTC, datetime, timedelta

from rich.filesize import decimal
from starlette.responses import Response

from council_gateway.api.dashboard.diagnosis import diagnose, verdict
from council_gateway.api.dashboard.drawings import CHART_HEIGHT, CHART_WIDTH, draw_bars, draw_mesh
from council_gateway.api.dashboard.visit import Visit, page
from council_node.admin.status.operations import cluster_vitals
from council_node.core.status import NodeChange

_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"), (1, "s"))
_HAPPENINGS = {
    "suspect": "stopped responding",
    "dead": "went down",
    "left": "shut down",
    "forgotten": "was forgotten",
}


@page("/status")
async def status(visit: Visit) -> Response:
    found = await visit.call(cluster_vitals)
    # The findings name the same silent nodes, and say what to do.
    visit.warnings.clear()
    findings = diagnose(found)
    return await visit.render(
        "status.html",
        cluster=found.status,
        vitals={it.id: it for it in found.vitals},
        findings=findings,
        verdict=verdict(found.status, findings),
        mesh=draw_mesh(found),
        changes=[(change, _happening(change)) for change in found.changes],
        started=datetime.now(UTC) - timedelta(seconds=found.vitals[0].uptime_seconds),
        chart_size=(CHART_WIDTH, CHART_HEIGHT),
        draw_bars=draw_bars,
        size=decimal,
        duration=_duration,
        brief=_brief,
    )


def _happening(change: NodeChange) -> str:
    if change.state == "alive":
        return {None: "joined", "suspect": "answered again"}.get(change.before, "came back")
    return _HAPPENINGS.get(change.state, change.state)


def _brief(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds:.{int(milliseconds < 10)}f} ms"


def _duration(seconds: float) -> str:
    """In its two largest units, or in minutes alone."""
    parts: list[str] = []
    for length, unit in _UNITS:
        amount, seconds = divmod(seconds, length)
        if amount or parts:
            parts.append(f"{amount:.0f} {unit}")
    return " ".join(parts[: 2 if len(parts) > 2 else 1]) or "0 s"
