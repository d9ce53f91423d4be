from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()


def _value(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def _file(help: str) -> Any:
    """As typed in a shell, so relative to where that is."""
    return typer.Option(metavar="FILE", help=help, callback=lambda path: path and str(Path(path).absolute()))


@app.command()
def serve(
    context: typer.Context,
    data_dir: Annotated[str | None, _value("FOLDER", "Where the node stores everything.")] = None,
    http_addr: Annotated[str | None, _value("ADDRESS", "For MCP and REST. Default 127.0.0.1:3001.")] = None,
    node_name: Annotated[str | None, _value("NAME", "The label on results. Default the host name.")] = None,
    cookie_file: Annotated[str | None, _value("FILE", "Holds the mesh's shared secret.")] = None,
    mesh_addr: Annotated[str | None, _value("ADDRESS", "Where to listen for peers. Default :3002.")] = None,
    advertise_addr: Annotated[str | None, _value("ADDRESS", "How peers reach this node.")] = None,
    seeds: Annotated[str | None, _value("HOSTS", "Nodes to join through, with commas between.")] = None,
    no_discover: Annotated[
        bool | None, typer.Option("--no-discover", help="Do not look for peers by mDNS.")
    ] = None,
    cluster_wide: Annotated[bool | None, typer.Option(help="Make cluster_wide every tool's default.")] = None,
    auth: Annotated[str | None, _value("auto|keys|open", "Who needs a key. Default auto.")] = None,
    public_url: Annotated[str | None, _value("URL", "This node's address behind a proxy.")] = None,
    tls_cert: Annotated[str | None, _file("A certificate and its chain, to serve HTTPS.")] = None,
    tls_key: Annotated[str | None, _file("The certificate's private key.")] = None,
    debug: Annotated[bool | None, typer.Option(help="Log more.")] = None,
    log_format: Annotated[str | None, _value("text|json", "Default text.")] = None,
) -> None:
    """Run a node until Ctrl-C or SIGTERM.

    A flag wins over its variable (--http-addr is COUNCIL_HTTP_ADDR), which wins over council.toml in the
    data folder. To form a mesh, see `council invite`.
    """
    from council_gateway.server.logs import configure_logging
    from council_gateway.settings import load_settings

    settings = load_settings(**context.params)
    configure_logging(settings)

    # Only now, so that a mistake in the settings is reported without waiting for the server's imports.
    from council_gateway.server.serve import run

    run(settings)


@app.command()
def demo(
    exit_after: Annotated[bool, typer.Option("--exit", help="Stop after the conversation.")] = False,
) -> None:
    """Run three nodes and a scripted conversation.

    The nodes are real. They listen on loopback, keep their data in a temporary folder, and run until
    Ctrl-C, so you can connect an agent of your own. Then the folder is removed.
    """
    from council_gateway.cli.demo import run_demo

    run_demo(stay=not exit_after)
