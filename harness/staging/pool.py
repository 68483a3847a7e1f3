"""A target's models, read once and written to the cache in the contract's form."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np

from harness import structure
from harness.datasets.types import Target
from harness.errors import HarnessError
from harness.files import atomic_folder, digest, discard, file_digest, file_digests, forget_digests, mark_used
from harness.paths import cache_folder
from harness.records import read_record, write_record
from harness.structure import Chain, StructureError
from harness.structure.copies import copies_of

VERSION = 3
_INDEX = "index.zip"


@dataclass(frozen=True)
class Pool:
    """A target's staged models."""

    folder: Path
    sequence: str
    models: Mapping[str, str]
    """From the name that methods see to the real one."""
    lengths: Mapping[str, int]
    """How many residues each model has, by real name."""
    problems: Mapping[str, str]
    """Why each model that was left out could not be used, by real name."""
    notes: Mapping[str, list[str]]
    """What the reader had to say about a model that was used, by real name."""
    salt: int = 0

    @cached_property
    def residues(self) -> int:
        """Of all models together."""
        return sum(self.lengths.values())

    def path(self, model: str) -> Path:
        return self.folder / f"{model}.pdb"

    def discard_if_damaged(self) -> bool:
        """Whether a file was missing or had changed, which shows because its name is a hash of it."""
        found = {model: _digest_or_error(self.path(model)) for model in self.models}
        copies = Counter(found.values())
        genuine = {
            _name(key, copy + 1, self.salt): key for key, count in copies.items() for copy in range(count)
        }
        if damaged := genuine != found:
            discard(self.folder)
        return damaged


@dataclass(frozen=True)
class Models:
    """A target's usable models, numbered by position in its sequence."""

    sequence: str
    chains: Mapping[str, Chain]
    problems: Mapping[str, str]


class Source:
    """A target's files. They are hashed at once, and parsed only if something is not in the cache."""

    def __init__(self, target: Target) -> None:
        self.target = target
        paths = [*target.models.values(), *filter(None, [target.native])]
        try:
            self._digests = dict(zip(paths, file_digests(paths), strict=True))
        except OSError:
            self._digests = {path: _digest_or_error(path) for path in paths}
        files = {name: self._digests[path] for name, path in target.models.items()}
        native = self._digests[target.native] if target.native else None
        self.content_key = digest(target.name, target.sequence, files, native)
        self.pool_key = digest(VERSION, structure.VERSION, target.name, target.sequence, target.chain, files)

    @cached_property
    def models(self) -> Models:
        target, problems, read, placed = self.target, {}, {}, {}
        for name, path in sorted(target.models.items()):
            try:
                read[name] = structure.read_chain(path, target.sequence, target.chain)
            except StructureError as error:
                problems[name] = self.explain(error, path, name)
        if not target.sequence:
            self._take_one_copy(read, problems)
        sequence = target.sequence or (structure.infer_sequence(list(read.values())) if read else "")
        for name, chain in read.items():
            try:
                placed[name] = structure.place(chain, sequence)
            except StructureError as error:
                problems[name] = self.explain(error, target.models[name], name)
        self.confirm(target.models.values())
        return Models(sequence, placed, problems)

    def _take_one_copy(self, read: dict[str, Chain], problems: dict[str, str]) -> None:
        """A dimer that is numbered straight through looks like repeats. The other models tell which it is."""
        doubtful = [name for name, chain in read.items() if len(copies_of(chain, None)) > 1]
        plain = [chain for name, chain in read.items() if doubtful and name not in doubtful]
        sequence = structure.infer_sequence(plain) if plain else None
        for name in doubtful:
            path, copies = self.target.models[name], len(copies_of(read[name], sequence))
            if copies > 1:
                del read[name]
                try:
                    if len(plain) < len(doubtful):
                        raise StructureError(
                            f"it holds {copies} copies of a protein, or one protein with repeats and a gap. "
                            "Give the target's FASTA file.",
                            str(path),
                        )
                    read[name] = structure.read_chain(path, sequence, self.target.chain)
                except StructureError as error:
                    problems[name] = self.explain(error, path, name)

    def confirm(self, paths: Iterable[Path]) -> None:
        """Call it after parsing, so that nothing is stored under the key of other content."""
        for path in paths:
            if _digest_or_error(path) != self._digests[path]:
                forget_digests()
                raise HarnessError(f"{path} changed while the run was reading it. Run again.")

    def explain(self, error: StructureError, path: Path, name: str) -> str:
        """The message, with the file under its name in the dataset instead of its place in the cache."""
        return str(error).replace(str(path), f"{self.target.name}/{name}")


