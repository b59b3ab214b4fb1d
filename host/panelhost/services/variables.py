"""`${VAR}` in launch settings, which is how a service gets a secret that its manifest does not hold."""

import os
import re
from collections.abc import Iterable

from panelhost.services.connection import ServiceFailure

REFERENCE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}")


def variable_names(texts: Iterable[str]) -> list[str]:
    return sorted({match[1] for text in texts for match in REFERENCE.finditer(text)})


def expand(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        found = os.environ.get(name, default)
        if found is None:
            raise ServiceFailure(f"the variable {name} is not set. Set it where you start panelhost.")
        return found

    return REFERENCE.sub(value, text)
