from council_gateway.render.document import Document, renders
from council_gateway.render.text import inline, name, names, when
from council_node.admin.keys.operations import (
    KeyAllowed,
    KeyInfo,
    KeyIssued,
    KeyList,
    KeyRevoked,
    add_key,
    allow_key,
    list_keys,
    revoke_key,
    rotate_key,
)
from council_node.core.audit.operations import AuditLog, audit_log


def _line(key: KeyInfo) -> str:
    granted = {"rooms": key.rooms, "projects": key.projects, "matters": key.matters}
    parts = [
        f"- **{name(key.name)}**",
        key.role + (", read-only" if key.read_only else ""),
        key.state,
        "all public rooms" if key.all_public_rooms else "",
        "this node's private rooms" if key.private_rooms else "",
        *(f"{kind}: {names(values)}" for kind, values in granted.items() if values),
        f"until {when(key.expires_at)}" if key.expires_at else "",
    ]
    return " | ".join(filter(None, parts))


@renders(add_key)
@renders(rotate_key)
def _issued(issued: KeyIssued) -> Document:
    return Document(
        ["The key is shown only this once.", _line(issued.info), *map(inline, issued.notes)],
        {"key": issued.key},
    )


@renders(allow_key)
def _allowed(allowed: KeyAllowed) -> Document:
    unknown = [f"No room has these ids yet: {names(allowed.unknown_rooms)}."] if allowed.unknown_rooms else []
    return Document([_line(allowed.info), *unknown])


@renders(list_keys)
def _keys(found: KeyList) -> Document:
    return Document([_line(key) for key in found.keys] or ["No keys."])


@renders(revoke_key)
def _revoked(revoked: KeyRevoked) -> str:
    return f"Revoked the key {name(revoked.name)}."


@renders(audit_log)
def _audit(log: AuditLog) -> Document:
    lines = [
        f"- {when(it.at)} | {inline(it.actor)} | {inline(it.action)} | {inline(it.subject)}"
        for it in log.entries
    ]
    return Document(lines or ["Nothing has been logged."])
