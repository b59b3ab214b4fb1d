"""Saves a small workspace as this version stores it: python tests/formats/record.py

Run it for each release that changes a format. The older files stay, and test_formats.py opens them all.
"""

import json
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from panelhost import __version__
from panelhost.testing import Host, until

ONTOLOGY = {
    "name": "shed",
    "entities": {"Tool": {"fields": {"name": "text"}}},
    "intents": {
        "list": {"alpha": "read", "target": "Tool"},
        "add": {"alpha": "add", "target": "Tool"},
        "rename": {"alpha": "replace", "target": "Tool.name"},
    },
}
LEFT_OUT = ("signing.key", "host.log", "host.json", ".lock", "-shm")


def fill(host):
    def call(method, **params):
        return host.call(method, params, app="demo")

    manifest = {"id": "shed", "title": "Shed", "protocol": "fold", "ontology": "ontology.json"}
    host.write("service-apps/shed", {"service-app.json": json.dumps(manifest), "ontology.json": json.dumps(ONTOLOGY)})
    host.panel("demo", actions=["shed.list", "shed.add", "shed.rename"], client=True)
    host.model.say("Milk and eggs.")
    host.grant("demo")
    host.call("apps.setFavourite", {"appId": "demo", "isFavourite": True})
    host.call("conversations.setCap", {"runsPerDay": 7})
    call("storage.set", key="todos", value=[{"title": "笔记"}])
    call("localStorage.write", page="page", sequence=1, changes=[["theme", "dark"]])
    call("serviceActions.invoke", actionId="shed.add", input={"id": "saw", "name": "Saw"})
    call("serviceActions.invoke", actionId="shed.rename", input={"id": "saw", "name": "Bow saw"})
    [asset] = call("assets.upload", files=[{"name": "a.txt", "mimeType": "text/plain", "contentBase64": "bWlsaw=="}])[
        "assets"
    ]
    call(
        "agentRuns.send",
        sessionId="chat",
        content=[{"type": "text", "text": "What to buy?"}, {"type": "file", **asset, "url": None}],
    )
    until(lambda: call("sessions.get", sessionId="chat")["status"] == "idle", "the run to end")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with closing(Host(Path(folder), None)) as host:
            fill(host)
        with zipfile.ZipFile(Path(__file__).with_name(f"{__version__}.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(Path(folder).rglob("*")):
                if file.is_file() and not file.name.endswith(LEFT_OUT):
                    archive.write(file, file.relative_to(folder))
