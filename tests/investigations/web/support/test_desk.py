"""What a support agent meets in the browser."""

import re

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from investigations.approval import decisions
from investigations.disputes import escalations
from investigations.models import Dispute, FollowUp
from tests.kit.company import ask, by, drafted, file, fresh, investigated, issued, ledger, load

pytestmark = pytest.mark.any_database
SMALL = {"width": 390, "height": 640}
TEXT = "Unsere Rechnung <b>ist</b> zu hoch.\nBitte prüfen."


def clipboard(desk):
    return desk.page.evaluate("navigator.clipboard.readText()")


def page_of(dispute):
    return f"/support/{dispute}/"


def test_an_invoice_number_preselects_it_and_a_corrected_message_is_kept(desk_of, agent):
    load()
    desk = desk_of(agent, "/support/new/")
    desk.submit("Find", mail="#c-1/2")
    expect(desk.page.locator("option:checked")).to_contain_text("C-1/2")
    key = desk.page.locator("[name=form_key]")
    first_key = key.input_value()
    desk.submit("File and investigate", message="Too high")
    desk.sees("about C-1/2")
    assert Dispute.objects.get().asked_invoice.external_id == "C-1/2"

    desk.page.go_back()
    # A browser's Back brings the same form from a cache that Playwright turns off.
    key.evaluate("(field, key) => field.value = key", first_key)
    desk.submit("File and investigate", message="Far too high")
    desk.sees("your changed message is a follow-up")
    assert FollowUp.objects.get().message == "Far too high"


def test_a_follow_ups_answer_comes_into_view_with_its_own_copy(desk_of, agent):
    dispute = drafted().disputes.get()
    ask(dispute, "Please break the invoice down.")
    desk = desk_of(agent, page_of(dispute), viewport=SMALL)
    desk.submit("Answer the follow-up", message="Where is my credit?\n" + "\n" * 30 + "Thanks")
    copy = desk.page.get_by_role("button", name="Copy the answer").nth(1)
    expect(copy).to_be_in_viewport()
    follow_up = dispute.follow_ups.last()
    expect(desk.page.locator(f"#answer{follow_up.pk}")).to_be_in_viewport(ratio=1)
    copy.press("Enter")
    desk.sees("Copied")
    assert clipboard(desk) == follow_up.reply


def test_an_open_resolved_page_notices_a_reversal_and_keeps_the_readers_place(
    desk_of, agent, reviewer, manager
):
    note = issued(reviewer)
    dispute = note.disputes.get()
    desk = desk_of(agent, page_of(dispute))
    desk.sees("Resolved")
    (summary := desk.page.get_by_text("Internal note")).press("Enter")
    decisions.reverse(note=note, reason="A mistake", **by(manager))
    desk.sees("Reversed")
    assert desk.page.locator("#reply").text_content() == fresh(dispute).customer_reply
    assert fresh(dispute).customer_reply != dispute.customer_reply
    expect(summary).to_be_focused()
    expect(desk.page.locator("details[open]")).to_contain_text("Internal note")


def test_search_finds_a_colleagues_dispute(desk_of, agent, reviewer):
    note = issued(reviewer, name="Crêperie")
    dispute = note.disputes.get()
    desk = desk_of(agent, "/support/")
    desk.sees("No disputes yet")
    desk.submit("Search", Search=str(dispute))
    expect(desk.page.get_by_role("link", name=str(dispute))).to_be_visible()
    for text in (note.number, "creperie", "Anne <c-1@example.com>", "#C-1/2"):
        assert page_of(dispute) in desk.page.request.get("/support/", params={"q": text}).text()


def test_text_survives_an_expired_login(desk_of, agent):
    load()
    desk = desk_of(agent, "/support/new/?q=C-1")
    desk.page.get_by_label("Invoice").select_option(index=2)
    Session.objects.all().delete()
    desk.submit("File and investigate", message=TEXT, Ticket="4711")
    desk.log_in(agent.username)
    desk.sees("This was not sent")
    assert not Dispute.objects.exists()
    desk.submit("File and investigate")
    desk.sees("Verdict")
    dispute = Dispute.objects.get()
    assert dispute.message.splitlines() == TEXT.splitlines()
    assert (dispute.external_id, dispute.asked_invoice.external_id) == ("4711", "C-1/2")

    Session.objects.all().delete()
    desk.submit("Answer the follow-up", message="Where is my credit?")
    desk.log_in(agent.username)
    desk.sees("This was not sent")
    desk.submit("Answer the follow-up")
    desk.sees("Copy the answer")
    expect(desk.page.get_by_label("message")).to_be_empty()
    assert desk.page.evaluate("sessionStorage.length") == 0


def test_a_page_says_that_it_is_logged_out_and_works_after_a_login_in_another_tab(desk_of, agent):
    desk = desk_of(agent, page_of(drafted().disputes.get()))
    first = desk.page
    Session.objects.all().delete()
    desk.sees("You are logged out")
    desk.page = desk.context.new_page()
    desk.page.goto(first.get_by_role("link", name="Log in again").get_attribute("href"))
    desk.log_in(agent.username)
    desk.page = first
    desk.submit("Answer the follow-up", message="Where is my credit?")
    desk.sees("Copy the answer")


def test_one_ticket_for_two_customers_is_filed_only_after_a_warning(desk_of, agent):
    load(), load(ledger("C-2", name="Other Ltd"))
    other = file(customer="C-2", external_id="4711")
    desk = desk_of(agent, "/support/new/?q=C-1")
    desk.submit("File and investigate", message="Too high", Ticket="#4711")
    expect(desk.page.get_by_role("alert")).to_contain_text(f"{other}, Other Ltd")
    assert Dispute.objects.count() == 1
    desk.submit("File it anyway")
    desk.sees("Verdict")
    desk.follow(str(other))
    desk.sees("Ticket 4711 is also used for another customer")


def test_support_corrects_the_reading_and_hands_over(desk_of, agent, reviewer):
    load(ledger(months=()))
    dispute = investigated("Our February invoice looks too high.\nThanks, and that is it from us.")
    desk = desk_of(agent, page_of(dispute))
    expect(desk.page.get_by_role("listitem").first).to_contain_text(
        re.compile("Answered.*Is the bill right.*February invoice looks too high")
    )
    desk.sees("about C-1/2 · answered in English")
    desk.follow("Correct the reading")
    missed = desk.page.get_by_role("group", name="Another ask").first
    missed.get_by_label("words").fill("that is it from us")
    missed.get_by_label("mean").select_option(label="Cancel or change the account")
    desk.page.get_by_label("Invoice").select_option(index=1)
    desk.page.get_by_label("Language").select_option(label="German")
    desk.submit("Investigate again")
    desk.sees("Escalated")
    desk.sees("Cancel or change the account")
    expect(desk.page.locator("#reply")).to_have_attribute("lang", "de")
    expect(desk.page.locator("#reply")).to_contain_text("C-1/3")

    escalations.close(dispute=dispute, reply="Done.", **by(reviewer))
    desk.page.reload()
    desk.follow("Hand over to finance")
    desk.submit("Hand it over", finance="They have rung twice.")
    desk.sees("Handed over by support: They have rung twice.")
    assert fresh(dispute).status == "escalated"
