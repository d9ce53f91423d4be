"""Whether running `council connect` again would help: each program's files against what it would write now."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from council_gateway.cli.connect.clients import PROGRAMS
from council_gateway.cli.connect.keys import ClientKey
from council_gateway.cli.connect.setup import Options, Setup
from council_gateway.cli.doctor.findings import Finding
from council_gateway.settings import chosen_data_dir


def check_programs(data_dir: Path) -> Iterator[Finding]:
    for program in PROGRAMS.values():
        if not os.access(ClientKey(program.name, data_dir).file, os.R_OK):
            continue
        setup = Setup(program, Options(root=program.root()), data_dir).as_last_run()
        if faults := list(_faults(setup)):
            what = f"{program.title}: {'; '.join(faults)}"
            fix = f"Run `{_command(setup)}`, and restart {program.title}."
            if "are missing" in what:
                fix += " To do without hooks or rules, add --no-hooks or --no-rules."
            yield Finding("programs", "warning", what, fix)
        else:
            yield Finding("programs", "ok", f"{program.title} is set up as this release would do it")


def _faults(setup: Setup) -> Iterator[str]:
    for file in setup.wanted():
        try:
            if faults := file.faults():
                yield f"in {file.path}, {', and '.join(faults)}"
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            yield f"{file.path} must be mended first ({cause})"
    for file in setup.misplaced_rules() if setup.options.rules else ():
        with suppress(OSError, ValueError):  # The program does not depend on this file.
            if file.plan_uninstall().is_needed:
                yield f"the rules in {file.path} are misplaced"


def _command(setup: Setup) -> str:
    """The command that repeats the last run, options and all."""
    program, options = setup.program, setup.options
    words = [
        "council",
        "connect",
        program.name,
        *(word for flag in options.flags().values() for word in flag),
    ]
    # With a folder and no --url, `connect` also ignores COUNCIL_URL.
    if setup.data_dir != chosen_data_dir().absolute() or (os.environ.get("COUNCIL_URL") and not options.url):
        words += ["--data-dir", str(setup.data_dir)]
    if options.root == program.root():
        return shlex.join(words)
    return f"{program.variable}={shlex.quote(str(options.root or ''))} {shlex.join(words)}"
