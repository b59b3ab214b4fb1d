"""What each app has used, and the cap that keeps a loop from spending the owner's money."""

import time
from collections import defaultdict, deque

from panelhost.agent.settings import Settings
from panelhost.errors import HostError
from panelhost.services.connection import OWNER
from panelhost.store.conversations import ConversationStore
from panelhost.wire import JsonObject

DAY_SECONDS = 24 * 60 * 60
COUNTS = ("runs", "inputTokens", "outputTokens", "cachedInputTokens")


class Spending:
    def __init__(self, store: ConversationStore) -> None:
        self._store = store
        self._run_times: defaultdict[str, deque[float]] = defaultdict(deque)

    async def load(self) -> None:
        self._run_times.clear()
        for app, at in await self._store.run_times(time.time() - DAY_SECONDS):
            self._run_times[app].append(at)

    def check(self, app: str, settings: Settings) -> None:
        times, cap = self._run_times[app], settings.cap_for(app)
        while times and times[0] < time.time() - DAY_SECONDS:
            times.popleft()
        if app != OWNER and len(times) >= cap:
            message = f"This app has reached its cap of {cap} agent runs in 24 hours. The owner can raise it."
            raise HostError("RUN_LIMIT_REACHED", message, {"runsPerDay": cap})

    def count(self, app: str, at: float) -> None:
        self._run_times[app].append(at)

    def refund(self, app: str, at: float) -> None:
        self._run_times[app].remove(at)

    async def report(self, settings: Settings) -> JsonObject:
        totals = {app: counts for app, *counts in await self._store.totals(0)}
        recent = {app: counts for app, *counts in await self._store.totals(time.time() - DAY_SECONDS)}
        nothing = [0] * len(COUNTS)
        apps = [
            {
                "appId": app,
                "total": dict(zip(COUNTS, totals.get(app, nothing), strict=True)),
                "lastDay": dict(zip(COUNTS, recent.get(app, nothing), strict=True)),
                "runsPerDay": None if app == OWNER else settings.cap_for(app),
                "hasOwnCap": app in settings.runs_per_day_by_app,
            }
            for app in sorted({*totals, *settings.runs_per_day_by_app})
        ]
        return {"runsPerDay": settings.runs_per_day, "apps": apps}
