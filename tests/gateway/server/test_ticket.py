import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_gateway.server.invitations.ticket import TICKET_FILE, Ticket
from council_node.base.errors import InvalidArgument, StartupError

TICKET = Ticket("a cookie that only these tests know", ("alder.example:3002", "[fd00::1]:3002"))
TOKEN = TICKET.token()


@given(st.text(min_size=16))
def test_any_cookie_survives_as_one_word(cookie):
    ticket = Ticket(cookie, TICKET.seeds)
    assert ticket.token().replace("_", "").isalnum()
    assert Ticket.from_token(ticket.token()) == ticket


def test_wrapping_and_quotes_are_forgiven():
    assert Ticket.from_token(f' "{TOKEN[:40]}\r\n  {TOKEN[40:]}"\n') == TICKET


def test_every_cut_and_every_slip_is_refused_without_an_echo():
    for at, letter in enumerate(TOKEN):
        slip = TOKEN[:at] + ("b" if letter == "a" else "a") + TOKEN[at + 1 :]
        for damaged in TOKEN[:at], TOKEN[at + 1 :], slip:
            with pytest.raises(InvalidArgument, match=r"mistyped|not a token") as refusal:
                Ticket.from_token(damaged)
            assert TOKEN[12:24] not in refusal.value.message


@pytest.mark.parametrize("ticket", [Ticket("council"), Ticket(TICKET.cookie, ("no such address",))])
def test_a_whole_token_must_still_be_usable(ticket):
    with pytest.raises(InvalidArgument, match="no usable cookie"):
        Ticket.from_token(ticket.token())


def test_a_damaged_file_is_named_and_not_shown(tmp_path):
    (tmp_path / TICKET_FILE).write_text(f'{{"cookie": "{TICKET.cookie}"')
    with pytest.raises(StartupError, match=r"mesh\.json is damaged") as refusal:
        Ticket.load(tmp_path)
    assert TICKET.cookie not in str(refusal.value)


def test_only_a_token_with_a_home_has_a_new_form_and_the_home_is_stored(tmp_path):
    homed = Ticket(TICKET.cookie, TICKET.seeds, home="0123456789abcdef")
    homed.save(tmp_path)

    assert Ticket.from_token(homed.token()) == Ticket.load(tmp_path) == homed
    assert (TOKEN[:9], homed.token()[:9]) == ("council1_", "council2_")
