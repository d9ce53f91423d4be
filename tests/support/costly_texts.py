"""Legal messages that are costly to format, and ordinary ones of the same length."""

LENGTH = 98_000


def filled(unit, start="", length=LENGTH):
    return start + unit * ((length - len(start)) // len(unit.encode()))


SPARSE_TABLE = "|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "a\n" * 250 + "\n"

# These are past a bound.
TOO_COSTLY = {
    "sparse tables": filled(SPARSE_TABLE),
    "one sparse table": SPARSE_TABLE,
    "brackets": filled("["),
    "images": filled("!["),
    "references to a long address": filled("[a] ", f"[a]: https://example.com/{'x' * 40_000}\n\n"),
    "references to a long title": filled("![a] ", f"[a]: https://example.com '{'x' * 40_000}'\n\n"),
    "nested quotes": filled(">"),
    "nested lists": filled("- ") + "x",
    "nested emphasis": "*" * 20_000 + "a" + "*" * 20_000,
    "lazy lines in nested quotes": filled("a\n", ">" * 25),
}
# These may go either way.
ODD = {
    "small code blocks": filled("```py\nx\n```\n"),
    "unknown languages": "".join(f"```x{number}\n```\n" for number in range(6_000)),
    "code on which a lexer backtracks": filled("```c\nx" + "\n" * 19_000 + "!\n```\n"),
    "open emphasis": filled("*a _b "),
    "mismatched emphasis": filled("*a_ "),
    "strikethrough": filled("~~a "),
    "backticks": "".join("`" * length + "a" for length in range(1, 440)),
    "entities": filled("&#x26;&amp"),
    "ampersands": filled("&"),
    "open autolinks": filled("<a:"),
    "autolinks": filled("<http://é.a>"),
    "open links": filled("[a]("),
    "open titles": filled('[a](b "'),
    "open definitions": filled("[a\n"),
    "definitions": filled("[a]: #\n"),
    "quotes and lazy lines": filled(">#\na\n"),
    "empty lines": filled("\n") + "a",
    "spaces": filled(" ", "a") + "a\nb",
    "escapes": filled("\\*"),
    "commits": filled("{sha:abcdef0}"),
    "mentions": filled("@a"),
}
ORDINARY = {
    "prose": filled(
        "The **retry** uses `backoff()`, as [agreed](https://example.com/a). It works, mostly.\n\n"
    ),
    "table": filled("| api-7 | 1,204 | 12 ms | ok |\n", "| a | b | c | d |\n|---|--:|---|---|\n"),
    "list": filled("- Check the *cache*\n  - on `main`\n"),
    "code": filled("Then:\n\n```python\n" + "def add(a, b):\n    return a + b  # Sum.\n" * 10 + "```\n\n"),
    "log": filled("[12:00:01] [INFO] worker_1: GET /a?b=1&c=2 -> 200 (3 ms) {'id': [1, 2]}\n"),
}
