import shutil

import pytest
from playwright.sync_api import expect

from panelhost.paths import shipped


@pytest.fixture
def app(host):
    for folder in ("panels/kanban.panel", "service-apps/board"):
        shutil.copytree(shipped("sample_apps") / folder, host.workspace / folder)
    app = host.open("kanban", grants="ask")
    app.answer("Allow")
    expect(titles(app, "Done")).to_have_text(["Open the board"])
    return app


def column(app, name):
    return app.ui.get_by_role("region", name=name)


def titles(app, name):
    return column(app, name).locator(".open")


def card(app, title):
    return app.ui.get_by_role("listitem").filter(has_text=title)


def add(app, name, title):
    column(app, name).get_by_role("textbox").fill(title)
    column(app, name).get_by_role("textbox").press("Enter")


def test_the_limit_and_the_order_of_columns_hold_and_two_copies_stay_in_step(host, app):
    other = host.open("kanban", grants="ask")
    for title in ("Two", "Three", "Four"):
        add(app, "Doing", title)
    expect(app.ui.get_by_role("alert")).to_contain_text("more cards than its limit")
    expect(column(app, "Doing").get_by_role("textbox")).to_have_value("Four")
    expect(titles(other, "Doing")).to_have_text(["Drag a card to move it", "Two", "Three"])

    card(app, "Look back").drag_to(column(app, "Done"))
    expect(app.ui.get_by_role("alert")).to_contain_text("only through Doing")
    card(app, "Two").drag_to(column(app, "Done"))
    expect(titles(other, "Done")).to_have_text(["Open the board", "Two"])
    card(app, "Three").locator(".open").press("Alt+ArrowUp")
    expect(titles(other, "Doing")).to_have_text(["Three", "Drag a card to move it"])

    column(app, "Doing").get_by_role("button", name="2 / 3").click()
    app.ui.get_by_role("spinbutton").fill("1")
    app.ui.get_by_role("spinbutton").press("Enter")
    expect(app.ui.get_by_role("dialog")).to_contain_text("more cards than its limit")
    app.ui.get_by_role("spinbutton").fill("5")
    app.ui.get_by_role("spinbutton").press("Enter")
    expect(column(other, "Doing").locator(".count")).to_have_text("2 / 5")


def test_deleting_needs_approval_and_history_still_has_the_card(app):
    card(app, "Delete this card").locator(".open").click()
    app.ui.get_by_role("button", name="Delete", exact=True).click()
    expect(card(app, "Delete this card")).to_contain_text("Deletion awaits approval")
    assert "remove Card “Delete this card”" in app.answer("Allow")
    expect(titles(app, "Backlog")).to_have_text(["Look back in time"])
    app.ui.get_by_role("button", name="History").click()
    app.ui.get_by_role("slider").press("Home")
    expect(titles(app, "Backlog")).to_have_text(["Delete this card", "Look back in time"])
    expect(titles(app, "Backlog").first).to_be_disabled()
    app.ui.get_by_role("slider").press("End")
    expect(titles(app, "Backlog")).to_have_text(["Look back in time"])


def test_editing_archiving_and_searching(app):
    card(app, "Look back").locator(".open").click()
    app.ui.get_by_label("Title").fill("<i>Pay rent</i>")
    app.ui.get_by_label("Due").fill("2020-01-31")
    app.ui.get_by_role("button", name="Save").click()
    expect(card(app, "<i>Pay rent</i>")).to_contain_text("Was due Jan 31")
    card(app, "Open the board").locator(".open").click()
    app.ui.get_by_role("dialog").get_by_role("button", name="Archive").click()
    expect(titles(app, "Done")).to_have_count(0)
    app.ui.get_by_role("searchbox").fill("open the")
    expect(app.ui.get_by_role("listitem")).to_contain_text(["Archived"])
