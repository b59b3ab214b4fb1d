from playwright.sync_api import expect


def test_a_stretch_carries_on_across_a_reload_and_is_counted(host):
    (timer,) = (app for app in host.call("apps.list")["apps"] if app["title"] == "Focus timer")
    app = host.open(timer["id"], grants="ask")
    app.ui.get_by_label("Length").fill("40")
    app.ui.get_by_role("button", name="Start").click()
    expect(app.ui.get_by_role("timer")).to_contain_text("39:")

    app.page.reload()
    expect(app.ui.get_by_role("button", name="Pause")).to_be_visible()
    app.run("const end = Date.now() + 40 * 60_000; Date.now = () => end")
    expect(app.ui.get_by_role("timer")).to_have_text("5:00")
    expect(app.ui.get_by_role("button", name="Break")).to_have_attribute("aria-pressed", "true")
    assert app.run("return Object.values(JSON.parse(localStorage['timer.v1']).minutesByDay)") == [40]
    expect(app.prompt).to_have_count(0)
