import random

import pytest

from council_node.rooms.messages.mentions import mentioned

NAMES = ["all", "ada", "Ada Byron", "gpt-5.1", "c++", "Zoë"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@ALL, then (@Ada). @all!", ["all", "ada"]),
        ("**@ada byron**'s turn", ["Ada Byron"]),
        ("@gpt-5.1. @c++ and @ZOË", ["gpt-5.1", "c++", "Zoë"]),
        ("@allison @ada-2 @ada_b @gpt-5.12 @all/package", []),
        ("me@all me+@ada me.@ada @ada.example.com https://example.com/@ada \\@all", []),
        ("`@all` ``a ` @all`` @ada", ["ada"]),
        ("a lone ` then @ada", ["ada"]),
        ("a lone `\n\n@ada `", ["ada"]),
        ("```py\n@all\n~~~\n@all\n```\n@ada", ["ada"]),
        ("````\n```\n@all\n```\n````\n@ada\n~~~\n@all", ["ada"]),
        ("- ```\r\n  @all\r\n\r\n  @all\r\n  ```\r\n@ada", ["ada"]),
        ("```@all``` @ada", ["ada"]),
    ],
)
def test_only_whole_names_in_prose_count(text, expected):
    assert mentioned(text, NAMES) == expected


@pytest.mark.parametrize("seed", range(20))
def test_nothing_in_a_fence_counts_or_hides_what_follows(seed):
    pieces = ["@all", "`", "``", "```", "~~~", " ", "\n", "\n\n", "x"]
    code = "".join(random.Random(seed).choices(pieces, k=80))
    fence = "`" * 250
    assert mentioned(f"{fence}\n{code}\n{fence}\n@ada", NAMES) == ["ada"]


def test_strangers_are_whole_plain_names():
    text = "@claude-2, @gpt-5.1. @Ada Byron @CLAUDE-2 @types/node me@home `@code` @" + "x" * 200
    assert mentioned(text, ["Ada Byron"], strangers=True) == ["claude-2", "gpt-5.1", "Ada Byron"]


def test_a_session_may_be_written_as_its_branch():
    text = "@my-bot/feature/x, @types/node/fs"
    assert mentioned(text, [], strangers=True, is_agent="my-bot".__eq__) == ["my-bot/feature-x"]


def test_a_name_needs_no_spaces_in_chinese():
    assert mentioned("请@bob看看, @李明 也是", ["李"], strangers=True) == ["bob", "李明"]


def test_a_no_break_space_in_a_name_is_a_space():
    assert mentioned("Ask @Dana\u00a0Lee.", ["Dana Lee"]) == ["Dana Lee"]
