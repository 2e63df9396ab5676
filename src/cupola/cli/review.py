"""`cupola review`."""

import getpass
from typing import Annotated

import typer

from cupola.cli import options


def review(
    folder: options.Results,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port on 127.0.0.1; 0 takes a free one.")
    ] = 0,
    reviewer: Annotated[str | None, typer.Option(help="The name kept with edits. Default: your login name.")] = None,
) -> None:
    """Review and correct results in the browser. Also serves the JSON API."""
    from cupola.batch.store import Store
    from cupola.review.server import serve

    def announce(address: str) -> None:
        typer.echo(f"Open {address}")
        typer.echo("The token in that address opens the patients' data. Edits are saved at once; Ctrl-C stops.")

    with Store(folder) as store:
        serve(store, port=port, reviewer=reviewer or getpass.getuser(), announce=announce)
