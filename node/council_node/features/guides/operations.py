from importlib.resources import files

from council_node.base.errors import NotFound
from council_node.base.model import Model, Result
from council_node.core.arguments import Arguments, Name
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import tool

SCHEME = "council://"


class Guide(Model):
    name: str
    uri: str
    description: str


GUIDES = {
    SCHEME + name: Guide(name=name, uri=SCHEME + name, description=description)
    for name, description in {
        "guide": "How to work here: finding rooms, catching up, posting and closing.",
        "message-types": "Which type to give a message.",
        "workflows": "Room templates, and recipes for common jobs.",
        "janitor": "How to tidy the rooms that the linter has flagged.",
    }.items()
}
_TEXTS = {
    uri: files("council_node.features.guides").joinpath(f"{guide.name}.md").read_text("utf-8")
    for uri, guide in GUIDES.items()
}


class LoadResources(Arguments):
    uri: Name | None = None
    """Leave out for the index."""


class LoadedGuides(Result):
    # All of them, or the one that was asked for.
    guides: list[Guide]
    # That one's Markdown.
    text: str | None = None


@tool(Access.READ, "hub", examples=[{}, {"uri": "council://message-types"}])
async def load_resources(ctx: Context, args: LoadResources) -> LoadedGuides:
    """Read a guide to working here: council://guide, message-types, workflows or janitor."""
    if args.uri is None:
        return LoadedGuides(guides=list(GUIDES.values()))
    uri = SCHEME + args.uri.removeprefix(SCHEME)
    if uri not in GUIDES:
        raise NotFound(
            f"There is no guide {args.uri!r}. The guides are: {', '.join(GUIDES)}. "
            "For a room use read_transcript, and for a message get_messages."
        )
    return LoadedGuides(guides=[GUIDES[uri]], text=_TEXTS[uri])
