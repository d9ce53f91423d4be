"""Takes secrets out of text before it is stored. A token keeps its prefix, which says what it was.

Each pattern begins with a literal, which `re` finds many times faster than a choice, and then looks
behind it. None scans a run of text twice. Few ask for a word boundary, since in nested JSON a token
follows the `n` of an escaped line break.
"""

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from urllib.parse import quote

MASKED = "[masked]"
# Anything shorter would take ordinary words with it.
_SHORTEST_OWN_SECRET = 8


def _after(anchor: str, bodies: dict[str, str]) -> str:
    """Matches from the anchor that ends one of the prefixes, through that prefix's body."""
    choices = "|".join(f"(?<={prefix}{anchor}){body}" for prefix, body in bodies.items())
    return rf"({anchor})(?=[\w-]{{10}})(?:{choices})"


_UNDERSCORED = {
    "cmk": r"[0-9a-f]{16,}",
    "council1": r"[\w-]{16,}",
    "gh[pousr]": r"[^\W_]{20,}",
    "github_pat": r"\w{20,}",
    "[sr]k_(?:live|test)": r"[^\W_]{16,}",
    "(?:whsec|shpat)": r"[^\W_]{24,}",
    "(?:npm|gsk)": r"[^\W_]{30,}",
    "hf": r"[^\W_]{30,}",
    "do[por]_v1": r"[0-9a-f]{40,}",
}
_HYPHENATED = {
    # Not the end of "task-" or "disk-", unless what follows leaves no doubt.
    "sk": r"(?:(?<![a-z]sk-)|(?<=\\[nrt]sk-)|(?=ant-|proj-|[^\W_]{32}))[\w-]{20,}",
    "(?:xox[a-z]|xapp)": r"[\w-]{10,}",
    "glpat": r"[\w.-]{20,}",
    "GOCSPX": r"[\w-]{20,}",
    "pypi": r"AgE[\w-]{20,}",
    "xai": r"[^\W_]{40,}",
    "AGE-SECRET-KEY": r"1\w{40,}",
}
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)"
    r"(?:(?:[^-]{1,64}+|-(?!----)){1,512}+(?=-----END )"
    # Output that was cut short has no last line.
    r"|(?:[\s\S]{0,120}?[A-Za-z0-9+/]{40,}+=*)++(?:(?:\s|\\+[nr]){1,2}[A-Za-z0-9+/]++=*(?! ))?)"
)
# By a literal that each needs. The first group is kept.
_SHAPES = [
    ("PRIVATE KEY", _PRIVATE_KEY),
    ("_", _after("_", _UNDERSCORED)),
    ("-", _after("-", _HYPHENATED)),
    ("I", r"(I)(?:(?<=A[KS]I)A[A-Z0-9]{16}(?![A-Z0-9])|(?<=AI)za[\w-]{35})"),
    ("J", r"(J)(?<=\.eyJ)[\w-]{8,}+\.[\w-]*"),
    ("B", r"(B(?:earer |asic (?<=ion: Basic )))(?=[a-z_-]{0,40}+[A-Z0-9])[\w.~+/-]{16,}=*"),
    ("@", r"(://[^\s:/@\"']{0,64}+:)[^\s/@\"']{1,256}+(?=@)"),
    ("/services/T", r"(hooks\.slack\.com/services/)[\w/]{20,}"),
]
# A value with a letter and a digit, which is not code such as `b64decode(text)`.
_VALUE = (
    r"""[ "'\\]{0,12}+)(?=[\w.~+/!@#$%^*-]{8})(?=[a-zA-Z_.~+/!@#$%^*-]*+\d)(?=[\d_.~+/!@#$%^*-]*+[a-zA-Z])"""
    r"[\w.~+/!@#$%^*-]++(?![(\[])"
)
_SECRET_NAME = re.compile(
    r"""(?:passw(?:or)?d|secret|token|cookie|(?:api|access|secret|private)[_-]?key)[ "'\\]*\Z""", re.I
)


def _if_named_secret(found: re.Match[str]) -> str:
    is_secret = _SECRET_NAME.search(found.string, max(0, found.start() - 24), found.start())
    return found[1] + MASKED if is_secret else found[0]


_RULES: list[tuple[str, Callable[[str], str]]] = [
    *(
        (literal, partial(re.compile(shape, re.ASCII).sub, lambda found: found[1] + MASKED))
        for literal, shape in _SHAPES
    ),
    *((sign, partial(re.compile(f"({sign}{_VALUE}", re.ASCII).sub, _if_named_secret)) for sign in "=:"),
]


def mask(text: str, own_secrets: Iterable[str] = ()) -> str:
    for spelling in _spellings(tuple(own_secrets)):
        text = text.replace(spelling, MASKED)
    for literal, rule in _RULES:
        if literal in text:
            text = rule(text)
    return text


@lru_cache(maxsize=4)
def _spellings(secrets: tuple[str, ...]) -> list[str]:
    """Each secret as it is, in a URL, and in JSON up to three deep. The longest come first."""
    spellings = set()
    for secret in secrets:
        if len(secret) >= _SHORTEST_OWN_SECRET:
            spellings |= {secret, quote(secret, safe="", errors="replace")}
            for only_ascii in True, False:
                escaped = secret
                for _ in range(3):
                    escaped = json.dumps(escaped, ensure_ascii=only_ascii)[1:-1]
                    spellings.add(escaped)
    return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
