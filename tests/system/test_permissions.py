"""Every tool, resource and route as every role, at a room's owner and through a peer.

The expectations are written here from docs/security.md, and take nothing from the code that enforces them.
"""

import re
from functools import cached_property
from inspect import signature
from unittest.mock import Mock

import pytest

from council_gateway.api.dashboard.routes import declared_pages
from council_gateway.api.mcp.resources import RESOURCES, TEMPLATES
from council_gateway.server.app import MCP_PATHS, routes
from council_gateway.settings import Settings
from council_node.app import catalog
from council_node.core.caller import Access
from tests.support.archived import Archived
from tests.support.nodes import start, unique, wait_for_mesh
from tests.support.waiting import wait_until
from tests.support.world import PROJECT, REVIEW, ROOM, THOUGHT, World, names_a_sample

OPERATORS = {"operator"}
MANAGERS = OPERATORS | {"guest"}
UNLIMITED_WRITERS = MANAGERS | {"agent"}
UNLIMITED = UNLIMITED_WRITERS | {"read-only"}
WRITERS = UNLIMITED_WRITERS | {"room", "project"}
READERS = WRITERS | {"read-only"}
ADMITTED = READERS | {"wrong-room", "anonymous"}
ENDED = {"revoked", "expired"}
ROLES = sorted(ADMITTED | ENDED)


def for_(roles, names):
    return dict.fromkeys(names.split(), roles)


LOCAL_PATHS = (
    "add_context_source remove_context_source refresh_context register_memory_source export_session "
    "purge_conversation"
)
ON_ITS_NODE = "read_conversation continue_session link_context"
# Who may play each tool's first example. They are played in this order on one world, so destroying comes last.
MAY = {
    # These answer anyone, with only what the caller may see.
    **for_(ADMITTED, "load_resources list_rooms list_archives get_digest get_mentions"),
    **for_(ADMITTED, "get_room_overview get_news brief"),
    **for_(ADMITTED, "list_notebooks list_related_rooms"),
    **for_(ADMITTED - {"anonymous"}, "check_inbox list_needs"),
    **for_(OPERATORS, "dismiss_needs"),
    **for_(READERS, "read_room read_transcript room_stats get_messages get_links get_concept_map"),
    **for_(READERS, "scroll_room search_messages read_archive read_notebook"),
    **for_(UNLIMITED, "cluster_status cluster_vitals check_peers query_skills_registry"),
    **for_(UNLIMITED_WRITERS, "register_skill edit_notebook check_room_health"),
    **for_(WRITERS, "post_to_room react_to_message pin_message mark_read link_messages unlink_messages"),
    **for_(WRITERS, "get_or_create_room update_room signal_status bulk_status_update"),
    **for_(UNLIMITED_WRITERS | {"project"}, "create_room fork_thread"),
    # The examples are about somebody else's message.
    **for_(MANAGERS, "delete_messages update_message"),
    **for_(READERS, "who_is_here"),
    **for_(WRITERS, "claim release_claim"),
    **for_(WRITERS, "add_task take_task update_task"),
    **for_(READERS, "list_tasks list_questions"),
    **for_(WRITERS, "ask_person"),
    # A guest is a person only on the dashboard.
    **for_(OPERATORS, "answer_question"),
    **for_(ADMITTED, "check_paths report_work"),
    **for_(WRITERS | {"wrong-room"}, "end_session"),
    **for_(READERS, "debate_status next_turn"),
    **for_(WRITERS, "submit_turn"),
    **for_(MANAGERS, "control_debate"),
    **for_(UNLIMITED_WRITERS, "follow_up_debate"),
    **for_(UNLIMITED_WRITERS | {"project"}, "start_debate"),
    **for_(ADMITTED, "huddle_list"),
    **for_(READERS, "huddle_read huddle_who_else"),
    # No role here has a seat, so the post is the orchestrator's.
    **for_(OPERATORS, "huddle_post huddle_create huddle_add_seat huddle_invite_human"),
    **for_(OPERATORS, "huddle_revoke_key huddle_close"),
    **for_(OPERATORS, "link_slack unlink_slack try_notifications"),
    **for_(ADMITTED, "list_matters continue_matter search_context list_conversations context_status"),
    # The key of the role "room" names the matter too.
    **for_(UNLIMITED | {"room"}, "read_notes read_discussion read_record"),
    **for_(UNLIMITED_WRITERS | {"room"}, "remember"),
    **for_(UNLIMITED_WRITERS, "update_matter propose_sharing relate_matters"),
    # These need the node's private data.
    **for_(MANAGERS, f"create_matter {ON_ITS_NODE}"),
    **for_(OPERATORS, LOCAL_PATHS),
    **for_(WRITERS, "move_messages archive_room"),
    **for_(MANAGERS, "transfer_room regenerate_embeddings rename_project bulk_visibility delete_room"),
    **for_(OPERATORS, "add_key allow_key list_keys rotate_key revoke_key audit_log"),
    **for_(OPERATORS, "list_invitations withdraw_invitation"),
    **for_(OPERATORS, "invite_node join_mesh forget_node import_council_hub back_up_node"),
    **for_(OPERATORS, "plan_drain adopt_node rotate_cookie"),
}
# The second needs a key that was issued by the node that is asked.
NOT_THROUGH_A_PEER = {
    "guest": {"delete_room", *ON_ITS_NODE.split()},
    "operator": {
        "audit_log",
        "try_notifications",
        "invite_node",
        "list_invitations",
        "withdraw_invitation",
        "join_mesh",
        "forget_node",
        "plan_drain",
        "adopt_node",
        "rotate_cookie",
        "import_council_hub",
        "back_up_node",
        "create_matter",
        *ON_ITS_NODE.split(),
        *LOCAL_PATHS.split(),
    },
}
# In place of a first example that the world, or an earlier example, would get in the way of.
INSTEAD = {
    "create_room": {"id": f"second-{ROOM}", "project": PROJECT},
    "update_message": {"message_id": THOUGHT, "content": "Changed."},
    "read_notebook": {"project": PROJECT, "cluster_wide": True},
    "delete_room": {"room_id": ROOM},
}
# Here these have nothing to work on, so getting past the permission check ends in this error.
IDLE = {
    "regenerate_embeddings": "conflict",
    "withdraw_invitation": "not_found",
    "join_mesh": "invalid_argument",
    "forget_node": "not_found",
    "adopt_node": "not_found",
    "rotate_cookie": "conflict",
    "link_slack": "conflict",
    "dismiss_needs": "not_found",
    "try_notifications": "conflict",
}
REFUSALS = {"unauthenticated", "forbidden", "not_found", "room_not_found", "message_not_found"}

