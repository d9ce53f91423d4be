"""The `council` command.

Start with any module in `commands`, which declare the subcommands. `calling` finds the node that they call, and
`terminal` prints. Most other modules do the work of one command.
"""

import atexit
import gc
import sys


def main() -> None:
    # At the default of 700, the collector runs again and again during imports, and finds nothing.
    gc.set_threshold(20_000)
    # A hook runs at every turn of an agent, and cannot wait for typer to load.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        from council_gateway.cli.hooks import quick

        sys.exit(quick.main(sys.argv[2:]))
    # A last pass of the collector is a tenth of what a short command costs, and so is httpx's own command line.
    atexit.register(gc.freeze)
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    if sys.argv[1:2] == ["--complete"] and len(sys.argv) > 3:
        from council_gateway.cli import completing

        sys.exit(completing.main(*sys.argv[2:5]))
    from council_gateway.cli import app

    app.run()
