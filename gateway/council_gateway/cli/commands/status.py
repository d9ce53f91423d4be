import typer

from council_gateway.cli import terminal, views
from council_gateway.cli.calling import AsJson, DataDir, Url, node_at, report

app = typer.Typer()


@app.command()
def status(as_json: AsJson = False, url: Url = None, data_dir: DataDir = None) -> None:
    """Show the node and the peers that it knows."""
    with node_at(url, data_dir) as client:
        cluster = client.cluster_status()
        if as_json:
            terminal.say_json(cluster)
        else:
            views.show_status(cluster, client.url)
    report(cluster.warnings)
