import importlib
import pkgutil
from collections.abc import Awaitable
from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from panelhost.gateway.host import Host
from panelhost.gateway.table import load_methods
from panelhost.web import frame_files, gateway_endpoint, shell
from panelhost.web.access import Door


def create_app(host: Host) -> ASGIApp:
    load_methods()
    routes = [*gateway_endpoint.routes, *_feature_routes(), *frame_files.routes, *shell.routes]
    pages = Starlette(routes=routes, lifespan=lambda _: host.running())

    def app(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        """Routing and middleware would be a third of the cost of a call by POST."""
        is_call = scope.get("method") == "POST" and scope["path"] == gateway_endpoint.PATH
        return (gateway_endpoint.over_http if is_call else pages)(scope, receive, send)

    return Door(app, host)


def _feature_routes() -> list[BaseRoute]:
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("routes"))]))
    return [route for name in names for route in importlib.import_module(f"panelhost.web.routes.{name}").routes]
