from council_gateway.render.document import renders
from council_gateway.render.text import inline, name
from council_node.admin.rotation.model import CookieRotated
from council_node.admin.rotation.operations import rotate_cookie


@renders(rotate_cookie)
def _rotated(result: CookieRotated) -> str:
    lead = f"Nothing was changed. Under plan {result.plan}" if result.dry_run else "Changed the cookie, and"
    lines = [f"{lead} these nodes remain:"]
    lines += [
        f"- {name(it.node)} ({name(it.id)}), key {it.key}{', away' if it.away else ''}"
        for it in result.remaining
    ]
    lines += [f"Left out: {name(it.node)} ({name(it.id)}), as {it.explanation}." for it in result.left_out]
    if result.revoked_keys:
        verb = "Keys to revoke" if result.dry_run else "Revoked keys"
        lines.append(f"{verb}: {', '.join(map(name, result.revoked_keys))}.")
    return "\n".join([*lines, *map(inline, result.notes)])
