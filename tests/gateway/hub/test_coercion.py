from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_gateway.hub.coercion import parse_arguments
from council_gateway.hub.parameters import parameters_of
from council_node.app import catalog
from council_node.base.errors import InvalidArgument

REQUIRED = {"post_to_room": {"room_id": "r", "author": "a", "message": "m"}, "create_room": {"id": "r"}}


def parse(tool, **given):
    operation = catalog().find_tool(tool)
    return parse_arguments(operation.arguments, REQUIRED.get(tool, {}) | given, strict=operation.writes)


@pytest.mark.parametrize(
    ("tool", "name", "forms", "meant"),
    [
        ("list_rooms", "limit", [5, "5", " 5 ", 5.0], 5),
        ("list_rooms", "limit", ["", None, 0, -3], 50),
        ("list_rooms", "limit", [101, "1e30"], 100),
        ("list_rooms", "verbose", [True, "true", "True", 1], True),
        ("list_rooms", "verbose", [False, "FALSE", "", None], False),
        ("post_to_room", "mentions", [["a", "b"], "a, b,", '["a","b"]', "['a', 'b']", "@a,@b"], ["a", "b"]),
        ("post_to_room", "message_type", ["Decision", " DECISION "], "decision"),
        ("post_to_room", "reply_to", ["#5f3a9c1e", "5f3a9c1e"], "5f3a9c1e"),
        ("post_to_room", "reply_to", ["", None, "00000000-0000-0000-0000-000000000000"], None),
        ("post_to_room", "message", [42, "42"], "42"),
        ("post_to_room", "message", ["  indented\r\n"], "  indented\r\n"),
        ("create_room", "visibility", [" Private "], "private"),
        ("create_room", "tags", ['["a", "B"]', ["a,B"], "[a, B]"], ["a", "B"]),
        ("create_room", "related_rooms", [["a, b"]], ["a, b"]),
    ],
)
def test_every_form_of_a_value_means_the_same(tool, name, forms, meant):
    assert [getattr(parse(tool, **{name: form}), name) for form in forms] == [meant] * len(forms)


@pytest.mark.parametrize(
    ("tool", "name", "value", "says"),
    [
        ("list_rooms", "limit", "many", "a whole number"),
        ("list_rooms", "limit", True, "a whole number"),
        ("list_rooms", "limit", "nan", "a whole number"),
        ("list_rooms", "page", 2, "next_page"),
        ("post_to_room", "mentions", '["a"', "a list"),
        ("list_rooms", "verbose", "maybe", "true or false"),
        ("list_rooms", "project", "設計", "a-z"),
        ("create_room", "visibility", "secret", "public, private"),
        ("create_room", "id", "two\nlines", "one line"),
        ("create_room", "id", "é" * 128, "255"),
        ("create_room", "related_rooms", ["r"] * 501, "500"),
        ("post_to_room", "message", " ", "required"),
        ("post_to_room", "message", {"text": "hi"}, "text"),
        ("post_to_room", "message", "a\0b", "NUL"),
        ("post_to_room", "message", "\ud800", "surrogate"),
        ("post_to_room", "message", "x" * 100_001, "100,000"),
        ("post_to_room", "message_type", "code", "decision"),
        ("search_messages", "since", "yesterday", "2026-03-01"),
        ("search_messages", "since", "2026-02-30", "2026-03-01"),
        ("search_messages", "until", "2026-03-01 25:00", "2026-03-01"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_value_that_cannot_be_understood_names_the_parameter_and_what_it_takes(tool, name, value, says):
    with pytest.raises(InvalidArgument) as refused:
        parse(tool, **{name: value})
    assert repr(name) in refused.value.message
    assert says in refused.value.message
    assert len(refused.value.message) < 300


def test_an_unknown_parameter_stops_a_write_but_not_a_read():
    with pytest.raises(InvalidArgument, match="Did you mean 'message_type'"):
        parse("post_to_room", messagetype="decision")
    with pytest.raises(InvalidArgument, match="Did you mean 'id'"):
        parse("create_room", room_id="r")
    assert parse("post_to_room", wait_for_previous=True) == parse("post_to_room")
    assert parse("list_rooms", limt=5) == parse("list_rooms")


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from([tool for tool in catalog().tools.values() if parameters_of(tool.arguments)]), st.data()
)
def test_any_json_is_refused_or_survives_the_trip_to_a_peer(tool, data):
    name = data.draw(st.sampled_from(list(parameters_of(tool.arguments))))
    with suppress(InvalidArgument):
        args = parse_arguments(
            tool.arguments, {**tool.tool.examples[0], name: data.draw(ANY_JSON)}, strict=True
        )
        assert tool.arguments.model_validate_json(args.model_dump_json(exclude_defaults=True)) == args
