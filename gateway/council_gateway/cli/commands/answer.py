from typing import Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.calling import Invocation, command, text_or_stdin

app = typer.Typer()


@command(app)
def answer(
    run: Invocation,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="Its id, from `council inbox`.")],
    words: Annotated[
        list[str],
        typer.Argument(metavar="TEXT", help="An option, its number, or any words. `-` reads stdin."),
    ],
    author: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: COUNCIL_KEY's name, or the node's person.")
    ] = None,
) -> None:
    """Answer an agent's question, which wakes it. Only a person can, and the first answer stands."""
    from council_gateway.cli.identity.origin import in_agents_shell

    if in_agents_shell():
        raise terminal.Failed(
            "Only a person can answer, and this is an agent's shell. Use your own terminal."
        )
    if not (text := text_or_stdin(" ".join(words)).strip()):
        raise terminal.Failed("The answer is empty, so none was given.")
    answered = run.call("answer_question", {"question_id": question, "answer": text, "author": author})
    run.end_if_json(answered)
    terminal.say(
        f"Answered #{answered['handle']} in {answered['room_id']} as {answered['answered_by']}. ",
        f"That wakes {answered['asked_by']}.",
    )
