import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site:
    """Another web site, on loopback, that notes whatever reaches it over HTTP or UDP."""

    def __init__(self):
        self.requests = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.requests.append(self.path)
                _, is_redirect, target = self.path.partition("/redirect?to=")
                self.send_response(302 if is_redirect else 200)
                self.send_header("location", target)
                self.send_header("access-control-allow-origin", "*")
                self.send_header("content-type", "text/javascript" if self.path.endswith(".js") else "text/html")
                self.end_headers()
                self.wfile.write(b"window.fromSite = true")

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._udp = socket.socket(type=socket.SOCK_DGRAM)
        self._udp.bind(("127.0.0.1", 0))
        self._udp.setblocking(False)
        self.udp_port = self._udp.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def has_heard_udp(self):
        with suppress(BlockingIOError):
            return bool(self._udp.recv(100))
        return False

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._udp.close()
