"""What an app waits for, timed in a real browser: python benchmarks/bridge.py"""

import statistics
import time

from bench import ECHO, install_echo, scratch_host, show

from panelhost.testing import App, Host

TIMING = """
    const {invoke} = nextclaw.serviceActions;
    const sample = async (count, work) => {
        const times = [];
        for (let n = 0; n < count; n++) {
            const started = performance.now();
            await work(n);
            times.push(performance.now() - started);
        }
        return times.sort((a, b) => a - b);
    };
    const median = async (count, work) => (await sample(count, work))[count >> 1];
"""
READY = "<script>%s; window.readyAt = performance.timeOrigin + performance.now()</script>"
FIRST_CALL = """<script>nextclaw.serviceActions.invoke('echo.echo')
    .then(() => window.readyAt = performance.timeOrigin + performance.now())</script>"""


def timed(app: App, expression: str) -> float:
    return float(app.run(f"{TIMING} return {expression}"))


def opening_ms(host: Host, app: App, app_id: str) -> float:
    """From the start of the shell's navigation until the app says that it is ready."""
    app.page.goto(f"{host.url}/apps/panel/{app_id}")
    return float(app.wait_for("window.readyAt") - app.page.evaluate("performance.timeOrigin"))


def calls(app: App) -> None:
    echo = "() => invoke('echo.echo', {n: 1})"
    timed(app, f"median(200, {echo})")
    show("A call, mean of 1,000 in a row", timed(app, f"median(1, () => sample(1000, {echo}))") / 1000)
    show("A call, p99", timed(app, f"(await sample(1000, {echo}))[989]"))
    burst = f"median(3, () => Promise.all(Array.from({{length: 64}}, () => sample(100, {echo}))))"
    show("Calls, 64 in flight", 6400 / timed(app, burst) * 1000, "a second")
    for megabytes in (1, 10):
        work = f"() => invoke('echo.echo', {{text: 'x'.repeat({megabytes} * 2 ** 20)}})"
        show(f"{megabytes} MB there and back", timed(app, f"median(5, {work})"))
    for megabytes in (2, 20):
        show(
            f"A {megabytes} MB result", timed(app, f"median(5, () => invoke('echo.echo', {{size: {megabytes << 20}}}))")
        )
    for rows in (10_000, 100_000):
        show(f"A result of {rows:,} rows", timed(app, f"median(3, () => invoke('echo.echo', {{rows: {rows}}}))"))
    for megabytes in (2, 20):
        upload = f"() => nextclaw.client.assets.upload([new File([new Uint8Array({megabytes << 20})], 'a.bin')])"
        show(f"A {megabytes} MB upload", timed(app, f"median(3, {upload})"))


def storage(host: Host, app: App) -> None:
    show("storage.set, until it is on disk", timed(app, "median(200, n => nextclaw.storage.set('key', {n}))"))
    show("storage.get", timed(app, "median(200, () => nextclaw.storage.get('key'))"))
    for count in (1000, 10_000):
        # The host answers a read only after the writes that came before it.
        loop = f"""async round => {{
            for (let n = 0; n < {count}; n++) localStorage.setItem(`key ${{n}}`, `value ${{round}} ${{n}}`);
            await null; await nextclaw.storage.get('key') }}"""
        target = "at most 200" if count == 1000 else ""
        show(f"{count:,} localStorage writes in a loop, until on disk", timed(app, f"median(5, {loop})"), target=target)
    changes = [[f"note {n}", f"{n} " + 'a "quoted" line\n' * 320] for n in range(1024)]
    host.call("localStorage.write", {"page": "seed", "sequence": 1, "changes": changes}, app="full")
    times = [(opening_ms(host, app, "empty"), opening_ms(host, app, "full")) for _ in range(9)]
    empty, full = map(statistics.median, zip(*times, strict=True))
    show("Opening an app that reads localStorage, with nothing stored", empty)
    show("The same, with 5 MB stored", full, target=f"{full / empty:.2f}×; at most 2×")


def live(host: Host, app: App) -> None:
    opening_ms(host, app, "empty")
    reloads, arrivals = [], []
    for version in range(9):
        time.sleep(0.3)
        saved_at = time.time() * 1000
        host.write("panels/empty.panel", {"index.html": READY % f"version = {version}"})
        time.sleep(0.4)  # polling would take the processor from what is being timed
        reloads.append(app.wait_for(f"window.version === {version} && readyAt") - saved_at)
    show("From saving a file to the app running it", statistics.median(reloads), target="at most 300")
    app.page.goto(host.url)
    app.page.get_by_label("Search apps").wait_for()
    app.page.evaluate(
        "new MutationObserver(() => window.drawnAt = Date.now()).observe(document, {childList: true, subtree: true})"
    )
    for number in range(9):
        dropped_at = time.time() * 1000
        host.panel(f"dropped-{number}")
        time.sleep(0.4)
        app.page.get_by_text(f"dropped-{number}").wait_for()
        arrivals.append(app.page.evaluate("drawnAt") - dropped_at)
    show("From dropping a folder to its card", statistics.median(arrivals), target="at most 300")


def main() -> None:
    with scratch_host() as host:
        install_echo(host)
        host.panel("bench", FIRST_CALL, actions=ECHO, client=True)
        for name in ("empty", "full"):
            host.panel(name, READY % "localStorage.length")
        host.grant("bench")
        page = host.context.new_page()
        app = App(page)
        opening_ms(host, app, "bench")
        show("Opening an app, to its first result", statistics.median(opening_ms(host, app, "bench") for _ in range(9)))
        calls(app)
        storage(host, app)
        live(host, app)


if __name__ == "__main__":
    main()
