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
    from council_gateway.client import CouncilError
    from council_gateway.client.session import in_agents_shell

    if in_agents_shell():
        raise terminal.Failed(
            "Only a person can answer, and this is an agent's shell. Use your own terminal."
        )
    if not (text := text_or_stdin(" ".join(words)).strip()):
        raise terminal.Failed("The answer is empty, so none was given.")
    given = {"question_id": question, "answer": text, "author": author}
    try:
        answered = run.call("answer_question", given)
    except CouncilError as error:
        unknown = ("message_not_found", "owner_unreachable")
        if error.code not in unknown or not (asked := _question_listed_as(run, question)):
            raise
        answered = run.call("answer_question", given | {"question_id": asked})
    run.end_if_json(answered)
    if answered.get("queued"):
        terminal.say(
            f"Queued your answer to #{answered['handle']}. It does not count until {answered['owner_node']} ",
            "is back and accepts it. If another answer came first, yours comes back in `council inbox`.",
        )
        return
    terminal.say(
        f"Answered #{answered['handle']} in {answered['room_id']} as {answered['answered_by']}. ",
        f"That wakes {answered['asked_by']}.",
    )


def _question_listed_as(run: Invocation, item_id: str) -> str | None:
    """`council inbox` and notifications show the item's id, which is not the message's."""
    with run.client() as client:
        items = client.list_needs().items
    return next((it.message_id for it in items if (it.id, it.kind) == (item_id, "question")), None)
