import json
import random
from urllib.parse import quote

import pytest

from council_node.core.keys.model import PREFIX
from council_node.features.conversations.masking import MASKED, mask

# Put together here, so that no scanner takes this file for a leak.
BODY = "Zx9Qw3Er7Ty1" * 3
KEY_LINES = "\n".join([BODY * 2] * 3 + ["Zx9Q=="])
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
PREFIXES = [
    *["ghp_", "gho_", "github_pat_", "glpat-", "sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "whsec_"],
    *["xoxb-12-", "xapp-1-", "npm_", "hf_", "pypi-AgE", "AIza", "GOCSPX-", "council1_"],
    *["Authorization: Bearer ", "Authorization: Basic ", "DB_PASSWORD=", '"apiKey": "', "token = '"],
    *["https://hooks.slack.com/services/T0/B0/", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEifQ."],
]
SECRETS = [
    *((prefix + BODY, "Zx9Q") for prefix in PREFIXES),
    (PREFIX + "0a1b" * 12, "0a1b"),
    ("AKIA" + "QW3R" * 4, "QW3R"),
    ("postgres://app:hunter-two@db/kiln", "hunter"),
    (f"{BEGIN}\n{KEY_LINES}\n{END}", "Zx9Q"),
    (f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n\n{KEY_LINES}\n{END}", "Zx9Q"),
    (f"{BEGIN}\n{KEY_LINES}", "Zx9Q"),
]


def nested(text):
    """As it is, and as JSON within JSON."""
    for _ in range(4):
        yield text
        text = json.dumps({"output": text})


@pytest.mark.parametrize(("secret", "telltale"), SECRETS, ids=[secret[:20] for secret, _ in SECRETS])
def test_a_secret_goes_at_any_depth_and_its_surroundings_stay(secret, telltale):
    for text in nested(f"before it\n{secret}\nafter it"):
        masked = mask(text)
        assert telltale not in masked
        assert all(kept in masked for kept in ("before it", MASKED, "after it"))
        assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "task-management-for-the-whole-team and disk-usage-by-volume-2026",
        "token = base64url_decode(text)",
        "password: required, secret = settings.cookie_secret",
        "max_token=100000000, tokens: 4096abcdef",
        "commit: 2f6c1d0e9b8a7c6d5e4f3a2b1c0d9e8f7a6b5c4d",
        "http://localhost:8080/users/@ada and git@example.com:kiln.git",
        "Bearer authentication_scheme, npm_config_registry, hf_hub_download",
        f'if line == "{BEGIN}": start()',
        "-----BEGIN PUBLIC KEY-----\n" + KEY_LINES,
        "数据库迁移 ✓",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_our_own_secrets_go_however_they_are_spelt():
    cookie = 'a "quoted" cookie/é'
    for text in [*nested(cookie), quote(cookie, safe=""), json.dumps(cookie, ensure_ascii=False)]:
        assert "cookie" not in mask(text, [cookie])


def test_an_empty_or_tiny_secret_takes_no_words_with_it():
    assert mask("the theme", ["", "the"]) == "the theme"


@pytest.mark.parametrize("unit", ["sk-", ".eyJ", "a=", ":a", "://a:", "Bearer ", BEGIN, "_", "= "])
def test_text_that_nearly_matches_everywhere_does_not_stall(unit):
    # Scanning the rest from each start would trip the suite's timeout.
    assert mask(unit * (1_000_000 // len(unit)) + "\n\n. the end").endswith("the end")


def test_no_neighbour_hides_a_token():
    rng = random.Random(1)
    for _ in range(500):
        before, after = ("".join(rng.choices('an1_-=:./@"\\ \né釉', k=rng.randrange(12))) for _ in range(2))
        assert BODY not in mask(before + rng.choice(["ghp_", "sk-ant-", "xoxb-", "AIza"]) + BODY + after)
