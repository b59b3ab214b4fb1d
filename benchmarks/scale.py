"""The host and the commands, on a usual workspace and on a far larger one: python benchmarks/scale.py"""

import asyncio
import base64
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import uvloop
from bench import ECHO, install_echo, median_ms, process_of, scratch_host, show

from panelhost.testing import Host

CONNECTIONS, POSTS_EACH = 32, 500
SEARCH = """async () => {
    const box = document.querySelector('input[type=search]'), times = [];
    for (const words of ['a', 'ap', 'app 1', 'app 17', 'tool', '']) {
        const started = performance.now();
        box.value = words;
        box.dispatchEvent(new Event('input'));
        document.body.offsetHeight;
        times.push(performance.now() - started);
        await new Promise(requestAnimationFrame);
    }
    return Math.max(...times);
}"""
NOTE_FIRST_CARD = """new MutationObserver(() => {
    if (document.querySelector('.card')) window.drawnAt ??= performance.now();
}).observe(document, {childList: true, subtree: true})"""


def echo(host: Host, app_id: str = "app-0") -> None:
    host.call("serviceActions.invoke", {"actionId": "echo.echo"}, app=app_id)


async def posts_a_second(host: Host) -> float:
    params = {"actionId": "echo.echo", "input": {"n": 1}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "serviceActions.invoke", "params": params})
    head = f"Host: 127.0.0.1:{host.port}\r\nAuthorization: Bearer {host.secret}\r\nContent-Length: {len(body)}"
    request = f"POST /-/gateway?app=app-0 HTTP/1.1\r\n{head}\r\n\r\n{body}".encode()

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", host.port)
        for _ in range(POSTS_EACH):
            writer.write(request)
            await reader.readuntil(b'"result":{"n":1}}')
        writer.close()

    started = time.perf_counter()
    async with asyncio.timeout(60):
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))
    return CONNECTIONS * POSTS_EACH / (time.perf_counter() - started)


def large_posts(host: Host) -> None:
    for megabytes in (2, 20):
        params = {"actionId": "echo.echo", "input": {"size": megabytes << 20}}
        show(
            f"A {megabytes} MB result, by POST",
            median_ms(partial(host.call, "serviceActions.invoke", params, app="app-0")),
        )
        files = [{"name": "a.bin", "contentBase64": base64.b64encode(bytes(megabytes << 20)).decode()}]
        show(f"A {megabytes} MB upload, by POST", median_ms(partial(host.call, "assets.upload", {"files": files}), 3))


def starting(host: Host, label: str) -> None:
    starts, firsts = [], []
    for _ in range(5):
        host.stop()
        starts.append(median_ms(host.start, 1))
        firsts.append(median_ms(partial(echo, host), 1))
    show(f"Start, to a signed-in page, {label}", statistics.median(starts))
    show(f"A first call at that moment, {label}", statistics.median(firsts))


def launcher(host: Host, label: str) -> None:
    page, times = host.context.new_page(), []
    page.add_init_script(NOTE_FIRST_CARD)
    for _ in range(6):
        page.goto(host.url)
        times.append(page.wait_for_function("() => window.drawnAt").json_value())
    show(f"The launcher, to its first cards, {label}", statistics.median(times[1:]))
    show(f"A keystroke in its search, the slowest, {label}", page.evaluate(SEARCH))
    page.close()


def idle(host: Host) -> None:
    page = host.open("app-0").page
    time.sleep(2)
    process = process_of(host)
    process.cpu_percent()
    time.sleep(20)
    show("An idle host with an app open, of one core", process.cpu_percent(), "%")
    show("Its memory", process.memory_info().rss / 2**20, "MB")
    page.close()


def command_ms(host: Host, *arguments: str) -> float:
    return median_ms(lambda: host.command(*arguments).check_returncode(), 3)


def add_apps(host: Host, count: int) -> None:
    host.stop()
    for number in range(count):
        host.panel(f"app-{number}", title=f"App {number}", description=f"Tool {number}.", icon="🧰", actions=ECHO)


def large_folders(host: Host) -> None:
    for count in (200, 2000):
        host.stop()
        files = {f"src/{n // 50}/part-{n}.js": f"export const part = {n};\n" * 200 for n in range(count)}
        host.panel(f"files-{count}", files=files, actions=ECHO)
        host.call("grants.add", {"appId": f"files-{count}"})
        host.restart()
        echo(host)
        show(f"The first call of an app of {count:,} files", median_ms(partial(echo, host, f"files-{count}"), 1))
        show(f"check of that app, {count:,} files", command_ms(host, "check", f"files-{count}"))
        package = str(host.root / f"{count}.napp")
        if count < 2000:  # a package holds at most 2,000 files, its own included
            show(f"pack of that app, {count:,} files", command_ms(host, "pack", f"files-{count}", "--out", package))
    host.stop()
    host.write("service-apps/echo/node_modules", {f"package-{n // 10}/lib/{n}.js": "" for n in range(30_000)})
    starting(host, "30,000 files in node_modules")
    show("check of that service", command_ms(host, "check", "echo"))


def main() -> None:
    with scratch_host() as host:
        install_echo(host)
        add_apps(host, 10)
        host.grant("app-0")
        show("panelhost --help", command_ms(host, "--help"))
        show("panelhost guide", command_ms(host, "guide"))
        show("panelhost call", command_ms(host, "call", "echo.echo"))
        echo(host)
        with ThreadPoolExecutor() as thread:  # Playwright holds this thread's event loop
            rates = [thread.submit(uvloop.run, posts_a_second(host)).result() for _ in range(3)]
        show(f"Plain POST calls, {CONNECTIONS} connections", statistics.median(rates), "a second", "at least 5,000")
        idle(host)
        large_posts(host)
        for count in (10, 1000):
            add_apps(host, count)
            starting(host, f"{count:,} apps")
            launcher(host, f"{count:,} apps")
            show(f"check of the workspace, {count:,} apps", command_ms(host, "check"))
    with scratch_host() as host:
        install_echo(host)
        add_apps(host, 1)
        host.grant("app-0")
        large_folders(host)


if __name__ == "__main__":
    main()
