import os
import re
from typing import Annotated, Any, Literal

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command
from council_gateway.cli.terminal import Failed

app = typer.Typer()

INVITED_ROUND_SECONDS = 3600  # A friend has yet to read the invitation.
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
# The parameters that make sense for a debate that has begun.
_FOR_ANY_DEBATE = {"resume", "pause", "stop", "record", "verbose", "as_json", "url", "data_dir"}
_FOR_A_FOLLOW_UP = {"question", "max_rounds", "stdin"}


def _option(*flags: str, metavar: str, help: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help)


@command(app)
def debate(
    run: Invocation,
    context: typer.Context,
    question: Annotated[
        str | None,
        typer.Argument(
            metavar="[QUESTION]", help="Piped input is added to it. Default: the file PROMPT_FILE, or stdin."
        ),
    ] = None,
    agents: Annotated[
        list[str] | None,
        _option(
            "--agents",
            "-a",
            metavar="NAMES",
            help="Such as claude:for,codex:against, or none. Default: COUNCIL_AGENTS, or those installed.",
        ),
    ] = None,
    chair: Annotated[str | None, _option("--chair", metavar="NAME", help="Default: the first seat.")] = None,
    max_rounds: Annotated[
        int | None, _option("--max-rounds", "-r", metavar="N", help="End after this many. Default: 3.")
    ] = None,
    round_seconds: Annotated[
        str | None, _option("--round-seconds", metavar="TIME", help="A round's limit: 90, 30m, 12h or 2d.")
    ] = None,
    rules: Annotated[str | None, _option("--rules", metavar="TEXT", help="Given with every turn.")] = None,
    style: Annotated[
        Literal["rounds", "salon"] | None, typer.Option(help="salon is loose and threaded. Default: rounds.")
    ] = None,
    ranking: Annotated[
        bool, typer.Option("--ranking", help="Rank the answers anonymously before the last synthesis.")
    ] = False,
    invite: Annotated[
        list[str] | None,
        _option("--invite", metavar="NAME", help="Seat a friend's agent, and print its command and key."),
    ] = None,
    seat: Annotated[
        list[str] | None,
        _option("--seat", metavar="NAME", help="Seat an agent that has a key, or needs none."),
    ] = None,
    public: Annotated[bool, typer.Option("--public", help="Print a link that opens with no login.")] = False,
    room: Annotated[str | None, _option("--room", metavar="ID", help="Default: from the question.")] = None,
    project: Annotated[str | None, _option("--project", metavar="NAME", help="The room's project.")] = None,
    resume: Annotated[
        str | None,
        _option(
            "--resume", metavar="ROOM", help="Carry on after Ctrl-C or a pause. With a question: follow up."
        ),
    ] = None,
    pause: Annotated[str | None, _option("--pause", metavar="ROOM", help="Stop a debate's clock.")] = None,
    stop: Annotated[str | None, _option("--stop", metavar="ROOM", help="End a debate for good.")] = None,
    record: Annotated[
        str | None,
        _option("--record", metavar="ROOM", help="Print a debate's verdict and rounds, as Markdown."),
    ] = None,
    stdin: Annotated[bool, typer.Option("--stdin", help="Wait for piped input, however slow it is.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show the answers too.")] = False,
) -> None:
    """Have agents debate a question in rounds, and print the chair's final synthesis.

    Progress goes to stderr. If the debate ends with no synthesis, this says why and exits with 1.
    The local node is started if none runs.
    """
    from council_gateway.cli.debating import hosting
    from council_gateway.cli.debating.panel import Lineup
    from council_gateway.cli.debating.question import first_question, with_piped_text
    from council_gateway.cli.debating.running import plain_errors

    _require_one_purpose(context.params)
    with plain_errors():
        node = run.node()
        if record is not None:
            text = hosting.record(node, record)
            run.end_if_json({"room_id": record, "record": text})
            terminal.say_block(text.rstrip("\n"))
            return
        if pause is not None:
            status = hosting.control(node, pause, "pause")
            terminal.note(f"Paused. Carry on with: {hosting.command('--resume', pause)}")
        elif stop is not None:
            status = hosting.control(node, stop, "stop")
            terminal.note(status.outcome_text)
        elif resume is not None:
            asked = None if question is None else with_piped_text(question, wait=stdin)
            status = hosting.resume(node, resume, verbose, asked, max_rounds)
        else:
            lineup = Lineup(agents or [os.environ.get("COUNCIL_AGENTS", "")], invite or (), seat or (), chair)
            terms = {
                "round_seconds": _seconds(round_seconds) or (INVITED_ROUND_SECONDS if invite else None),
                "question": first_question(question, wait=stdin),
                "max_rounds": max_rounds,
                "rules": rules,
                "style": style,
                "ranking": ranking,
                "anonymous_read": public,
                "room_id": room,
                "project": project,
            }
            status = hosting.start(node, lineup, terms, verbose)
    if run.as_json:
        terminal.say_json(status)
    if pause is None and stop is None:
        if status.final is None:
            raise Failed(status.outcome_text)
        terminal.note(status.outcome_text)
        if not run.as_json:
            terminal.say_block(status.final.content.rstrip("\r\n"))


def _require_one_purpose(parameters: dict[str, Any]) -> None:
    given = {name for name, value in parameters.items() if value or value == ""}
    controls = sorted(given & {"resume", "pause", "stop", "record"})
    if len(controls) > 1:
        raise Failed(f"Give --{controls[0]} or --{controls[1]}, not both.")
    if controls == ["resume"] and "question" in given:
        if given - _FOR_ANY_DEBATE - _FOR_A_FOLLOW_UP:
            raise Failed("A follow-up keeps the debate's seats and terms. Only --max-rounds can differ.")
    elif controls and given - _FOR_ANY_DEBATE:
        raise Failed(f"--{controls[0]} takes only the room: a debate keeps its question, seats and terms.")


def _seconds(text: str | None) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhd]?)", text.strip().lower())
    if not match or not float(match[1]):
        raise Failed(f"--round-seconds takes a length of time such as 90, 30m, 12h or 2d, not {text!r}.")
    return float(match[1]) * _SECONDS[match[2]]
