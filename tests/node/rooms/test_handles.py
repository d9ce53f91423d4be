import pytest

from council_node.app import open_node
from council_node.base.errors import InvalidArgument
from council_node.core.caller import OPERATOR
from council_node.rooms.creation import insert_room
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.table import find_message

IDS = [f"aaaaaaaa-{part}-4000-8000-000000000000" for part in ("1111", "1122", "2222")]


async def test_colliding_handles_grow_and_every_printed_one_still_resolves(tmp_path):
    def post_all(tx):
        room, ids = insert_room(tx, "design", "public"), iter(IDS)
        tx.new_id = lambda room_uid: next(ids)
        return [append(tx, room, Draft("claude", "hello")).handle for _ in IDS]

    node = await open_node(tmp_path, "solo")
    try:
        handles = await node.write(OPERATOR, post_all)
        assert handles == ["aaaaaaaa", "aaaaaaaa-112", "aaaaaaaa-2"]
        assert (
            await node.read(OPERATOR, lambda tx: [find_message(tx, handle).id for handle in handles]) == IDS
        )
        with pytest.raises(InvalidArgument, match="ambiguous") as refused:
            await node.read(OPERATOR, lambda tx: find_message(tx, "aaaaaaaa-11"))
        assert refused.value.fields["candidates"] == IDS[:2]
    finally:
        await node.close()
