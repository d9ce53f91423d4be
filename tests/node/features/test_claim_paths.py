import random
from fnmatch import fnmatchcase
from itertools import combinations, product

import pytest

from council_node.base.errors import TooLarge
from council_node.features.claims.overlap import Comparer
from council_node.features.claims.paths import normalised


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("./src//a.py", ["src/a.py"]),
        (" src\\auth\\..\\a.py ", ["src/a.py"]),
        ("src/", ["src"]),
        ("next.js/", ["next.js/**"]),
        (".", ["**"]),
        ("src/*.{ts,tsx}", ["src/*.ts", "src/*.tsx"]),
        ("{{name}}/cafe\u0301", ["{{name}}/caf\u00e9"]),
    ],
)
def test_one_spelling(given, expected):
    assert normalised([given]) == normalised(expected) == expected


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        *((path, "absolute") for path in ("/etc/hosts", "C:\\src", "\\\\share\\a", "~/src", "{/a,b}")),
        *((path, "leads out") for path in ("..", "src/../../a", "**/..", "{a,..}/b")),
        ("a\nb", "not a path"),
        ("src/{a", "brace"),
        ("{a,b}" * 90, "limit"),
        ("a" * 501, "limit"),
    ],
)
def test_refused_paths(given, cause):
    with pytest.raises(ValueError, match=cause):
        normalised([given])


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src/**", "src/a.py", True),
        ("src", "src/deep/a.py", True),
        ("**", "a.py", True),
        ("src/*.py", "src/test_*", True),
        ("**/*.py", "docs", True),
        ("**/*.py", "conf.d", True),
        ("**/*.py", "next.js/**", True),
        ("next.js", "next.js/a.py", True),
        ("app/[id]/page.tsx", "app/[i*/page.tsx", True),
        ("src", "src2/a.py", False),
        ("src/*.py", "src/deep/a.py", False),
        ("**/*.py", "**/*.md", False),
        ("**/*.py", "README.md", False),
        ("app/[id]/page.tsx", "app/about/page.tsx", False),
        ("[a-c].py", "[!a-d].py", False),
    ],
)
def test_overlap(one, other, expected):
    assert Comparer().overlap(one, other) == Comparer().overlap(other, one) == expected


def covers(glob, path):
    if not glob:
        return True
    if glob[0] == "**":
        return any(covers(glob[1:], path[skipped:]) for skipped in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], glob[0]) and covers(glob[1:], path[1:])


def test_globs_overlap_exactly_when_some_path_is_under_both():
    dice = random.Random(7)
    pieces = ["a", "b", "ab", "*", "**", "?", "a*", "*b", "?a", "[ab]", "[!a]", "[b-c]a"]
    names = ["a", "b", "aa", "ab", "ba", "bb"]
    paths = [path for depth in range(1, 5) for path in product(names, repeat=depth)]
    globs = sorted({tuple(dice.choices(pieces, k=dice.randint(1, 3))) for _ in range(120)})
    covered = {glob: {path for path in paths if covers(glob, path)} for glob in globs}

    # Longer pairs could need a deeper path than any of these.
    for one, other in (pair for pair in combinations(globs, 2) if sum(map(len, pair)) <= 5):
        witnessed = bool(covered[one] & covered[other])
        assert Comparer().overlap("/".join(one), "/".join(other)) == witnessed, (one, other)


def test_comparing_gives_up_rather_than_guess():
    with pytest.raises(TooLarge):
        Comparer().overlap("*a" * 249 + "*b", "*a" * 249 + "*c")
