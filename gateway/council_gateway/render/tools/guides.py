from council_gateway.render.advice import abridged
from council_gateway.render.document import Document, renders
from council_node.features.guides.operations import LoadedGuides, load_resources


@renders(load_resources)
def _guides(loaded: LoadedGuides) -> Document:
    if loaded.text:
        text = abridged(whole := loaded.text.strip())
        return Document([text, "" if text == whole else "_(Parts about tools that you lack are left out.)_"])
    index = [f"- {guide.uri}: {guide.description}" for guide in loaded.guides]
    return Document(["To read a guide, pass its uri:", *index])
