"""A tiny benchmark folder, made of noisy helices, that tests fill with methods and run."""

import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import gemmi
import numpy as np
import pandas as pd
import yaml

REPOSITORY = Path(__file__).parent.parent
SEQUENCES = {
    "TargetAlpha": "MKVLAEDRFGHTWQNSIPYCAKLE",
    "TargetBeta": "GSHDPERYWTNAQCFLKVIMEG",
    "TargetGamma": "TTYKLILNGKWAQEVHMRDPS",
}
NOISE = {"ServerGood_TS1": 0.2, "ServerFair_TS1": 0.9, "ServerPoor_TS1": 1.8, "ServerBad_TS1": 3.5}
# Radius, angle and height of each atom in an ideal alpha helix.
HELIX = {"N": (1.56, -26.8, -0.92), "CA": (2.28, 0.0, 0.0), "C": (1.69, 26.6, 1.07), "O": (1.92, 20.5, 2.26)}

COUNT_ATOMS = """
    from harness import sdk
    sdk.run(lambda model: model.path.read_text().count("ATOM"))
"""
SPREAD = """
    from harness import sdk

    def score(model):
        lines = [line for line in model.path.read_text().splitlines() if line[12:16] == " CA "]
        radii = [(float(line[30:38]) ** 2 + float(line[38:46]) ** 2) ** 0.5 for line in lines]
        return -sum(abs(radius - 2.28) for radius in radii)

    sdk.run(score)
"""


def helix(sequence, noise=0.0, seed=0, first=1, bfactor=lambda position: 70 + position):
    random = np.random.default_rng(seed)
    lines = ["REMARK   1 MADE BY SecretLab"]
    for index, letter in enumerate(sequence):
        shift = random.normal(0, noise, 3)
        residue = gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA)
        for atom, (radius, angle, height) in HELIX.items():
            turn = np.radians(100 * index + angle)
            x, y, z = np.array([radius * np.cos(turn), radius * np.sin(turn), 1.5 * index + height]) + shift
            lines.append(
                f"ATOM  {len(lines):5d}  {atom:<3s} {residue} B{index + first:4d}    "
                f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00{bfactor(index):6.2f}           {atom[0]}"
            )
    return "\n".join([*lines, "END", ""])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def stored_scores(cache):
    """Each record holds its job's time, so a target that is scored again gets other bytes."""
    return {path: path.read_bytes() for path in cache.glob("scores/*/*.zip")}


def leftovers(*folders):
    patterns = ("work/*", "slurm/*", "leases/*", "**/.partial-*", "**/.lock-*")
    return [path for folder in folders for pattern in patterns for path in folder.glob(pattern)]


class Benchmark:
    def __init__(self, folder, harness):
        self.folder, self.harness = folder, harness
        self.data, self.out = folder / "decoys", folder / "out"
        self.registry = {"datasets": [{"name": "tiny", "path": "decoys"}], "methods": []}
        for number, (target, sequence) in enumerate(SEQUENCES.items()):
            write(self.data / "fasta" / f"{target}.fasta", f">{target}\n{sequence}\n")
            write(self.data / "native_pdb" / f"{target}.pdb", helix(sequence))
            for seed, (model, noise) in enumerate(NOISE.items()):
                write(self.model(target, model), helix(sequence, noise, 10 * number + seed))

    def model(self, target, model):
        return self.data / "pdb" / target / f"{model}.pdb"

    def add(self, name, script=SPREAD, **settings):
        """Add a Python method, and return its entry."""
        write(self.folder / "methods" / name / "score.py", script)
        entry = {"name": name, "folder": f"methods/{name}", "command": ["python", "score.py"], **settings}
        self.registry["methods"].append(entry)
        return entry

    def add_shipped(self, *names):
        shipped = yaml.safe_load((REPOSITORY / "registry.yaml").read_text())["methods"]
        self.registry["methods"] += [entry for entry in shipped if entry["name"] in names]
        for folder in ("methods", "containers"):
            shutil.copytree(REPOSITORY / folder, self.folder / folder, dirs_exist_ok=True)

    def save(self):
        return write(self.folder / "registry.yaml", yaml.safe_dump(self.registry))

    def run(self, *options, runtime="local", status=0):
        options = ("--registry", self.save(), "--runtime", runtime, "--out", self.out, *options)
        return self.harness("run", *options, status=status)

    def start(self, *options, runtime="local"):
        """Start a run in a process group of its own, as a shell would."""
        options = ("--registry", self.save(), "--runtime", runtime, "--out", self.out, *options)
        command = [sys.executable, "-m", "harness", "run", *options]

        def heed_signals():  # a background job ignores the first, and one under nohup the second
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        return subprocess.Popen(command, process_group=0, preexec_fn=heed_signals)

    def figures(self):
        names = ("summary", "per_target", "scores", "labels")
        return {name: (self.out / f"{name}.csv").read_text() for name in names}

    def table(self, name):
        return pd.read_csv(self.out / f"{name}.csv")

    def statuses(self):
        return self.table("jobs").groupby("method").status.agg(set).to_dict()

    def redone(self):
        jobs = self.table("jobs")
        return set(jobs[~jobs.cached][["method", "target"]].itertuples(index=False, name=None))

    def log(self, method, target="TargetAlpha"):
        (path,) = self.table("jobs").query("method == @method and target == @target").log
        return (self.out / path).read_text()

    def all_output(self):
        return "".join(path.read_text(errors="replace") for path in self.out.rglob("*") if path.is_file())
