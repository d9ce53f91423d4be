"""Generate the Python client's methods and models and the reference pages, or check that they are current."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from generators import client, tools_page

from council_node.app import catalog

ROOT = Path(__file__).resolve().parent.parent


def generated() -> Iterator[tuple[str, str]]:
    tools = list(catalog().tools.values())
    yield "gateway/council_gateway/client/models.py", client.models_module(tools)
    yield "gateway/council_gateway/client/tools.py", client.tools_module(tools)
    yield "docs/tools.md", tools_page.render(tools)

    # These import the client, which may be broken until the files above are written.
    from generators import cli_page, settings_page

    yield "docs/settings.md", settings_page.render()
    yield "docs/cli.md", cli_page.render()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if a file is out of date")
    check = parser.parse_args().check

    stale = []
    for name, text in generated():
        path = ROOT / name
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            stale.append(name)
            if not check:
                path.write_text(text, encoding="utf-8")
                print(f"Wrote {name}")
    if check and stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run scripts/generate.py.")


if __name__ == "__main__":
    main()
