from playwright.sync_api import expect

from support.packages import PANEL, napp

DROP = """([name, bytes, size]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(size || bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def drop(page, name, data=b"", size=0):
    expect(page.get_by_role("button", name="Install")).to_be_visible()
    page.evaluate(DROP, [name, list(data), size])
    return page.get_by_role("dialog")


def test_a_dropped_package_shows_what_it_asks_for_then_installs_updates_and_is_removed(host):
    page = host.visit("/")
    dialog = drop(page, "tools.napp", napp(name="<b>Tools</b>"))
    for text in ("Install <b>Tools</b> 1.0.0?", "Write a line", "python server.py", "with your rights"):
        expect(dialog).to_contain_text(text)
    dialog.get_by_role("button", name="Install").click()
    expect(page.get_by_role("link", name="Acme")).to_be_visible()
    app = host.open(PANEL)
    app.run("await nextclaw.storage.set('k', 1)")

    dialog = drop(page, "tools (1).napp", napp("2.0.0", "two"))
    expect(dialog).to_contain_text("This replaces Acme 1.0.0")
    dialog.get_by_role("button", name="Update").click()
    expect(app.ui.locator("p")).to_have_text("two")
    assert app.run("return nextclaw.storage.get('k')") == 1

    page.get_by_role("button", name="Remove Acme").click()
    expect(dialog).to_contain_text("goes with it: Acme probe")
    dialog.get_by_role("checkbox").check()
    dialog.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("and erased its data")).to_be_visible()
    expect(page.get_by_text("No apps yet")).to_be_visible()
    assert host.call("appData.sizes") == {}


def test_the_button_installs_a_page_and_cancelling_installs_nothing(host):
    page = host.visit("/")
    for answer in ("Cancel", "Install"):
        assert not list(host.workspace.glob("panels/*"))
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Install").click()
        chooser.value.set_files({"name": "clock.html", "mimeType": "text/html", "buffer": b"<title>Clock</title>"})
        expect(page.get_by_role("dialog")).to_contain_text("Clock asks for nothing")
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
    page.get_by_role("link", name="Open").click()
    expect(page.locator("iframe")).to_have_attribute("title", "Clock")


def test_a_file_that_cannot_be_installed_says_why(host):
    page = host.visit("/")
    for name, size, why in [
        ("a.napp", 9, "not a ZIP"),
        ("a.pdf", 9, "kind of file"),
        ("a.zip", 25 * 2**20 + 1, "25 MB"),
    ]:
        dialog = drop(page, name, size=size)
        expect(dialog).to_contain_text(why)
        dialog.get_by_role("button", name="Close").click()
        expect(page.locator("dialog")).to_have_count(0)
