from playwright.sync_api import expect

from panelhost.testing import until

READING = {"reflection": "A slow walk can reset a whole day.", "mood": "calm", "themes": ["walk", "<i>rain</i>"]}


def write_entry(app, text):
    app.frame.get_by_label("Entry").fill(text)
    app.ui.get_by_label("Entry").press("Control+Enter")


def test_the_journal_draws_a_reading_as_it_streams_and_keeps_it(host):
    reply = host.model.say(READING).hold(after=3)
    app = host.open("mood-journal")
    write_entry(app, "Walked in the rain.")
    entry = app.ui.get_by_role("article")
    expect(entry.locator(".reflection")).to_have_text("A slow")
    reply.release()
    expect(entry).to_have_attribute("aria-busy", "false")
    assert "Walked in the rain." in str(host.model.requests[0]["messages"])

    app.page.reload()
    expect(entry.get_by_role("listitem")).to_have_text(READING["themes"])
    expect(entry.get_by_label("Mood")).to_have_value("calm")
    entry.get_by_label("Mood").select_option("tired")
    stored = "return (await nextclaw.storage.get((await nextclaw.storage.keys())[0])).reading.mood"
    until(lambda: app.run(stored) == "tired", "the correction to be stored")
    app.page.on("dialog", lambda dialog: dialog.accept())
    entry.get_by_role("button", name="Delete").press("Enter")
    expect(entry).to_have_count(0)
    assert app.run("return nextclaw.storage.keys()") == []

    host.model.say(READING)
    write_entry(app, "Another day.")
    expect(entry.get_by_label("Mood")).to_be_enabled()
    assert "Walked" not in str(host.model.requests[1])


def test_an_entry_is_kept_when_there_is_no_model(host):
    app = host.open("mood-journal")
    write_entry(app, "A long day.")
    expect(app.ui.get_by_role("article")).to_contain_text("choose a model in the settings")
    app.page.reload()
    expect(app.ui.get_by_role("article")).to_contain_text("A long day.")
    expect(app.ui.get_by_role("button", name="Reflect")).to_be_visible()


def test_chat_streams_resumes_after_a_reload_stops_and_takes_an_attachment(host):
    first = host.model.say("**One** two three four").hold(after=2)
    app = host.open("chat")
    message, replies = app.ui.get_by_label("Message"), app.ui.locator(".assistant")
    app.frame.set_input_files("#picker", {"name": "list.txt", "mimeType": "text/plain", "buffer": b"buy oats"})
    message.fill("What is on it?")
    message.press("Enter")
    expect(replies).to_have_text("One two")
    assert "buy oats" in str(host.model.requests[0]["messages"])

    app.page.reload()
    expect(replies).to_have_text("One two")
    expect(app.ui.get_by_role("link", name="list.txt")).to_be_visible()
    first.release()
    expect(replies).to_have_text("One two three four")
    expect(replies.locator("strong")).to_have_text("One")

    second = host.model.say("never ending").hold(after=1)
    message.fill("Go on")
    message.press("Enter")
    expect(replies.last).to_have_text("never")
    app.ui.get_by_role("button", name="Stop").press("Enter")
    expect(replies.last).to_contain_text("Stopped")
    until(second.abandoned.is_set, "the request to be dropped")

    app.ui.get_by_role("button", name="New chat").press("Enter")
    expect(replies).to_have_count(0)
    host.model.fail(401)
    message.fill("Again")
    message.press("Enter")
    expect(replies).to_contain_text("did not accept the API key")
    app.ui.get_by_label("Chat", exact=True).select_option(label="What is on it?")
    expect(replies).to_have_count(2)
