"""One name for a repository, whichever of its addresses a clone uses. It needs only the standard library."""

import re
from urllib.parse import unquote

LONGEST = 500

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_LOCAL = re.compile(r"[/~.]|[A-Za-z]:/")
_HOST = re.compile(r"(\[[^\]]*\]|[^:/]*)(:\d+(?=/))?[:/]?")
# Hosts that serve ssh under a second name.
_ALIASES = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}


def repository_name(remote: str) -> str:
    """`git@GitHub.com:Acme/api.git` and `https://me:token@github.com/acme/api` are `github.com/acme/api`.

    A name is its own name. Raises ValueError, which never repeats the address: it may hold a password.
    """
    text = remote.strip().replace("\\", "/")
    scheme = _SCHEME.match(text)
    address = text[scheme.end() :] if scheme else text
    if _LOCAL.match(address):
        name = address
    else:
        # Up to the last `@`, since people paste passwords that hold one, or a slash, unescaped.
        has_user = scheme or ":" in address or "@" in address.partition("/")[0]
        address = re.split(r"[?#]", address.rpartition("@")[2] if has_user else address)[0]
        start = _HOST.match(address)
        assert start
        # In `git@host:1234/api`, the number is a folder and no port.
        folder = start[2][1:] if start[2] and not scheme and "@" in text else ""
        host = start[1].lower().rstrip(".")
        name = f"{_ALIASES.get(host, host)}/{folder}/{unquote(address[start.end() :])}".lower()
    name = re.sub(r"(/|\.git)+$", "", re.sub(r"/+", "/", name))
    if not name or not name.isprintable() or len(name) > LONGEST:
        raise ValueError(f"takes a git remote's address, or a name, of at most {LONGEST} characters")
    return name
