"""The `council` command. Each module in `commands/` adds a group of subcommands."""

import sys


def main() -> None:
    # A hook runs at every turn of an agent, and cannot wait for typer to load.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        from council_gateway.hooks import run as hook

        sys.exit(hook.main(sys.argv[2:]))
    from council_gateway.cli import app

    app.run()
