"""`{sha:…}` in a message, as a link into its room's repository."""

import re
from urllib.parse import quote

_SHA = re.compile(r"\{sha:([0-9a-f]{7,40})\}", re.IGNORECASE)
# Every commit of a message repeats it.
URL_LENGTH = 200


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
    url = quote(url, safe=":/%~@+")
    return url if len(url) <= URL_LENGTH else None


def link_commits(text: str, repo: str) -> str:
    if not _SHA.search(text):
        return text
    base = repository_url(repo)

    def link(match: re.Match[str]) -> str:
        label = f"`{match[1][:7]}`"
        return f"[{label}]({base}/commit/{match[1]})" if base else label

    return _SHA.sub(link, text)
