"""Which files make up a method and the SDK: what an image is built from, and what a local key covers."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from docker.utils.build import PatternMatcher

from harness.files import digest, tree_digest
from harness.paths import cache_folder, package_folder
from harness.runtime.base import SetupFailed

Files = Mapping[str, Path]
"""By relative path, with forward slashes."""

SDK_PACKAGES = ("sdk", "structure", "labels")
MAX_FILES = 50_000
_CLUTTER = {".git", ".DS_Store", "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache"}
# Folders that hold one of these sets of names are environments, datasets or results.
_FOREIGN = ({"pyvenv.cfg"}, {"native_pdb"}, {"run.json", "scores.csv"}, {"leaderboard.json"})


def saved_images() -> Path:
    """Where `harness images` writes, and where the Apptainer runtime looks."""
    return Path(os.environ.get("HARNESS_IMAGES") or "saved-images").expanduser().resolve()


def method_files(folder: Path, private: Collection[Path] = (), *, for_image: bool = True) -> Files:
    """The files under ``folder``, less any that could hold answers and, for an image, its ignored ones."""
    ignore = folder / ".dockerignore"
    lines = ignore.read_text(encoding="utf-8-sig").splitlines() if for_image and ignore.is_file() else []
    ignored = PatternMatcher([line.strip() for line in lines if line.strip() and not line.startswith("#")])
    hidden = {*private, cache_folder(), saved_images()}.difference(folder.parents)

    def wanted(path: Path) -> bool:
        real = path.resolve()
        return path.name not in _CLUTTER and hidden.isdisjoint([real, *real.parents])

    files = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        if Path(parent) != folder and any(marks <= {*folders, *names} for marks in _FOREIGN):
            folders.clear()
            continue
        folders[:] = [name for name in folders if wanted(Path(parent, name))]
        for path in (Path(parent, name) for name in names):
            relative = path.relative_to(folder).as_posix()
            if path.is_file() and wanted(path) and not ignored.matches(relative):  # type: ignore[arg-type]
                files[relative] = path
        if for_image and len(files) > MAX_FILES:
            raise SetupFailed(f"{folder} has more than {MAX_FILES:,} files. List the rest in .dockerignore.")
    return files


def sdk_files() -> Files:
    """The parts of ``harness`` that a method may import."""
    root = package_folder()
    paths = (path for package in SDK_PACKAGES for path in (root / package).rglob("*.py"))
    return {f"harness/{path.relative_to(root).as_posix()}": path for path in paths}


def is_executable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o100)


def files_digest(files: Files) -> str:
    return digest({name: (tree_digest(path), is_executable(path)) for name, path in files.items()})
