"""``harness report``."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, RegistryOption, comma_list
from harness.console import say
from harness.evaluate.measures import LABELS
from harness.evaluate.protocols import PROTOCOLS


def register(app: typer.Typer) -> None:
    app.command()(report)


def report(
    out: Annotated[Path, typer.Option(help="The output folder of a run.")] = DEFAULT_OUT,
    protocol: Annotated[str, typer.Option(help=f"{', '.join(PROTOCOLS)}. Default: the run's.")] = "",
    label: Annotated[str, typer.Option(help=f"Any of {', '.join(LABELS)}. Default: the run's.")] = "",
    registry: RegistryOption = None,
) -> None:
    """Evaluate and render from stored scores. Runs no method.

    Templates in reports/ beside the registry replace the shipped ones.
    """
    from harness.evaluate import evaluate
    from harness.registry import find_registry
    from harness.report import terminal_table, write_report
    from harness.results import load
    from harness.results.folder import writing_to

    templates = find_registry(registry).parent / "reports"
    with writing_to(out) if out.is_dir() else nullcontext():
        results = load(out)
        evaluation = evaluate(results, protocol or results.protocol, comma_list(label) or results.labels)
        page = write_report(evaluation, out, templates)
    print(terminal_table(evaluation))
    say(f"Report: {page}")
