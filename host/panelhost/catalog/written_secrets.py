"""Keys that an entry of `mcp.json` spells out, and the same entry with variables in their place."""

import re
from dataclasses import dataclass
from typing import Any

from panelhost.services.listings import part
from panelhost.services.variables import INPUT, SECRET_IN_TEXT, SECRET_NAME, SHORTEST_SECRET

URL_KEYS = ("url", "serverUrl", "httpUrl")
FLAG = re.compile(r"--?[\w-]+")


@dataclass(frozen=True)
class Secret:
    where: str
    variable: str
    value: str


class WrittenSecrets:
    def __init__(self, fields: Any) -> None:
        self.found: list[Secret] = []
        self.replaced = {key: self._field(key, value) for key, value in part(fields).items()}

    def _field(self, key: str, value: Any) -> Any:
        if key in ("env", "headers") and isinstance(value, dict):
            return {name: self._setting(f"{key}.{name}", name, text) for name, text in value.items()}
        if key == "args" and isinstance(value, list):
            return [self._text(f"args[{n}]", text, value[n - 1] if n else "") for n, text in enumerate(value)]
        return self._text(key, value) if key in ("command", *URL_KEYS) else value

    def _setting(self, where: str, name: str, text: Any) -> Any:
        if isinstance(text, str) and "${" not in text and len(text) >= SHORTEST_SECRET and SECRET_NAME.search(name):
            scheme = "Bearer " if text.startswith("Bearer ") else ""
            return scheme + self._take(where, name, text.removeprefix(scheme))
        return self._text(where, text)

    def _text(self, where: str, text: Any, previous_argument: Any = "") -> Any:
        def replace(match: re.Match[str]) -> str:
            name = match["name"] or ("token" if match["bearer"] else "password")
            return match["lead"] + self._take(where, name.lstrip("-"), match["secret"])

        if not isinstance(text, str):
            return text
        flag = f"{previous_argument} " if FLAG.fullmatch(str(previous_argument)) else ""
        return SECRET_IN_TEXT.sub(replace, flag + text).removeprefix(flag)

    def _take(self, where: str, name: str, value: str) -> str:
        variable = INPUT + re.sub("[}:]", "-", name)
        if any(secret.variable == variable for secret in self.found):
            variable += f"-{len(self.found) + 1}"
        self.found.append(Secret(where, variable, value))
        return f"${{{variable}}}"
