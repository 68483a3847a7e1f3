"""Per-residue tables, which can have millions of rows, as a ZIP file that is read a target at a time."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from harness.paths import usable_cores
from harness.records import LazyTables
from harness.results.csvfile import damaged

MAX_THREADS = 8


class ResidueWriter:
    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        self._archive = zipfile.ZipFile(self._buffer, "w")

    def add(self, tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
        """Store each target's table, and return its member's name by target."""
        members = {}
        with ThreadPoolExecutor(min(usable_cores(), MAX_THREADS)) as threads:
            contents = threads.map(lambda target: _packed(tables[target]), tables)
            for target, content in zip(tables, contents, strict=True):
                members[target] = f"{len(self._archive.filelist)}.npz"
                self._archive.writestr(zipfile.ZipInfo(members[target]), content)
        return members

    def finish(self) -> bytes | None:
        """The file's content, or None if nothing was added."""
        self._archive.close()
        return self._buffer.getvalue() if self._archive.filelist else None


def _packed(table: pd.DataFrame) -> bytes:
    """As ``numpy.savez_compressed`` writes it, but at the quickest level."""
    codes, models = pd.factorize(table["model"])
    arrays = {
        "model": codes.astype(np.min_scalar_type(len(models))),
        "model_names": np.array(models, dtype=str),
    }
    for name in table.columns.drop("model"):
        arrays[name] = pd.to_numeric(table[name]).to_numpy() if len(table) else np.empty(0)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, values, allow_pickle=False)
    return packed.getvalue()


def stored_residues(path: Path, members: Mapping[str, str]) -> LazyTables:
    """By target, the table that ``ResidueWriter`` stored as that member of the archive."""
    return LazyTables({target: partial(_read, path, member) for target, member in members.items()})


def _read(path: Path, member: str) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = dict(np.load(io.BytesIO(archive.read(member))))
        names = arrays.pop("model_names").astype(object)
        return pd.DataFrame(arrays | {"model": names[arrays["model"]]})
    except (OSError, KeyError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        raise damaged(path, error) from None
