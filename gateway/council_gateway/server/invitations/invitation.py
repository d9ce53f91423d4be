"""An invitation as a token, which holds no cookie."""

from council_cluster.mesh.discovery.seeds import Seed
from council_cluster.mesh.invitations.joiner import SECRET_BYTES, Invitation
from council_cluster.transport.key_pair import decode_public
from council_gateway.server.invitations.ticket import MAX_SEEDS, Ticket
from council_gateway.server.invitations.tokens import COPY_AGAIN, Prefix, decode, encode
from council_node.base.errors import InvalidArgument

_KEYS_END = SECRET_BYTES + 33


def token_of(invitation: Invitation) -> str:
    addresses = " ".join(invitation.addresses).encode()
    return encode(Prefix.INVITATION, invitation.secret + invitation.issuer_key + addresses)


def read_token(token: str) -> Ticket | Invitation:
    """A token of any kind."""
    prefix, content = decode(token)
    if prefix is not Prefix.INVITATION:
        return Ticket.from_token(token)
    secret, issuer_key, addresses = (
        content[:SECRET_BYTES],
        content[SECRET_BYTES:_KEYS_END],
        content[_KEYS_END:],
    )
    try:
        decode_public(issuer_key)
        seeds = tuple(Seed(it).label for it in addresses.decode().split(" ")[:MAX_SEEDS])
    except ValueError:
        raise InvalidArgument(f"The token holds no usable key and addresses. {COPY_AGAIN}") from None
    return Invitation(secret, issuer_key, seeds)
