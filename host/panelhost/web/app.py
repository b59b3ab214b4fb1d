import importlib
import pkgutil
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import BaseRoute

from panelhost.gateway.host import Host
from panelhost.gateway.table import load_methods
from panelhost.web import frame_files, gateway_endpoint, shell
from panelhost.web.access import HostCheck, gateway_secret


def create_app(host: Host) -> Starlette:
    load_methods()
    app = Starlette(
        routes=[*gateway_endpoint.routes, *_feature_routes(), *frame_files.routes, *shell.routes],
        middleware=[Middleware(HostCheck, address=host.address)],
        lifespan=lambda _: host.running(),
    )
    app.state.host = host
    app.state.secret = gateway_secret(host.keys)
    return app


def _feature_routes() -> list[BaseRoute]:
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).with_name("routes"))]))
    return [route for name in names for route in importlib.import_module(f"panelhost.web.routes.{name}").routes]
