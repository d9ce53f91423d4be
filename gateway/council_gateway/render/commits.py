"""`{sha:…}` in a message, as a link into its room's repository."""

import re
from urllib.parse import quote

_SHA = re.compile(r"\{sha:([0-9a-f]{7,40})\}", re.IGNORECASE)


def repository_url(repo: str) -> str | None:
    repo = repo.strip().removesuffix("/").removesuffix(".git")
    if match := re.fullmatch(r"(https?://)(?:[^/@\s]*@)?(\S+)", repo):
        url = match[1] + match[2]  # Without the credentials that a remote's URL may hold.
    elif match := re.fullmatch(r"[\w.-]+@([\w.-]+):/?(\S+)", repo):
        url = f"https://{match[1]}/{match[2]}"
    elif re.fullmatch(r"\w[\w.-]*/[\w.-]+", repo):
        url = f"https://github.com/{repo}"
    else:
        return None
    return quote(url, safe=":/%~@+")


def link_commits(text: str, repo: str) -> str:
    if "{" not in text:
        return text

    def link(match: re.Match[str]) -> str:
        base, label = repository_url(repo), f"`{match[1][:7]}`"
        return f"[{label}]({base}/commit/{match[1]})" if base else label

    return _SHA.sub(link, text)
