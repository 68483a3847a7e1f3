"""``harness new``."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from harness.console import say

_DEFAULT = Path("registry.yaml")


def register(app: typer.Typer) -> None:
    app.command()(new)


def new(
    name: Annotated[str, typer.Argument(help="Lower case with hyphens, as in my-method.")],
    registry: Annotated[
        Path, typer.Option(help="The registry to add it to. It is made if missing.")
    ] = _DEFAULT,
) -> None:
    """Write a working method, and add it to the registry."""
    from harness.registry.scaffold import add_method

    folder = add_method(name, registry)
    option = "" if registry == _DEFAULT else f" --registry {shlex.quote(str(registry))}"
    say(
        f"Wrote {folder} and added '{name}' to {registry}. Edit {folder / 'score.py'}, then:\n"
        f"  harness check {name}{option}\n"
        f"  harness run --datasets demo{option}\n"
        "Without Docker, add --runtime local to both."
    )
