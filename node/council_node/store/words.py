"""Text as the word index sees it.

The index keeps no text, so removing a message means computing its words again: changing what
`indexed` returns needs a migration that rebuilds the index.
"""

import re
import unicodedata
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby, pairwise

# Scripts written without spaces, and emoji: each character is a word, and a query is a phrase of them.
_STANDS_ALONE = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u2b00-\u2bff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\U0001f000-\U0001faff\U00020000-\U000323af"
)
_ALONE = re.compile(f"([{_STANDS_ALONE}])")
_ACCENTS = re.compile("[\u0300-\u036f\u200d\ufe0e\ufe0f]")
_PLUS_PLUS = re.compile(r"(?<=\b[a-z])\+\+")
_SHARP = re.compile(r"(?<=\b[a-z])#(?!\w)")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# With the character before them, these fold into one: Hangul's vowels and finals, and narrow voicing marks.
_JOINING = re.compile("[\u1160-\u11ff\uff9e\uff9f]")
# Letters that carry their accent in a way that Unicode does not take apart.
_STROKED = tuple(zip("øłđıħ", "oldih", strict=True))
_NOT_ASCII = re.compile(r"[^\0-\x7f]")


def fold(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    folded = unicodedata.normalize("NFC", bare)
    for stroked, plain in _STROKED:  # Many times quicker than `translate`.
        folded = folded.replace(stroked, plain)
    return folded


def fold_in_place(text: str) -> str:
    """One character for each, so that positions stay those of the original."""
    if text.isascii():
        return text.lower()
    ascii_lowered = text.encode().lower().decode()
    return _NOT_ASCII.sub(lambda match: fold(match[0])[:1] or " ", ascii_lowered)


def indexed(text: str) -> str:
    """What FTS5's tokenizer is given, for a message and for a query alike."""
    text = fold(text)
    # C, C++ and C# are three different words.
    if "++" in text:
        text = _PLUS_PLUS.sub("plusplus", text)
    if "#" in text:
        text = _SHARP.sub("sharp", text)
    return text if text.isascii() else _ALONE.sub(r" \1 ", text)


def words_of(text: str) -> list[str]:
    """The tokens that the index makes of a text."""
    text = indexed(text)
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return "".join(character if _in_a_word(character) else " " for character in text).split()


def located_words(text: str) -> list[tuple[str, int, int]]:
    """The same words as `words_of`, with where each starts and ends in the text. Change the two together."""
    starts = [
        at
        for at, character in enumerate(text)
        if not (
            at
            and (unicodedata.combining(character) or _JOINING.match(character) or _ACCENTS.match(character))
        )
    ]
    placed = [
        (it, start, end) for start, end in pairwise([*starts, len(text)]) for it in fold(text[start:end])
    ]
    for pattern, template in ((_PLUS_PLUS, "plusplus"), (_SHARP, "sharp"), (_ALONE, r" \1 ")):
        for match in reversed(list(pattern.finditer("".join(it for it, _, _ in placed)))):
            start, end = placed[match.start()][1], placed[match.end() - 1][2]
            placed[match.start() : match.end()] = [(it, start, end) for it in match.expand(template)]
    runs = (list(run) for is_word, run in groupby(placed, lambda it: _in_a_word(it[0])) if is_word)
    return [("".join(it for it, _, _ in run), run[0][1], run[-1][2]) for run in runs]


def _in_a_word(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] in "LNM" or category in ("Co", "So")


@lru_cache(maxsize=4096)
def scope_token(facet: str, value: str) -> str:
    """A word that stands for one room, author or type."""
    return blake2b(f"{facet}\0{value}".encode(), digest_size=6).hexdigest()


def scope_of(room_uid: str, author: str, message_type: str) -> str:
    facets = {"room": room_uid, "author": author, "type": message_type}
    return " ".join(scope_token(facet, value) for facet, value in facets.items())
