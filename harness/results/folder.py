"""Write into an output folder that may also hold the user's own files.

A manifest lists the files that are ours. Only those are ever replaced or removed.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.cache.leases import exclusive, has_expired
from harness.errors import HarnessError
from harness.files import write_atomic

MANIFEST = "harness-files.json"
VERSION = 1
RESULT_FILES = (
    "labels.csv",
    "scores.csv",
    "estimates.csv",
    "templates.csv",
    "targets.csv",
    "residues.zip",
    "jobs.csv",
    "run.json",
)
DOCUMENTS = {"index.html": "report.html.j2", "report.md": "report.md.j2", "tables.tex": "tables.tex.j2"}
TABLES = ("summary", "ranks", "per_target", "pairwise", "strata", "within_template")
FIGURES = "figures"
LOGS = "logs"


def check_output_folder(folder: Path) -> None:
    """Raise if results and a report cannot be written there. Call it before any work."""
    names = [*RESULT_FILES, *DOCUMENTS, *(f"{name}.csv" for name in TABLES)]
    _refuse_foreign(folder, names, _read_manifest(folder))
    for wanted in (folder, folder / FIGURES, folder / LOGS):
        nearest = next(path for path in (wanted, *wanted.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise HarnessError(f"{nearest}: not a folder that can be written to. Choose another --out.")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Commands take turns at one folder, so that its results and its report are always of the same run."""
    with ExitStack() as held:
        try:
            held.enter_context(exclusive(folder / MANIFEST))
        except OSError as error:
            raise _cannot_write(folder, error) from None
        yield


def _cannot_write(folder: Path, error: OSError) -> HarnessError:
    return HarnessError(f"{folder}: cannot write there: {error.strerror}.")


def replace_files(folder: Path, files: Mapping[str, bytes], *, keep_results: bool = False) -> None:
    """Remove our earlier files, or only the report's, then write ``files`` in their order.

    An interruption thus leaves some files missing, and never a mix of two runs.
    """
    ours = _read_manifest(folder)
    _refuse_foreign(folder, files, ours)
    kept = {name for name in ours if keep_results and (name in RESULT_FILES or name.startswith(f"{LOGS}/"))}
    try:
        for inner in {Path(), *(Path(name).parent for name in ours)}:
            for left_by_a_kill in filter(has_expired, (folder / inner).glob(".partial-*")):
                left_by_a_kill.unlink(missing_ok=True)
        for name in sorted(ours - kept, key=lambda name: name != "run.json"):
            (folder / name).unlink(missing_ok=True)
        manifest = {"format_version": VERSION, "files": sorted(kept.union(files))}
        write_atomic(folder / MANIFEST, json.dumps(manifest, indent=1).encode())
        for name, content in files.items():
            write_atomic(folder / name, content)
        for inner in sorted({parent for name in ours for parent in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # only an empty folder goes
                (folder / inner).rmdir()
    except OSError as error:
        raise _cannot_write(folder, error) from None


def _read_manifest(folder: Path) -> set[str]:
    path = folder / MANIFEST
    if not path.is_file():
        return set()
    try:
        names = json.loads(path.read_bytes())["files"]
        return {name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())}
    except (OSError, ValueError, KeyError, TypeError):
        raise HarnessError(f"{path}: cannot be read. Restore it, or choose another --out.") from None


def _refuse_foreign(folder: Path, names: Iterable[str], ours: Collection[str]) -> None:
    if foreign := [name for name in names if name not in ours and os.path.lexists(folder / name)]:
        raise HarnessError(
            f"{folder}: the output would replace {', '.join(foreign[:5])}, which harness did not write "
            f"(see {MANIFEST}). Move what is in the way, or choose another --out."
        )
