from pathlib import Path

import click


@click.command("chat")
@click.argument("message", required=False)
@click.option("--config", type=click.Path(dir_okay=False, path_type=Path), help="A runtime's settings, as JSON.")
@click.option("--session", metavar="NAME", help="Keep the conversation under this name, and go on with it.")
@click.option("--yes", is_flag=True, help="Run every tool call without asking.")
def command(message: str | None, config: Path | None, session: str | None, yes: bool) -> None:
    """Talk to the agent in the terminal.

    With MESSAGE, or with text piped in, it answers once. Otherwise Ctrl-C stops an answer and Ctrl-D leaves.
    """
    from panelhost.cli.chatting import talk

    talk(message, config, session, approves_all=yes)
