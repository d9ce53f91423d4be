"""Agents on three nodes share a room, through each official MCP client."""

ROOM = "api-auth-redesign"
THOUGHT = "Short-lived access tokens, with refresh tokens behind them."
REVIEW = "Sound, if refresh tokens rotate on every use."


async def test_three_agents_share_a_room_and_outlive_a_node(nodes, connect):
    a, b, c = nodes.mesh("alder", "birch", "cedar")
    async with connect(a) as claude, connect(b) as codex, connect(c) as gemini:
        assert {"create_room", "post_to_room", "search_messages", "cluster_status"} <= set(claude.tools)

        await claude.say("create_room", id=ROOM, topic="Replace sessions")
        thought = await claude.say(
            "post_to_room", room_id=ROOM, author="claude", message=THOUGHT, message_type="thought"
        )
        assert "owner_node" not in thought.footer

        assert THOUGHT in (await codex.say("read_transcript", room_id=ROOM)).text
        review = await codex.say(
            "post_to_room",
            room_id=ROOM,
            author="codex",
            message=REVIEW,
            message_type="review",
            reply_to=thought.footer["message_id"],
        )
        assert review.footer["owner_node"] == a.name

        found = await gemini.say("search_messages", query="refresh tokens", cluster_wide=True)
        for expected in (THOUGHT, REVIEW, thought.footer["message_id"], review.footer["message_id"], a.name):
            assert expected in found.text
        assert not found.warnings
        await gemini.say("signal_status", room_id=ROOM, status="resolved")
        assert a.call("read_room", room_id=ROOM)["room"]["status"] == "resolved"

        b.kill()

        for survivor in (claude, gemini):
            found = await survivor.say("search_messages", query="refresh tokens", cluster_wide=True)
            assert THOUGHT in found.text
            assert REVIEW in found.text
            [warning] = found.warnings
            assert b.name in warning
            assert REVIEW in (await survivor.say("read_transcript", room_id=ROOM)).text
