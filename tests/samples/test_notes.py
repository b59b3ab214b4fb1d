from playwright.sync_api import expect

from panelhost.testing import until


def open_note(host, text, grants="all"):
    file = host.write("files", {"Plan.md": text}) / "Plan.md"
    app = host.open("notes", grants)
    app.ui.get_by_role("button", name="Plan").click()
    expect(app.ui.get_by_label("Text")).to_have_value(text.replace("\r", ""))
    return app, file


def test_a_note_is_written_found_and_deleted_by_keyboard(host):
    folder = host.write("files", {"Other.md": "nothing here"})
    app = host.open("notes", grants="ask")
    app.answer("Allow")
    expect(app.ui.get_by_role("listitem")).to_have_count(1)
    app.ui.get_by_label("Search notes").press("Alt+n")
    expect(app.ui.get_by_label("Name")).to_be_focused()
    app.page.keyboard.type("Bread\n# Rye\n\n<b>flour</b>")
    expect(app.ui.get_by_role("heading", name="Rye")).to_be_visible()
    expect(app.ui.get_by_role("article")).to_contain_text("<b>flour</b>")
    file = folder / "Bread.md"
    until(lambda: file.exists() and file.read_text() == "# Rye\n\n<b>flour</b>", "the note to be saved")

    app.page.keyboard.press("Control+k")
    app.page.keyboard.type("flour")
    expect(app.ui.get_by_role("listitem")).to_have_count(1)
    expect(app.ui.get_by_role("listitem")).to_contain_text("Bread")

    app.ui.get_by_label("Name").fill("Other")
    app.page.keyboard.press("Enter")
    assert app.wait_for("document.querySelector('#name').validationMessage") == "Other.md already exists."

    app.page.on("dialog", lambda dialog: dialog.accept())
    app.ui.get_by_role("button", name="Delete").press("Enter")
    expect(app.ui.get_by_text("No note matches.")).to_be_visible()
    assert [path.name for path in folder.glob("*.md")] == ["Other.md"]


def test_a_change_made_elsewhere_is_shown_and_line_ends_are_kept(host):
    app, file = open_note(host, "one\r\n")
    file.write_bytes(b"two\r\n")
    expect(app.ui.get_by_label("Text")).to_have_value("two\n")
    app.ui.get_by_label("Text").fill("two\nthree\n")
    until(lambda: file.read_bytes() == b"two\r\nthree\r\n", "the note to be saved")


def test_unsaved_edits_outlast_the_tab_and_never_overwrite_a_newer_file(host):
    app, file = open_note(host, "first", grants=["workspace-files.list", "workspace-files.read"])
    app.ui.get_by_label("Text").fill("mine")
    app.answer("Reject")
    expect(app.ui.get_by_role("status")).to_have_text("Not saved")
    app.page.close()
    file.write_text("theirs")

    app = host.open("notes")
    app.ui.get_by_role("button", name="Keep both").click()
    expect(app.ui.get_by_label("Name")).to_have_value("Plan (my copy)")
    assert file.read_text() == "theirs"
    assert file.with_name("Plan (my copy).md").read_text() == "mine"


def test_it_follows_the_theme_and_fits_a_phone(host):
    app, _ = open_note(host, "# Title")
    app.page.get_by_role("button", name="Dark theme").click()
    app.wait_for("getComputedStyle(document.body).colorScheme === 'dark'")
    app.page.set_viewport_size({"width": 360, "height": 700})
    app.ui.get_by_role("button", name="Preview").click()
    expect(app.ui.get_by_role("heading", name="Title")).to_be_visible()
    assert app.run("return document.documentElement.scrollWidth <= innerWidth")
    app.ui.get_by_role("button", name="All notes").click()
    expect(app.ui.get_by_role("button", name="Plan")).to_be_focused()


def test_edits_to_a_note_that_was_deleted_or_changed_elsewhere_are_kept_or_discarded(host):
    app, file = open_note(host, "first")

    def edit_while(text, change):
        """The host is down meanwhile, so that the change is sure to come before the save."""
        host.stop()
        app.ui.get_by_label("Text").fill(text)
        change()
        host.start()

    edit_while("mine", file.unlink)
    app.ui.get_by_role("button", name="Keep mine").click()
    expect(app.ui.get_by_role("status")).to_have_text("Saved")
    assert file.read_text() == "mine"

    edit_while("mine again", lambda: file.write_text("theirs"))
    app.ui.get_by_role("button", name="Discard mine").click()
    expect(app.ui.get_by_label("Text")).to_have_value("theirs")
