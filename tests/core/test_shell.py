"""The owner's pages."""

import re

import pytest
from playwright.sync_api import expect

from panelhost.testing import App
from support.probe import install_probe, probe_notes
from support.wire import invoke


def titles(page, section):
    return page.get_by_role("region", name=section).locator("strong")


@pytest.fixture
def launcher(host):
    host.panel("cafe", "<input>", title="Café menu", icon="☕")
    host.panel("todo", "<p style='height: 3000px'>", title="Todo", description="Chores, and the café bill")
    host.panel("zoo", title="Zoo")
    return host.visit("/")


def test_search_favourites_and_recents(host, launcher):
    search = launcher.get_by_label("Search apps")
    search.fill("CAFE")
    expect(titles(launcher, "Results")).to_have_text(["Café menu", "Todo"])
    search.fill("nothing")
    expect(launcher.get_by_text("No app matches")).to_be_visible()
    search.fill("")
    launcher.get_by_role("button", name="Favourite Zoo").click()
    launcher.get_by_role("link", name="Todo").click()
    assert App(launcher).frame
    host.restart()
    page = host.visit("/")
    expect(titles(page, "Favourites")).to_have_text(["Zoo"])
    expect(page.get_by_role("region", name="Recent")).to_contain_text("Todo")


def test_a_long_list_is_drawn_as_it_is_scrolled_and_searched_whole(host):
    for number in range(150):
        host.panel(f"app-{number}")
    page = host.visit("/")
    for count in (60, 120):
        titles(page, "All apps").nth(count - 1).scroll_into_view_if_needed()
    expect(titles(page, "All apps")).to_have_count(150)
    page.get_by_label("Search apps").fill("app-149")
    expect(titles(page, "Results")).to_have_text(["app-149"])


def test_it_works_by_keyboard(host, launcher):
    expect(launcher.get_by_label("Search apps")).to_be_focused()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        launcher.keyboard.press(key)
    expect(launcher).to_have_url(host.url + "/apps/panel/todo")
    launcher.go_back()
    expect(launcher.get_by_label("Search apps")).to_be_focused()
    launcher.keyboard.type("zo\n")
    launcher.get_by_role("tab", name="Zoo").press("ArrowLeft")
    launcher.keyboard.press("Delete")
    expect(launcher.get_by_role("tab")).to_have_text(["ZZoo"])


def test_tabs_keep_their_state_and_two_fit_side_by_side(host, launcher):
    app = App(launcher)
    launcher.get_by_role("link", name="Todo").click()
    app.run("scrollTo(0, 500)")
    launcher.get_by_role("link", name="Apps", exact=True).click()
    launcher.get_by_role("link", name="Café menu").first.click()
    app.ui.locator("input").fill("draft")
    launcher.get_by_role("tab", name="Todo").click()
    expect(launcher).to_have_title("Todo · panelhost")
    assert app.run("return scrollY") == 500
    launcher.get_by_role("button", name="Side by side").click()
    launcher.get_by_role("link", name="Café menu").first.click()
    expect(launcher).to_have_url(host.url + "/apps/panel/todo?beside=cafe")
    expect(launcher.frame_locator("[title='Café menu']:is(iframe)").locator("input")).to_have_value("draft")
    launcher.reload()
    left, right = (launcher.locator(f"iframe[title^={name}]").bounding_box() for name in ("Todo", "Caf"))
    assert left["x"] + left["width"] <= right["x"]
    launcher.get_by_role("button", name="Close Todo").click()
    expect(launcher).to_have_url(host.url + "/apps/panel/cafe")


def test_a_manifests_words_stay_text_and_its_icon_loads_nothing_remote(host, site):
    markup = "<img src=x onerror=alert(1)>"
    host.panel("odd name #1 %é", title=markup, description=markup, icon=site.url + "/icon.png")
    host.panel("own", files={"i.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'}, icon="./i.svg")
    page = host.visit("/")
    expect(page.locator(".card img")).to_have_js_property("naturalWidth", 9)
    page.get_by_role("link", name=markup).click()
    expect(App(page).ui.get_by_text("hello")).to_be_visible()
    assert (page.locator("img[src=x]").count(), site.requests) == (0, [])


def test_the_services_page_shows_status_and_log_and_restarts(host):
    host.panel("demo", actions=install_probe(host))
    host.write("service-apps/cut", {"service-app.json": "{"})
    host.grant("demo")
    page = host.visit("/services")
    expect(page.get_by_role("link", name="cut")).to_contain_text(re.compile("never closed.*failed"))
    expect(page.get_by_role("link", name="Probe")).to_contain_text("idle")
    page.get_by_role("link", name="Probe").click()
    invoke(host, "probe.say", {"stderr": "<b>logged"})
    expect(page.get_by_text("<b>logged")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("idle")).to_be_visible()
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_text("running", exact=True)).to_be_visible()
    assert len(probe_notes(host, "starts")) == 2


def test_no_page_overflows_a_phone_or_reports_an_error(host, app):
    page, errors = app.page, []
    page.on("pageerror", lambda error: errors.append(error))
    page.set_viewport_size({"width": 340, "height": 640})
    for path in ("/", "/services", "/services/probe", "/permissions", "/conversations", "/settings"):
        page.goto(host.url + path)
        page.locator("#page :is(h1, h2)").first.wait_for()
        overflow = (
            "[document.documentElement, document.getElementById('page')].some(e => e.scrollWidth > e.clientWidth)"
        )
        assert not page.evaluate(overflow), path
    page.goto(host.url + "/apps/panel/ghost")
    expect(page.get_by_text("No such app")).to_be_visible()
    assert errors == []


@pytest.mark.parametrize("path", ["/", "/apps/panel/demo"])
def test_the_first_load_is_under_100_kb(host, path):
    host.panel("demo")
    page = host.visit(path)
    page.wait_for_load_state("networkidle")
    sizes = page.evaluate("performance.getEntries().map(entry => entry.transferSize ?? 0)")
    assert 10_000 < sum(sizes) < 100_000


def test_the_empty_launcher_adds_the_samples(host):
    page = host.visit("/")
    page.get_by_role("button", name="Add the sample apps").click()
    expect(titles(page, "All apps")).to_contain_text(["Kanban", "Notes"])
    expect(page.locator(".card .problem")).to_have_count(0)