# Who gets an answer. The tools and resources behind a route are tested on their own.
ROUTES = {
    "/mcp": ADMITTED,
    "/mcp/": ADMITTED,
    "/api/v1/{tool}": ADMITTED,
    "/api/v1/openapi.json": ADMITTED,
    "/api/v1/events": ADMITTED - {"anonymous"},
    "/health": ADMITTED,
    "/ready": ADMITTED,
    "/metrics": UNLIMITED,
}
RESOURCE_TEMPLATES = {
    "council://room/{room_id}/transcript": READERS,
    "council://message/{message_id}": READERS,
}


class Traced(World):
    """A world with a matter, a huddle, a debate with a seat for one visitor, and a canary in every text."""

    def __init__(self, owner, visibility="public"):
        self.canary = unique("canary").replace("-", "")
        super().__init__(owner, canary=self.canary, visibility=visibility)
        seats = {"orchestrator": {"id": "lead"}, "seats": [{"id": "critic"}]}
        self.huddle = owner.call("huddle_create", purpose=self.canary, **seats)["huddleId"]
        owner.call("huddle_post", huddleId=self.huddle, body=self.canary)
        owner.call("update_room", room_id=self.huddle, project=self.project, visibility=visibility)
        assert self.matter != self.second_matter
        assert self.question  # Now, since it adds a message.
        self.debater = unique("visitor")
        assert self.ended_debate  # Now, since its end is in the audit log.
        assert self.turn  # Now, before a key reserves the seat's name.

    def substitute(self, example):
        return super().substitute(example) | ({"huddleId": self.huddle} if "huddleId" in example else {})

    def shows_in(self, text, asked=""):
        """Whether the text holds anything of this world that the request did not."""
        traces = [self.canary, self.room, self.second_room, self.debate, *(id[:8] for id in self.message_ids)]
        traces += [self.ended_debate, self.matter, self.archived.canary]
        if self._visibility == "public":  # A huddle opens as a public room, so its name is out already.
            traces.append(self.huddle)
        return any(trace in text and trace not in asked for trace in traces)


