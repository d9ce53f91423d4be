"""The manual's links lead somewhere, and the README lists all of its pages."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *MANUAL]
parse = MarkdownIt().enable("table").parse


def links(text):
    inline = [child for token in parse(text) for child in token.children or []]
    return [target for token in inline if (target := token.attrs.get("href") or token.attrs.get("src"))]


@cache
def anchors(page):
    """The ids that GitHub gives to the headings. A repeated one gets a number."""
    tokens, seen = parse(page.read_text()), Counter()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children)
            seen[re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")] += 1
    return {f"{slug}-{n}" if n else slug for slug, count in seen.items() for n in range(count)}


def is_broken(link, page):
    url = urlsplit(link)
    if url.scheme:
        return False
    target = page.parent / unquote(url.path) if url.path else page
    return not target.exists() or bool(url.fragment and unquote(url.fragment) not in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert [link for link in links(page.read_text()) if is_broken(link, page)] == []


def test_a_missing_page_or_heading_is_noticed():
    text = "[a](docs/none.md) [b](#none) ![c](none.png) [d](#documentation) `[e](code.md)`"
    broken = [link for link in links(text) if is_broken(link, ROOT / "README.md")]
    assert broken == ["docs/none.md", "#none", "none.png"]


def test_the_readme_lists_every_page_once():
    _, contents = (ROOT / "README.md").read_text().split("\n## Documentation\n")
    listed = [ROOT / link for link in links(contents) if link.startswith("docs/")]
    assert sorted(listed) == MANUAL


def test_the_architecture_names_only_files_that_exist():
    named = set(re.findall(r"`(\w+/[\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text()))
    files = [str(it) for top in ("node", "cluster", "gateway", "tests") for it in (ROOT / top).rglob("*.py")]
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
