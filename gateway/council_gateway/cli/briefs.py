"""A matter's brief and hits in the archive, as a person at a terminal reads them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from council_gateway.cli.terminal import Styled, note, reworded, say, say_block
from council_gateway.cli.views import INDENT, local_time
from council_gateway.render.reach import absence

if TYPE_CHECKING:
    from council_gateway.client.models import Brief, ContextFound, Note


def show_brief(brief: Brief) -> None:
    if (matter := brief.matter) is None:
        for candidate in brief.candidates:
            say("Perhaps the matter ", Styled(candidate.name, "bold"), f" on {candidate.node}")
        return
    say(Styled(matter.name, "bold"), Styled(f"  {matter.visibility}, on {matter.node}", "dim"))
    if matter.proposal and not matter.proposal.declined:
        note(f"{matter.proposal.author} proposes sharing it. Answer with `council share`.")
    if matter.description:
        say_block(matter.description, INDENT)

    def heading(name: str) -> None:
        more = f" ({left} more not shown)" if (left := brief.omitted.get(name)) else ""
        say()
        say(Styled(name.replace("_", " ").capitalize(), "bold"), Styled(more, "dim"))

    sections = {
        "decisions": brief.decisions,
        "open_tasks": brief.open_tasks,
        "closed_tasks": brief.closed_tasks,
        "disagreements": [side for disagreement in brief.disagreements for side in disagreement.notes],
        "opinions": brief.opinions,
        "memories": brief.memories,
    }
    for name, notes in sections.items():
        if notes:
            heading(name)
        for it in notes:
            _show_note(it)
    if brief.conversations:
        heading("conversations")
    for held in brief.conversations:
        when = Styled(f"{held.id}  {local_time(held.updated_at)}  ", "dim")
        say(
            when,
            Styled(held.agent, "cyan"),
            f"  {held.title}",
            Styled(f"  {held.status}: {held.reason}", "dim"),
        )
    if brief.related:
        heading("related")
    for relation in brief.related:
        say(f"{INDENT}{relation.name}: {relation.reason}")


def _show_note(it: Note) -> None:
    cited = f"  cites {', '.join(it.evidence)}" if it.evidence else ""
    say(
        Styled(f"#{it.handle}  ", "dim"),
        Styled(it.session or it.author, "cyan"),
        f"  {it.status}  {it.topic}",
        Styled(cited, "dim"),
    )
    say_block(it.body.rstrip() + ("..." if it.clipped else ""), INDENT)


def show_found(found: ContextFound, warnings: list[str]) -> None:
    for remark in found.notes:
        note(reworded(remark))
    for hit in found.hits:
        where = f"a note of {hit.matter}" if hit.kind == "note" else f"{hit.agent}: {hit.title or 'untitled'}"
        when = Styled(f"{hit.id}  {local_time(hit.created_at)}  ", "dim")
        say(when, Styled(hit.speaker, "cyan"), f"  in {where}", "  (replaced)" if hit.superseded else "")
        say_block(hit.text.rstrip(), INDENT)
        say()
    if not found.hits:
        claim = "No note or conversation matches. `council sync` reads this machine's agents' histories."
        note(absence(claim, warnings))
