"""Making a key once for each request id, and showing it again to a repeat, with no secret stored."""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from council_node.base.errors import Conflict
from council_node.base.model import Model
from council_node.core.arguments import Write
from council_node.core.context import Context
from council_node.core.keys.model import Key, derived_secret, id_of
from council_node.core.keys.table import KEYS
from council_node.core.transaction import Writing


class MadeKey(Model):
    """What is remembered of the request."""

    key_id: str
    # The key that it took the place of.
    replaced_id: str | None = None
    salt: str = ""


class ShownKey(NamedTuple):
    secret: str
    key: Key
    replaced_id: str | None


def make_once(
    ctx: Context, tx: Writing, tool: str, args: Write, seed: bytes, make: Callable[[str], MadeKey]
) -> ShownKey:
    """`make` stores a key with the secret that it is given. `seed` is this node's operator key."""

    def secret_from(salt: str) -> str:
        return derived_secret(seed, f"{salt}\0{ctx.caller.key_id}")

    salt = secrets.token_hex(16)
    # Without a request id the salt is not kept, so nothing leads to the secret.
    made = ctx.apply_once(
        tx, tool, args, MadeKey, lambda: make(secret_from(salt)).model_copy(update={"salt": salt})
    )
    candidates = [secret_from(made.salt)]
    if tx.sight.sees_whole_node:
        candidates.append(seed.decode(errors="replace"))  # The request may have rotated that very key.
    secret = next((it for it in candidates if id_of(it) == made.key_id), None)
    if secret is None or (key := KEYS.get(tx, made.key_id)) is None:
        raise Conflict(
            "This request was already applied, and its key cannot be shown again, since the operator's key "
            "has changed. For a new one, use rotate_key with a new request_id."
        )
    return ShownKey(secret, key, made.replaced_id)