class Visitor:
    """Someone with a role, at one node, whose key was issued by the owner of `world`."""

    def __init__(self, role, node, world):
        self.role, self.node, self.world = role, node, world
        self.name = world.debater
        self._key = None if role in ("guest", "anonymous") else self._issue()

    def _issue(self):
        world = self.world
        options = {
            "operator": {"operator": True},
            "read-only": {"read_only": True},
            "room": {
                "rooms": [world.room, world.second_room, world.huddle, world.debate],
                "matters": [world.matter],
            },
            "matter": {"matters": [world.matter]},
            "project": {"projects": [world.project]},
            "wrong-room": {"rooms": [unique()]},
            "revoked": {"operator": True},
            "expired": {"operator": True, "expires": "1s"},
        }
        self._key = world.owner.call("add_key", name=self.name, **options.get(self.role, {}))["key"]
        if self.role == "revoked":
            world.owner.call("revoke_key", name=self.name)
        sign = self.role if self.role in ENDED else "ready"
        wait_until(
            lambda: sign in self.send("GET", "/ready").text.replace(self.name, ""), "the key to arrive"
        )
        return self._key

    def send(self, method, path, *, stream=False, **options):
        request = self.node.http.build_request(method, path, timeout=20, **options)
        del request.headers["Authorization"]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return self.node.http.send(request, stream=stream)

    def rpc(self, method, path="/mcp?tools=all", **params):
        return self.send("POST", path, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def arguments(self, tool, example, world):
        """Under the visitor's own name, so that no refusal is merely about that."""
        field = catalog().tools[tool].speaker_field
        own = {field: self.name} if field in example else {}
        if "claim_id" in example and world is self.world and tool in self.allowed:
            held = {"room_id": world.room, "author": self.name, "task": "own"}
            own["claim_id"] = self.send("POST", "/api/v1/claim", json=held).json().get("claim_id", "none")
        if tool == "purge_conversation" and tool in self.allowed:
            own["conversation"] = Archived(world.owner).id
        return world.substitute(example) | own

    def play(self, tool, example, world=None):
        """The code of the failure or "done", and whether the answer shows anything of the world."""
        world = world or self.world
        arguments = self.arguments(tool, example, world)
        response = self.send("POST", f"/api/v1/{tool}", json=arguments)
        answer = response.json()
        [failure, *_] = answer.get("failures") or [answer["error"] if response.is_error else {"code": "done"}]
        return failure["code"], world.shows_in(response.text, repr(arguments))

    @cached_property
    def allowed(self):
        at_owner = self.node is self.world.owner
        return [
            tool
            for tool, roles in MAY.items()
            if self.role in roles and (at_owner or tool not in NOT_THROUGH_A_PEER.get(self.role, ()))
        ]


def first_example(tool):
    return INSTEAD.get(tool) or catalog().tools[tool].tool.examples[0]


def all_that_is_held(world):
    ask = world.owner.call
    return (
        world.state(),
        ask("list_rooms", project=world.project, cluster_wide=True),
        ask("get_links", message_id=world.ids[REVIEW]),
        ask("read_archive", room_id=world.second_room),
        ask("huddle_who_else", huddleId=world.huddle),
        ask("read_conversation", conversation=world.archived.id),
        ask("context_status")["sources"],
        ask("list_archives"),
        ask("query_skills_registry"),
        ask("audit_log"),
    )


@pytest.fixture(scope="module")
def pair(module_nodes):
    """A node that needs keys and an open one. Their own `call` is the operator's."""
    settings = {"cookie": module_nodes.cookie, "rate_limit": 0, "failed_key_limit": 0}
    locked = module_nodes.new("locked", auth="keys", **settings)
    unlocked = module_nodes.new("unlocked", auth="open", seeds=locked.mesh_port.address, **settings)
    start(locked, unlocked)
    for node in locked, unlocked:
        node.http.headers["Authorization"] = f"Bearer {(node.data_dir / 'operator.key').read_text().strip()}"
    wait_for_mesh(locked, unlocked)
    return locked, unlocked


@pytest.fixture(scope="module")
def bystanders(pair):
    """Rooms that no key names, by owner and visibility."""
    return {(node, kind): Traced(node, visibility=kind) for node in pair for kind in ("public", "private")}


@pytest.fixture(
    scope="module", params=[(role, way) for role in ROLES for way in ("owner", "peer")], ids="-at-".join
)
def visitor(request, pair, bystanders):
    role, way = request.param
    asked, other = reversed(pair) if role == "guest" else pair
    return Visitor(role, asked, Traced(asked if way == "owner" else other))


@pytest.fixture
def hidden(visitor, bystanders):
    """The worlds that the visitor has no grant for."""
    owner = visitor.world.owner
    sees_private = visitor.role in MANAGERS and visitor.node is owner
    return [
        *([] if visitor.role in READERS else [visitor.world]),
        *([] if visitor.role in UNLIMITED else [bystanders[owner, "public"]]),
        *([] if sees_private else [bystanders[owner, "private"]]),
    ]


def test_everything_is_classified():
    assert all(isinstance(operation.tool.access, Access) for operation in catalog().tools.values())
    assert MAY.keys() == catalog().tools.keys()
    assert RESOURCE_TEMPLATES.keys() == {template.uri_template for template in TEMPLATES}
    hub = Mock(settings=Settings())
    hub.node.services.call = lambda make, hub: make(*(hub for _ in signature(make).parameters))
    served = {*MCP_PATHS, *(route.path for route in routes(hub))}
    pages = {page.path for page in declared_pages()}
    assert ROUTES.keys() | pages | {"/static"} == served


def test_routes(visitor):
    for route, roles in ROUTES.items():
        if route.startswith("/mcp"):
            response = visitor.rpc("tools/list", route)
        elif "{tool}" in route:
            response = visitor.send("POST", route.format(tool="list_rooms"))
        else:
            response = visitor.send("GET", route, stream=True)
            response.close()
        refusal = 403 if visitor.role in ADMITTED - {"anonymous"} else 401
        assert response.status_code == (200 if visitor.role in roles else refusal), route
    assert ("cluster_nodes" in visitor.send("GET", "/health").text) == (visitor.role in UNLIMITED)


def test_pages_show_nothing_without_a_grant(visitor, hidden):
    """A page declares whether strangers may ask for it. What it shows is for the tools behind it to say."""
    for page in declared_pages():
        if "GET" not in page.methods:
            continue
        for world in hidden or [visitor.world]:
            name = world.ids[THOUGHT] if page.path.startswith("/m/") else world.room
            path = re.sub(r"\{.*?\}", name, page.path)
            response = visitor.send("GET", path)
            assert response.status_code < 500, path
            if visitor.role in ENDED or (visitor.role == "anonymous" and not page.anonymous):
                assert response.status_code == 401, path
            if hidden:
                assert not world.shows_in(response.text + response.headers.get("location", ""), path), path


def test_only_what_a_role_may_call_is_listed(visitor):
    listing = visitor.rpc("tools/list").json().get("result", {"tools": []})

    # Listing knows a caller's powers, but not which room or whose message a call will name.
    like = {"wrong-room": "room", "anonymous": "room"}.get(visitor.role, visitor.role)
    expected = {tool for tool, roles in MAY.items() if like in roles}
    if like in WRITERS:
        expected |= {"create_room", "fork_thread", "delete_messages", "update_message", "huddle_post"}
        expected |= {"start_debate", "remember", "answer_question", "dismiss_needs"}
    if like in UNLIMITED_WRITERS:
        expected |= {"create_matter", "link_context"}
    if like in READERS:
        expected |= {"read_notes", "read_discussion", "read_record", "read_conversation", "continue_session"}
    if visitor.role == "anonymous":  # Who may pass a seat's key as an argument.
        expected = {tool for tool in expected if not catalog().tools[tool].writes} | {"huddle_post"}
    assert {tool["name"] for tool in listing["tools"]} == expected


def test_resources(visitor, hidden):
    def read(template, world):
        uri = template.format(room_id=world.room, message_id=world.ids[THOUGHT])
        return visitor.rpc("resources/read", uri=uri).text

    for template, roles in RESOURCE_TEMPLATES.items():
        assert (visitor.world.canary in read(template, visitor.world)) == (visitor.role in roles), template
        assert not any(world.canary in read(template, world) for world in hidden), template
    for guide in RESOURCES:
        assert bool(re.search("error", read(guide.uri, visitor.world)[:120], re.I)) == (visitor.role in ENDED)
    offered = visitor.rpc(
        "completion/complete",
        ref={"type": "ref/resource", "uri": TEMPLATES[0].uri_template},
        argument={"name": "room_id", "value": visitor.world.room},
    )
    assert (visitor.world.room in offered.text) == (visitor.role in READERS)


def test_the_event_stream(visitor, hidden):
    if visitor.role in ENDED:
        return  # Turned away in `test_routes`.
    owner, last = visitor.world.owner, visitor.world.room
    if visitor.role not in READERS:
        [key] = [key for key in owner.call("list_keys")["keys"] if key["name"] == visitor.name] or [None]
        last = key["rooms"][0] if key else unique()
        owner.call("create_room", id=last, anonymous_read=not key)
    only = {}
    if visitor.role == "anonymous":
        assert visitor.send("GET", "/api/v1/events", params={"room": visitor.world.room}).status_code == 401
        only = {"room": last}
    stream, received = visitor.send("GET", "/api/v1/events", params=only, stream=True), ""
    try:
        for room in *(world.room for world in hidden), last:
            posted = owner.call("post_to_room", room_id=room, message="Live.")["message_id"]
        for line in stream.iter_lines():
            received += line
            if posted in line:
                break
    finally:
        stream.close()

    assert posted in received
    assert not any(world.shows_in(received) for world in hidden)


def test_rooms_without_a_grant_are_neither_shown_nor_changed(visitor, hidden):
    cases = [
        (tool, example)
        for tool in visitor.allowed
        for example in catalog().tools[tool].tool.examples
        if "notebook_id" not in example
        and (names_a_sample(example) or "huddleId" in example or not catalog().tools[tool].writes)
        # A hidden room's name may be free, so these would make another room.
        if tool not in ("create_room", "get_or_create_room")
    ]
    for world in hidden:
        before = all_that_is_held(world)
        assert [(tool, example) for tool, example in cases if visitor.play(tool, example, world)[1]] == []
        assert all_that_is_held(world) == before


def test_a_key_for_named_rooms_cannot_tell_which_others_exist(pair, bystanders):
    visitor = Visitor("wrong-room", pair[0], bystanders[pair[0], "public"])
    names = [unique(), *(world.room for world in bystanders.values())]

    for tool in "create_room", "get_or_create_room":
        answers = {
            visitor.send("POST", f"/api/v1/{tool}", json={"id": id}).text.replace(id, "") for id in names
        }
        assert len(answers) == 1, answers


def test_only_a_nodes_own_operator_and_guests_read_its_archive(visitor):
    archived = visitor.world.archived
    questions = {
        "list_conversations": {},
        "search_context": {"query": "database migration", "cluster_wide": True, "limit": 50},
        "continue_matter": {"query": visitor.world.matter},
        "continue_session": {"session": archived.id},
        "read_conversation": {"conversation": archived.id},
        "read_record": {"record": archived.uncited},
    }
    answers = [visitor.send("POST", f"/api/v1/{tool}", json=asked) for tool, asked in questions.items()]
    pages = ["", f"/conversation?id={archived.id}", f"/record?id={archived.uncited}", "/search?q=migration"]
    answers += [visitor.send("GET", f"/matters{page}") for page in pages]
    at_home = visitor.node is visitor.world.owner

    assert {archived.canary in answer.text for answer in answers} == {at_home and visitor.role in MANAGERS}
    paths = visitor.send("POST", "/api/v1/context_status").text
    assert (archived.canary in paths) == (at_home and visitor.role in OPERATORS)


def test_a_key_for_a_private_matter_reaches_it_and_nothing_else(pair, bystanders):
    world = Traced(pair[0], visibility="private")
    visitor = Visitor("matter", pair[0], world)
    reached = {"read_notes", "read_discussion", "read_record", "remember"}

    outcomes = {tool: visitor.play(tool, first_example(tool))[0] for tool in MAY}

    answers_anyone = {tool for tool, roles in MAY.items() if "wrong-room" in roles}
    assert {tool for tool, code in outcomes.items() if code not in REFUSALS} == reached | answers_anyone
    for other in bystanders.values():
        assert [it for it in reached | answers_anyone if visitor.play(it, first_example(it), other)[1]] == []


def test_refused_calls_show_and_change_nothing(visitor):
    refused = [tool for tool in MAY if tool not in visitor.allowed]
    before = all_that_is_held(visitor.world)

    outcomes = {tool: visitor.play(tool, first_example(tool)) for tool in refused}

    expected = {"unauthenticated"} if visitor.role in ENDED else REFUSALS
    assert {tool: code for tool, (code, _) in outcomes.items() if code not in expected} == {}
    if visitor.role not in READERS:
        assert [tool for tool, (_, shown) in outcomes.items() if shown] == []
    assert all_that_is_held(visitor.world) == before


# Last, since it uses the world up.
def test_allowed_calls_work(visitor):
    outcomes = {tool: visitor.play(tool, first_example(tool)) for tool in visitor.allowed}

    assert {tool: code for tool, (code, _) in outcomes.items() if code != IDLE.get(tool, "done")} == {}
    if visitor.role in READERS:
        assert outcomes["read_transcript"] == ("done", True)
