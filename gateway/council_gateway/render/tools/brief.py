from dataclasses import dataclass
from functools import partial

from council_gateway.render.advice import advice
from council_gateway.render.brief_parts import HEADINGS
from council_gateway.render.document import Absence, Document, Fitted, renders
from council_gateway.render.reach import NOT_KNOWN
from council_gateway.render.text import ago, characters, inline, name, one_line_json, quoted, when
from council_node.features.brief.model import PARTS, BriefEntry, Briefing, Page
from council_node.features.brief.operations import GetBrief, brief
from council_node.rooms.messages.model import clip

MOST_CHARACTERS = 6000
# For the footer, and for the line that names the empty parts or says that they are not known.
CLOSING = 130 + len(NOT_KNOWN)
REPEATED_ARGUMENTS = 200
NAME_LENGTH = 80
PERSONAL = ("mine", "mail")


@dataclass
class Section:
    part: str
    entries: list[BriefEntry]
    # The page that lists what follows all of them, if anything does.
    more: str | None
    args: GetBrief
    shown: int = 0

    @property
    def rest(self) -> str | None:
        if self.shown == len(self.entries):
            return self.more
        return self.entries[self.shown - 1].next_page if self.shown else self.args.page or self.part

    def text(self) -> str:
        shown = self.entries[: self.shown]
        hints = advice(" ".join(dict.fromkeys(inline(it.advice) for it in shown if it.advice)))
        closing = [hints, _call_for(self.rest, self.args) if self.rest else ""]
        listing = "\n".join([f"## {HEADINGS[self.part]}", *map(_entry, shown)])
        return "\n\n".join(filter(None, [listing, " ".join(filter(None, closing))]))


@renders(brief)
def _brief(result: Briefing, args: GetBrief) -> Fitted:
    return Fitted(MOST_CHARACTERS, partial(_fit, result, args))


def _fit(result: Briefing, args: GetBrief, room: int) -> Document:
    parts = [Page.parse(args.page).part] if args.page else PARTS
    every = [Section(part, getattr(result, part), result.more.get(part), args) for part in parts]
    sections = [it for it in every if it.entries or it.more]
    lead = _lead(result, args)
    _fill(sections, room - CLOSING - characters(lead))
    empty = [it.part for it in every if it not in sections and (result.reader or it.part not in PERSONAL)]
    nothing = Absence(f"Nothing under: {'; '.join(HEADINGS[it].lower() for it in empty)}.") if empty else ""
    return Document(
        [lead, *(it.text() for it in sections), nothing], {"cut": [it.part for it in sections if it.rest]}
    )


def _fill(sections: list[Section], room: int) -> None:
    """The parts take turns to show one more entry, so that a long one crowds out no other."""
    lengths = {it.part: characters(it.text()) + 2 for it in sections}
    growing = list(sections)
    while growing := [it for it in growing if it.shown < len(it.entries)]:
        for section in list(growing):
            section.shown += 1
            longer = lengths | {section.part: characters(section.text()) + 2}
            if sum(longer.values()) <= room:
                lengths = longer
            else:
                section.shown -= 1
                growing.remove(section)


def _lead(result: Briefing, args: GetBrief) -> str:
    scope = [f"{kind} {_name(it)}" for kind, it in (("room", args.room_id), ("project", args.project)) if it]
    title = f"# Brief of {' in '.join(scope) or 'all rooms'}"
    if not result.reader:
        return f"{title}\nPass author to see your own tasks, claims and mail."
    last = f"last here {when(result.since)}" if result.since else "new here, so every post counts as a change"
    return f"{title}\nFor {_name(result.reader)}, {last}."


def _entry(entry: BriefEntry) -> str:
    label = f"#{inline(clip(entry.id, NAME_LENGTH))} in " if entry.id else ""
    facts = [
        f"- {label}{name(entry.room_id)}",
        entry.who and _name(entry.who),
        ago(entry.at) if entry.at else "",
        inline(clip(entry.state, 2 * NAME_LENGTH)),
        f"ends {ago(entry.due)}" if entry.due else "",
    ]
    return " · ".join(filter(None, facts)) + (f"\n{quoted(entry.text)}" if entry.text else "")


def _name(text: str) -> str:
    return name(clip(text, NAME_LENGTH))


def _call_for(page: str, args: GetBrief) -> str:
    same = args.model_dump(exclude={"page"}, exclude_none=True)
    if characters(one_line_json(same)) > REPEATED_ARGUMENTS:
        return f'More: brief with the same arguments and "page": {one_line_json(page)}'
    return f"More: brief {one_line_json(same | {'page': page})}"