def find_pool(source: Source, *, confidence: bool) -> Pool | None:
    return read_pool(_folder(source, confidence))


def read_pool(folder: Path) -> Pool | None:
    """What ``write_pool`` wrote, or None if any of it is missing."""
    if not (record := read_record(folder / _INDEX)):
        return None
    pool = Pool(folder, **record.facts)
    try:
        present = set(os.listdir(folder))  # noqa: PTH208
    except FileNotFoundError:
        return None
    mark_used(folder)
    return pool if all(f"{model}.pdb" in present for model in pool.models) else None


def stage_pool(source: Source, *, confidence: bool) -> Pool:
    folder = _folder(source, confidence)
    if folder.exists():
        if pool := find_pool(source, confidence=confidence):
            return pool
        discard(folder)
    return write_pool(folder, source.models, confidence=confidence)


def write_pool(folder: Path, models: Models, *, confidence: bool, salt: int = 0) -> Pool:
    """With ``confidence``, the B-factors hold the models' pLDDT, on 0-100. Otherwise they are all 0.

    Another ``salt`` gives the same models other names.
    """
    names, contents, copies = {}, {}, Counter[str]()
    for real, chain in models.chains.items():
        content = structure.to_pdb(_with_plddt(chain) if confidence else chain, bfactors=confidence)
        # From the content, not the real name: predictors' names are few and public, so easy to try.
        content_key = sha256(content).hexdigest()
        copies[content_key] += 1
        name = _name(content_key, copies[content_key], salt)
        names[name], contents[name] = real, content
    with atomic_folder(folder) as partial:
        for name in sorted(names):  # so that the files' times and inodes do not follow the real names
            (partial / f"{name}.pdb").write_bytes(contents[name])
            (partial / f"{name}.pdb").chmod(0o644)
        facts = {
            "sequence": models.sequence,
            "models": names,
            "lengths": {real: len(chain) for real, chain in models.chains.items()},
            "problems": models.problems,
            "notes": {real: list(chain.notes) for real, chain in models.chains.items() if chain.notes},
        }
        record = write_record(partial / _INDEX, facts, {})
    return Pool(folder, **record.facts, salt=salt)


def _name(content_key: str, copy: int, salt: int) -> str:
    return f"m{digest(content_key, copy, salt)[:16]}"


def _folder(source: Source, confidence: bool) -> Path:
    return cache_folder() / "staged" / digest(source.pool_key, confidence)


def has_plddt(chain: Chain) -> bool:
    """Constant values say nothing, so they count as missing."""
    given = chain.bfactors[chain.present & np.isfinite(chain.bfactors)]
    return bool(given.size and given.min() < given.max())


def _with_plddt(chain: Chain) -> Chain:
    """Some predictors write pLDDT on 0-1."""
    if not has_plddt(chain):
        return replace(chain, bfactors=np.zeros_like(chain.bfactors))
    return replace(chain, bfactors=chain.bfactors * 100) if np.nanmax(chain.bfactors) <= 1 else chain


def _digest_or_error(path: Path) -> str:
    """A file that cannot be opened is reported when it is parsed."""
    try:
        return file_digest(path)
    except OSError as error:
        return str(error.strerror)
