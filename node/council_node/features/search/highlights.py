"""Where in a text a query matches, as the word index would have it."""

from council_node.features.search.query import Query
from council_node.store.words import located_words


def matches(query: Query, text: str) -> list[tuple[int, int]]:
    """Starts and ends, in order. Those that touch are joined."""
    words = located_words(text)
    tokens = tuple(word for word, _, _ in words)
    found = []
    for term in query.terms:
        if length := len(term.tokens):
            starts = (at for at in range(len(tokens)) if tokens[at : at + length] == term.tokens)
            found += [(words[at][1], words[at + length - 1][2]) for at in starts]
        else:
            found += [(at, at + len(term.text)) for at in range(len(text)) if text.startswith(term.text, at)]
    joined: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
