"""Which checks can be made, given the settings and whether the node runs."""

import asyncio

from council_gateway.adapters.notifiers import check_urls
from council_gateway.cli.doctor import dialling, machine, running
from council_gateway.cli.doctor.embedder import check_embedder
from council_gateway.cli.doctor.findings import Finding, refusal
from council_gateway.cli.doctor.programs import check_programs
from council_gateway.client.local import local_node_url
from council_gateway.http.tls import load_tls
from council_gateway.server.invitations.ticket import Ticket
from council_gateway.settings import Settings, chosen_data_dir, load_settings
from council_node.base.errors import StartupError

CHECKS = (
    *("settings", "ports", "data folder", "database", "seeds", "cookie"),
    *("reachability", "clock", "versions", "mirrors", "home", "cluster", "embedder", "programs"),
)


def examine(data_dir: str | None) -> list[Finding]:
    folder = chosen_data_dir(data_dir=data_dir)
    url = local_node_url(folder)
    database, peers = machine.check_database(folder)
    findings = [*machine.check_folder(folder), database, *running.check_cluster(folder if url else None)]
    findings += check_programs(folder.absolute())
    try:
        settings = load_settings(data_dir=data_dir)
        load_tls(settings)
        asyncio.run(check_urls(settings))
        ticket = _ticket(settings)
    except StartupError as error:
        findings += [refusal("settings", line) for line in str(error).splitlines()]
        findings += [
            Finding(check, "skipped", "The settings are wrong", "Correct them, and run this again.")
            for check in ("ports", "seeds", "cookie", "embedder")
        ]
    else:
        findings += [
            Finding("settings", "ok", "The settings are valid"),
            *machine.check_ports(settings, url, in_mesh=ticket is not None),
            *asyncio.run(dialling.check_mesh(ticket, settings.seeds, peers)),
            asyncio.run(check_embedder(settings)),
        ]
    return sorted(findings, key=lambda finding: CHECKS.index(finding.check))


def _ticket(settings: Settings) -> Ticket | None:
    """A cookie in the settings wins over the stored one."""
    stored = Ticket.load(settings.data_dir)
    cookie = settings.cookie.get_secret_value() if settings.cookie else None
    return stored if cookie is None or (stored and stored.cookie == cookie) else Ticket(cookie)
