from playwright.sync_api import expect

from tests.support.nodes import unique
from tests.support.rooms import Room


def test_a_teammate_answers_on_a_phone_with_one_tap_or_in_words(node, peer, browse):
    room, agent, name = Room(peer), unique("codex"), unique("dana")
    options = ["Drop <b>it</b>", "Keep it " + "for a long while " * 8]
    room.call("ask_person", author=agent, question="Drop the **table**?", options=options)
    worded = room.call("ask_person", author=agent, question="What shall it be called?")["question_id"]
    page = browse(
        node, f"/rooms/{room.id}", key=node.call("add_key", name=name, person=True)["key"], phone=True
    )
    first, second = (page.locator(".question").nth(number) for number in range(2))

    for button in first.get_by_role("button").all():
        box = button.bounding_box()
        assert box["height"] >= 44
        assert box["x"] + box["width"] <= 390
    first.get_by_role("button", name=options[0]).click()
    expect(first).to_contain_text(f"Answered by {name}")
    expect(first.locator(".question-answer")).to_have_text(options[0])

    second.get_by_label("Your answer").fill("Led")
    peer.call("react_to_message", message_id=worded, emoji="👀", author=agent)
    expect(page.locator(".reaction")).to_be_visible()
    expect(second.get_by_label("Your answer")).to_have_value("Led")
    second.get_by_label("Your answer").press("Enter")
    expect(second.locator(".question-answer")).to_have_text("Led")
    assert [it["text"] for it in peer.call("check_inbox", author=agent)["items"]] == [options[0], "Led"]


def test_the_operator_makes_a_persons_key_and_answers_with_none(node, browse):
    room, name = Room(node), unique("dana")
    room.call("ask_person", author="codex", question="Ship?", options=["Yes"])
    page = browse(node, f"/rooms/{room.id}")
    page.get_by_role("button", name="Yes").click()
    expect(page.locator(".question")).to_contain_text("Answered by")

    page.goto("/settings")
    page.get_by_role("button", name="Add a key").click()
    page.get_by_label("Name that it posts as").fill(name)
    page.get_by_label("Role").select_option("person")
    page.get_by_role("button", name="Add key").click()
    expect(page.locator(f"[data-key={name}] .badge")).to_have_text("person")
