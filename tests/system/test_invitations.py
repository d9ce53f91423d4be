"""Tokens that hold no cookie, on real nodes."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from council_cluster.transport.key_pair import KeyPair
from council_gateway.server.invitations.invitation import read_token, token_of
from council_gateway.server.invitations.ticket import Ticket
from council_gateway.server.invitations.tokens import decode
from tests.support.nodes import start, stored_bytes
from tests.support.replies import Refused
from tests.support.waiting import wait_until
from tests.system.test_linking import failed, succeeded


def states(node):
    return {it["id"]: it["state"] for it in node.call("list_invitations", all=True)["invitations"]}


def refusal(node, made):
    return node.refusal("join_mesh", token=made["token"]).message


def test_an_invitation_lets_in_only_whom_it_should(nodes):
    alder, birch, cedar = nodes.new("alder"), nodes.new("birch"), nodes.new("cedar")
    start(alder, birch, cedar)
    brief = alder.call("invite_node", expires="1s")
    once, withdrawn = alder.call("invite_node", once=True), alder.call("invite_node", expires="1h")
    invitation = read_token(once["token"])
    assert Ticket.load(alder.data_dir).cookie.encode() not in decode(once["token"])[1]
    for secret in invitation.secret, invitation.secret.hex().encode(), once["token"].encode():
        assert secret not in stored_bytes(alder)

    alder.call("withdraw_invitation", id=withdrawn["invitation"]["id"])
    assert "was withdrawn" in refusal(birch, withdrawn)
    wait_until(lambda: states(alder)[brief["invitation"]["id"]] == "expired")
    assert "has expired" in refusal(birch, brief)
    assert "Use it on the other machine" in refusal(alder, once)
    other_issuer = token_of(replace(invitation, issuer_key=KeyPair.generate().public))
    assert "another node answers" in refusal(birch, {"token": other_issuer})
    assert "did not answer" in refusal(birch, {"token": token_of(replace(invitation, secret=b"x" * 32))})
    assert Ticket.load(birch.data_dir) is None

    def join(node):
        try:
            return node.call("join_mesh", token=once["token"])["state"]
        except Refused as refused:
            return refused.message.partition(".")[0]

    with ThreadPoolExecutor() as pool:
        outcomes = dict(zip(pool.map(join, [birch, cedar]), [birch, cedar], strict=True))
    winner, loser = outcomes["joined"], outcomes["Another node has already used this invitation"]
    assert join(winner) == "joined"  # As after a lost answer.
    assert alder.call("list_invitations")["invitations"] == []
    assert alder.call("list_invitations", all=True)["invitations"][1]["used_by"] == [winner.name]

    # A peer has the cookie, but cannot stand in for the issuer.
    many = alder.call("invite_node", expires="1h", home=True)
    at_peer = token_of(replace(read_token(many["token"]), addresses=(winner.mesh_port.address,)))
    assert "another node answers" in refusal(loser, {"token": at_peer})
    for node in winner, loser:
        assert node.call("join_mesh", token=many["token"])["state"] == "joined"
        assert Ticket.load(node.data_dir).home == alder.call("cluster_status")["nodes"][0]["id"]
    assert all("Traceback" not in node.log for node in (alder, birch, cedar))


@pytest.mark.slow
def test_invitations_outlast_a_restart_but_not_their_cookie(nodes):
    alder, birch, cedar = nodes.new("alder", cookie=nodes.cookie), nodes.new("birch"), nodes.new("cedar")
    [token] = succeeded(alder.cli("invite", "--once", "--expires", "1h")).split()
    unused = json.loads(succeeded(alder.cli("invite", "--once", "--json")))
    assert "connection refused" in failed(birch.cli("join", token))

    start(alder, cedar)
    assert "Stored the token" in succeeded(birch.cli("join", token))
    birch.start().wait_to_see(alder)
    alder.kill()
    alder.start()
    assert "already used" in refusal(cedar, {"token": token})
    assert [line.split()[:3] for line in succeeded(alder.cli("invitations", "list")).splitlines()[1:]] == [
        [unused["invitation"]["id"], "open", "one"]
    ]

    with_cookie = alder.call("invite_node")
    birch.stop()
    alder.env["COUNCIL_COOKIE"] = "the cookie that came after it"
    alder.restart()
    assert "cookie has changed" in refusal(cedar, unused)
    assert list(states(alder).values()) == ["void", "used"]
    assert "cookie has changed" in failed(cedar.cli("join", with_cookie["token"]))
    assert "has no invitation" in failed(alder.cli("invitations", "withdraw", "nothing"))
