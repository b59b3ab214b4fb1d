"""The headers that confine whatever an app's frame loads."""

from starlette.requests import Request

SANDBOX = "allow-scripts allow-forms allow-modals allow-downloads allow-pointer-lock allow-presentation"


def frame_headers(request: Request, base: str, origins: list[str]) -> dict[str, str]:
    """For every response under an app's path, pages or not: an SVG is a document too."""
    own = request.scope["origin"] + base
    sockets = (origin.replace("http", "ws", 1) for origin in origins)
    sources = " ".join([own, "data: blob: 'unsafe-inline' 'unsafe-eval'", *origins, *sockets])
    # In a tab of its own, no shell stops a script from navigating away with what it knows.
    sandbox = "" if request.headers.get("sec-fetch-dest") == "document" else SANDBOX
    allowed = " ".join(["response-origin", *(f'"{origin}"' for origin in origins)])
    return {
        "content-security-policy": f"sandbox {sandbox}; default-src {sources}; form-action {own}",
        "connection-allowlist": f"({allowed}); webrtc=block; redirects=allow",
        "access-control-allow-origin": "*",
        "referrer-policy": "no-referrer",
        "x-content-type-options": "nosniff",
        "x-dns-prefetch-control": "off",
        "cache-control": "no-store",
    }
