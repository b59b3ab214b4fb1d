"""A service that is a local program."""

import asyncio
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from panelhost.services.connection import Connection, Observer, ServiceFailure
from panelhost.services.stdio import StdioConnection
from panelhost.services.variables import expand

POSIX_INHERITED = "HOME LOGNAME PATH SHELL TERM USER"
WINDOWS_INHERITED = (
    "APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP "
    "USERNAME USERPROFILE"
)
INSTANCE_FOLDERS = {"DATA": "data", "CONFIG": "config", "STATE": "state", "CACHE": "cache", "TMP": "tmp", "LOG": "logs"}


@dataclass(frozen=True)
class CommandLaunch:
    command: str
    args: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    identity: Mapping[str, str] = field(default_factory=dict)  # variables from the host that say who it is
    instance_folder: Path | None = None

    def describe(self) -> list[str]:
        settings = (f"with {name}={value}" for name, value in self.env.items())
        return [shlex.join([self.command, *self.args]), f"in {self.cwd}", *settings]

    async def connect(self, observer: Observer) -> Connection:
        try:
            environment = self._environment()
            _, connection = await asyncio.get_running_loop().subprocess_exec(
                lambda: StdioConnection(observer),
                self._program(environment),
                *self._arguments(),
                cwd=self.cwd,
                env=environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise ServiceFailure(f"{self.command} cannot be run in {self.cwd}: {error}") from None
        await connection.initialize()
        return connection

    def _arguments(self) -> list[str]:
        return list(self.args)

    def _program(self, environment: Mapping[str, str]) -> str:
        if self.command == "python":
            return sys.executable
        command = "node" if self.command == "node.exe" else self.command
        is_path = Path(command).name != command
        found = None if is_path else shutil.which(command, path=environment.get("PATH"))
        if found := found or shutil.which(self.cwd / command):
            return str(found)
        if (self.cwd / command).is_file():
            raise ServiceFailure(f"{command} is not executable. Run chmod +x on it, or name its interpreter.")
        hint = 'Put its arguments in "args".' if " " in command else "Install it, or give its full path."
        raise ServiceFailure(f"the command {command!r} was not found. {hint}")

    def _environment(self) -> dict[str, str]:
        names = (WINDOWS_INHERITED if os.name == "nt" else POSIX_INHERITED).split()
        environment = {name: os.environ[name] for name in names if name in os.environ}
        if self.instance_folder:
            for kind, name in INSTANCE_FOLDERS.items():
                (self.instance_folder / name).mkdir(parents=True, exist_ok=True)
                environment[f"NEXTCLAW_APP_{kind}_DIR"] = str(self.instance_folder / name)
        return {**environment, **self.identity, **{name: expand(value) for name, value in self.env.items()}}
