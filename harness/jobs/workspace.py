"""Temporary folders for jobs. They are inside the cache, so staged files can be linked rather than copied."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.cache.owners import owned_name
from harness.files import remove_tree
from harness.paths import cache_folder


@contextmanager
def work_folder() -> Iterator[Path]:
    """A private folder, removed on the way out or, after a kill, by the next command that uses the cache."""
    folder = cache_folder() / "work" / owned_name()
    try:
        folder.mkdir(0o700, parents=True)
        yield folder
    finally:
        remove_tree(folder)
