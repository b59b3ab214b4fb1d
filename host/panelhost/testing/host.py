"""A real host process over a scratch workspace."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from panelhost.errors import HostError
from panelhost.testing.app import App
from panelhost.testing.waiting import until

if TYPE_CHECKING:
    from playwright.sync_api import BrowserContext, Page

Files = Mapping[str, str | bytes]
Grants = Literal["all", "ask"] | Iterable[str]


class Host:
    """It starts at the first call that needs it, and a browser starts only for `visit` and `open`."""

    def __init__(self, root: Path, new_context: Callable[[], "BrowserContext"]) -> None:
        self.root = root
        self.workspace = root / "workspace"
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "PANELHOST_"))}
        self.env["PANELHOST_HOME"] = str(root / "home")
        self.options: list[str] = []  # more arguments for `panelhost serve`
        self.port = 0
        self.process: subprocess.Popen[bytes] | None = None
        self.secret = ""
        self._new_context = new_context
        self._context: BrowserContext | None = None
        self._http = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self) -> str:
        return (self.root / "host.log").read_text()

    def write(self, folder: str, files: Files) -> Path:
        for name, content in files.items():
            path = self.workspace / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.workspace / folder

    def panel(self, name: str, body: str = "<p>hello</p>", files: Files | None = None, **manifest: Any) -> Path:
        """Write a small app."""
        fields = json.dumps({"title": name, "entry": "index.html", **manifest})
        page = f"<!doctype html><meta charset=utf-8><body>{body}"
        return self.write(f"panels/{name}.panel", {"index.html": page, **(files or {}), "panel-app.json": fields})

    def command(self, *arguments: str, **options: Any) -> subprocess.CompletedProcess[str]:
        """Run `panelhost` in the workspace."""
        line = [sys.executable, "-m", "panelhost", *arguments]
        options = {"cwd": self.workspace, "env": self.env, "timeout": 120, **options}
        return subprocess.run(line, capture_output=True, text=True, **options)

    def start(self) -> None:
        if self.process and self.process.poll() is None:
            return
        line = [sys.executable, "-m", "panelhost", "serve", str(self.workspace), "--port", str(self.port), "--no-open"]
        with (self.root / "host.log").open("w") as log:
            process = self.process = subprocess.Popen(
                [*line, *self.options], env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

        def link() -> re.Match[str] | None:
            assert process.poll() is None, f"The host exited:\n{self.log}"
            return re.search(r"(?::(\d+))?(/\?token=\S+)\s", self.log)

        found = until(link, "the host to start")
        self.port = self.port or int(found[1])
        with self._http.open(self.url + found[2]) as response:
            self._cookie = response.headers["set-cookie"].partition(";")[0]
            self.secret = re.findall(r'localStorage.secret = "(\w+)"', response.read().decode())[0]

    def stop(self, how: int = signal.SIGTERM) -> None:
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            try:
                self.process.wait(30)
            finally:
                self.process.kill()

    def restart(self, how: int = signal.SIGTERM) -> None:
        self.stop(how)
        self.start()

    def call(self, method: str, params: Mapping[str, Any] | None = None, *, app: str | None = None) -> Any:
        """Call the gateway as the owner, or as an app. Raises HostError."""
        self.start()
        request = urllib.request.Request(
            f"{self.url}/-/gateway" + ("" if app is None else f"?app={quote(app)}"),
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}).encode(),
            {"authorization": f"Bearer {self.secret}"},
        )
        with self._http.open(request, timeout=120) as response:
            reply = json.load(response)
        if error := reply.get("error"):
            raise HostError(error["data"]["code"], error["message"], error["data"].get("details"))
        return reply["result"]

    def grant(self, app_id: str, grants: Grants = "all") -> None:
        """Allow what an app declares, or some of it: action ids, capabilities, origins and "client"."""
        names = None if grants == "all" else [] if grants == "ask" else list(grants)
        until(lambda: app_id in (app["id"] for app in self.call("apps.list")["apps"]), f"the app {app_id}")
        self.call("grants.add", {"appId": app_id, "names": names, "keep": True})

    @property
    def context(self) -> "BrowserContext":
        """A browser that is signed in."""
        if self._context is None:
            self.start()
            self._context = self._new_context()
            name, _, value = self._cookie.partition("=")
            self._context.add_cookies([{"name": name, "value": value, "url": self.url}])
            self._context.add_init_script(
                f"if (window === top && origin === {self.url!r}) localStorage.secret ??= {self.secret!r}"
            )
        return self._context

    def visit(self, path: str = "/") -> "Page":
        page = self.context.new_page()
        page.goto(self.url + path)
        return page

    def open(self, app_id: str, grants: Grants = "all") -> App:
        """Open an app in a new browser tab. With `grants="ask"` it holds nothing, and prompts appear."""
        if grants != "ask":
            self.grant(app_id, grants)
        return App(self.visit(f"/apps/panel/{quote(app_id)}"))

    def close(self) -> None:
        try:
            if self._context:
                self._context.close()
        finally:
            self.stop()
