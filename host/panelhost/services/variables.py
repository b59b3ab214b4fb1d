"""`${VAR}` in launch settings, which is how a service gets a secret that its workspace does not hold."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from panelhost.services.connection import Observer, ServiceFailure
from panelhost.services.private import read_record, write_record
from panelhost.wire import JsonObject

INPUT = "input:"
REFERENCE = re.compile(r"\$\{(?:env:)?(input:[^}:]+|[A-Za-z_]\w*)(?::-([^}]*))?\}")
SECRET_NAME = re.compile(r"key(?![a-z])|token(?!s)|secret|passw|credential|auth(?!or$)|cookie|(?<![a-z])pat$", re.I)
SHORTEST_SECRET = 6
SAVED_FILE = "variables.json"


def variable_names(texts: Iterable[str]) -> list[str]:
    return sorted({match[1] for text in texts for match in REFERENCE.finditer(text)})


def saved_values(folder: Path) -> dict[str, str]:
    return read_record(folder / SAVED_FILE)


def save_values(folder: Path, values: Mapping[str, str]) -> None:
    """An empty value removes the saved one."""
    write_record(
        folder / SAVED_FILE, {name: value for name, value in {**saved_values(folder), **values}.items() if value}
    )


class Variables:
    """The values for one start: those that the owner saved in `folder`, else the host's environment."""

    def __init__(self, folder: Path | None = None) -> None:
        self._saved = saved_values(folder) if folder else {}
        self._can_be_saved = bool(folder)
        self._secrets: set[str] = set()

    def expand(self, text: str, own: Mapping[str, str] | None = None) -> str:
        """`own` are the service's own variables, which come first."""

        def value(match: re.Match[str]) -> str:
            name, default = match.groups()
            found = (own or {}).get(name, self._saved.get(name, os.environ.get(name, default)))
            if found is None:
                raise ServiceFailure(self._explain_missing(name))
            if name in self._saved or SECRET_NAME.search(name):
                self._secrets.add(found)
            return found

        return REFERENCE.sub(value, text)

    def expand_all(self, settings: Mapping[str, str]) -> dict[str, str]:
        expanded = {name: self.expand(text) for name, text in settings.items()}
        self.note_secrets(expanded)
        return expanded

    def note_secrets(self, settings: Mapping[str, str]) -> None:
        self._secrets |= {text.removeprefix("Bearer ") for name, text in settings.items() if SECRET_NAME.search(name)}

    def conceal(self, text: str) -> str:
        """A failure is quoted to the app that called, and a server's complaint may repeat its key."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[secret]")
        return text

    def _explain_missing(self, name: str) -> str:
        enter = "Enter it on the service's page"
        if name.startswith(INPUT) and self._can_be_saved:
            return f"the input {name.removeprefix(INPUT)} has no value. {enter}."
        fix = f"{enter}, or set" if self._can_be_saved else "Set"
        return f"the variable {name} is not set. {fix} it where you start panelhost."


class ConcealingObserver:
    def __init__(self, observer: Observer, variables: Variables) -> None:
        self._observer = observer
        self._variables = variables

    def log(self, text: str) -> None:
        self._observer.log(self._variables.conceal(text))

    def notified(self, method: str, params: JsonObject) -> None:
        if method == "notifications/message":
            params = {**params, "data": self._variables.conceal(str(params.get("data")))}
        self._observer.notified(method, params)

    def lost(self, reason: str) -> None:
        self._observer.lost(self._variables.conceal(reason))
