from pathlib import Path

import click

DEFAULT_PORT = 8765


@click.command("serve")
@click.argument("workspace", default=".", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--port", default=DEFAULT_PORT, show_default=True, type=click.IntRange(0, 65535), help="0 picks one.")
@click.option("--host", "interface", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--public-url", help="The address of a reverse proxy in front, such as https://panels.example.com.")
@click.option("--no-open", is_flag=True, help="Print the sign-in link, but open no browser.")
@click.option("--dev", is_flag=True, help="Keep an app's permissions when its files change.")
@click.option("--samples", is_flag=True, help="Copy in the sample apps, overwriting nothing.")
def command(
    workspace: Path, port: int, interface: str, public_url: str | None, no_open: bool, dev: bool, samples: bool
) -> None:
    """Serve the apps in WORKSPACE, by default this folder."""
    from panelhost.cli.serving import serve

    serve(workspace, interface, port, public_url, opens_browser=not no_open, is_dev=dev, adds_samples=samples)
