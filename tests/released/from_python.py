"""Prints, as JSON, the client's signatures and each command's help. It runs in the environment of a node."""

import contextlib
import inspect
import io
import json
import re
import runpy
import sys

from council_gateway import client
from council_gateway.client import models  # noqa: F401  The docs name it.


def signatures(kind):
    methods = {name: it for name, it in inspect.getmembers(kind, inspect.isfunction) if name[0] != "_"}
    return {
        name: {
            it.name: it.kind is it.POSITIONAL_OR_KEYWORD
            for it in list(inspect.signature(method).parameters.values())[1:]
            if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)
        }
        for name, method in (methods | {"Client": kind.__init__}).items()
    }


def helps(*command):
    """In this one process, since a start for each command would take a minute."""
    sys.argv[1:] = [*command, "--help"]
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        runpy.run_module("council_gateway", run_name="__main__")
    yield " ".join(("council", *command)), printed.getvalue()
    for name in re.findall(r"^  (\S+)", printed.getvalue().partition("\nCommands:\n")[2], re.MULTILINE):
        yield from helps(*command, name)


def error():
    try:
        client.Client().read_room("no-such-room")
    except client.CouncilError as raised:
        return [name for name in vars(raised) if name[0] != "_"]


if __name__ == "__main__":
    found = {
        "exports": client.__all__,
        "error": error(),
        "clients": [signatures(client.Client), signatures(client.AsyncClient)],
        "helps": dict(helps()),
    }
    print(json.dumps(found))
