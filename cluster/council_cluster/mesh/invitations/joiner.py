"""Asks the node that made an invitation for the cookie."""

import asyncio
import secrets
from dataclasses import dataclass, field
from typing import Self

from council_cluster.mesh.own_key import own_key
from council_cluster.transport.client import Client
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.failures import WRONG_COOKIE
from council_cluster.transport.key_pair import KeyPair
from council_cluster.transport.methods import REDEEM
from council_node.base.errors import Conflict
from council_node.core.database import Database
from council_proto.invitations_pb2 import RedeemReply, RedeemRequest

SECRET_BYTES = 32
REDEEM_TIMEOUT = 10.0

_ASK_AGAIN = "Ask for a new one, from `council invite --once`."
_REFUSALS = {
    "used": "Another node has already used this invitation. If you know of none, tell whoever invited you.",
    "expired": "This invitation has expired.",
    "withdrawn": "This invitation was withdrawn.",
    "void": "The mesh's cookie has changed since this invitation was made, which ended it.",
}


@dataclass(frozen=True)
class Invitation:
    """What the token holds."""

    secret: bytes = field(repr=False)
    issuer_key: bytes
    addresses: tuple[str, ...]

    @classmethod
    def generate(cls, issuer_key: bytes, addresses: tuple[str, ...]) -> Self:
        return cls(secrets.token_bytes(SECRET_BYTES), issuer_key, addresses)

    @property
    def key(self) -> KeyPair:
        return KeyPair(self.secret)


async def redeem(invitation: Invitation, database: Database) -> RedeemReply:
    """The same node may ask again, so all addresses are tried at once. Raises Conflict if it gets no cookie."""
    me, key = database.identity, await own_key(database)
    if key.public == invitation.issuer_key:
        raise Conflict("This node made that invitation. Use it on the other machine.")
    client, problems = Client(), {}
    client.open(Credentials.invited(me.id, key, invitation.key, invitation.issuer_key))

    async def ask(address: str) -> RedeemReply | None:
        try:
            return await client.dial(address, "", REDEEM, RedeemRequest(node_name=me.name), REDEEM_TIMEOUT)
        except Unreachable as error:
            problems[address] = "another node answers" if error.reason == WRONG_COOKIE else error.reason
            return None

    asking = [asyncio.create_task(ask(address)) for address in invitation.addresses]
    try:
        for answer in asyncio.as_completed(asking):
            if (reply := await answer) is None:
                continue
            if reply.refusal:
                raise Conflict(f"{_REFUSALS.get(reply.refusal, 'This invitation has ended.')} {_ASK_AGAIN}")
            return reply
    finally:
        for task in asking:
            task.cancel()
        await client.close()
    tried = "; ".join(f"{address}: {problem}" for address, problem in problems.items())
    raise Conflict(
        f"The node that made this invitation did not answer ({tried}). Nothing was changed. Only that node can "
        "let you in, so try again when it runs. If it is behind NAT, ask for an invitation from a node that this "
        "machine can dial. A node also hangs up on an invitation that expired over a week ago."
    )
