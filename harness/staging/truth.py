"""A target's labels, cached by the content of its models and native. No method is ever given them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from harness import labels, structure
from harness.files import digest
from harness.paths import cache_folder
from harness.records import Record, read_record, write_record
from harness.staging.pool import Source
from harness.structure import StructureError

VERSION = 1


@dataclass(frozen=True)
class Truth:
    record: Record

    @property
    def problem(self) -> str | None:
        """Why the native could not be used. There are then no labels."""
        return self.record.facts.get("problem")

    @property
    def notes(self) -> list[str]:
        return list(self.record.facts.get("notes", ()))

    def labels(self) -> pd.DataFrame:
        """``model``, then a column a label."""
        return self.record.table("labels")

    def residues(self) -> pd.DataFrame:
        """``model, residue, lddt, ca_error, accessibility``, for the residues of both model and native."""
        return self.record.table("residues")


def find_truth(source: Source) -> Truth | None:
    record = read_record(_path(source))
    return Truth(record) if record else None


def compute_truth(source: Source) -> Truth:
    target, models = source.target, source.models
    assert target.native
    try:
        chain = structure.read_chain(target.native, models.sequence)
        native = labels.Native(chain, models.sequence, inferred=target.sequence is None)
        found = [native.label(model) for model in models.chains.values()]
    except StructureError as error:
        source.confirm([target.native])
        problem = source.explain(error, target.native, "native")
        return Truth(write_record(_path(source), {"problem": problem}, {}))

    source.confirm([target.native])
    names = np.array(list(models.chains), dtype=object)
    errors, lddt = (np.stack([one.local[key] for one in found]) for key in ("ca_error", "lddt"))
    model, residue = np.nonzero((np.isfinite(errors) | np.isfinite(lddt)) & (native.positions > 0))
    residues = {
        "model": names[model],
        "residue": native.positions[residue],
        "lddt": lddt[model, residue],
        "ca_error": errors[model, residue],
        "accessibility": native.accessibility().astype(np.float32)[residue],
    }
    tables = {
        "labels": pd.DataFrame(
            [{"model": name, **one.values} for name, one in zip(names, found, strict=True)]
        ),
        "residues": pd.DataFrame(residues),
    }
    return Truth(write_record(_path(source), {"notes": list(native.notes)}, tables))


def _path(source: Source) -> Path:
    return (
        cache_folder()
        / "labels"
        / f"{digest(VERSION, labels.VERSION, source.pool_key, source.content_key)}.zip"
    )
