"""Telling a person's call from a program's. Only REST and the dashboard ask, so no MCP call is a person's."""

from urllib.parse import unquote

from starlette.requests import HTTPConnection

from council_gateway.client.session import AGENTS_SHELL
from council_gateway.http.gate import caller_of
from council_gateway.hub.hub import Hub
from council_node.base import limits
from council_node.core.caller import Access, Caller

NAME_COOKIE = "council_name"


def as_person(hub: Hub, connection: HTTPConnection, *, on_page: bool = False) -> Caller:
    """The request's caller, with `person` set if it is one."""
    caller = caller_of(connection)
    if caller.introduction or AGENTS_SHELL in connection.headers:  # An agent, whatever key it holds.
        return caller
    key = hub.keyring.key_of(caller)
    holder = key.name if key and key.names_a_person else None
    if caller.may(Access.MANAGE) and (key or on_page or "origin" in connection.headers):
        name = chosen_name(connection) or holder or hub.settings.person_name
    elif holder:
        name = holder
    else:
        return caller
    return caller.model_copy(update={"person": name})


def chosen_name(connection: HTTPConnection) -> str | None:
    """What an operator or a guest has chosen to be called in this browser."""
    name = unquote(connection.cookies.get(NAME_COOKIE, "")).strip()
    return name if name.isprintable() and 0 < len(name.encode()) <= limits.NAME_BYTES else None
