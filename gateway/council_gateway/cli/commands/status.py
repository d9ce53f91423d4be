import typer

from council_gateway.cli import terminal, views
from council_gateway.cli.calling import Invocation, command, report

app = typer.Typer()


@command(app)
def status(run: Invocation) -> None:
    """Show the node and the peers that it knows."""
    with run.client() as client:
        cluster = client.cluster_status()
        if run.as_json:
            terminal.say_json(cluster)
        else:
            views.show_status(cluster, client.url)
    report(cluster.warnings)
