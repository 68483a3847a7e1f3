import csv
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.errors import HarnessError
from harness.evaluate import evaluate
from harness.report import write_report
from harness.results import check_output_folder, load, save
from harness.results.folder import TABLES
from tests.evaluate.synthetic import full_run, label_table, method, run_of, with_dataset

NAMES = [
    "NA",
    "007",
    "7",
    "1e10",
    "=cmd|' /C calc'!A0",
    "-1",
    "@x",
    "'q",
    " =1",
    'a,"b"\nc',
    "é名",
    "a",
    "A",
    "\r",
]


def small_run():
    labels = label_table([[0.9, 0.6, 0.3]])
    return run_of(labels, [method("x", labels, [3, 2, 1])])


def test_everything_comes_back(tmp_path):
    run = replace(
        full_run(), provenance={"harness": "1"}, notes=("n",), protocol="sato-2019", labels=("rmsd",)
    )
    first, *others = run.datasets[0].methods
    first = replace(
        first, scores=first.scores.assign(rmsd=1.5), trained_on=("a",), deviations=("It drifts.",)
    )
    run = with_dataset(run, methods=(first, *others), homologues={"a": frozenset({"T01"})}, citation="c")
    save(run, tmp_path)
    save(load(tmp_path), tmp_path)
    back = load(tmp_path)

    assert replace(back, datasets=(), jobs=None) == replace(run, datasets=(), jobs=None)
    pd.testing.assert_frame_equal(back.jobs, run.jobs)
    tables = dict.fromkeys(("labels", "methods", "templates", "targets", "residues"))
    assert replace(back.datasets[0], **tables) == replace(run.datasets[0], **tables)
    for ours, theirs in zip(run.datasets[0].methods, back.datasets[0].methods, strict=True):
        assert replace(theirs, scores=None, local=None) == replace(ours, scores=None, local=None)
    before, after = (evaluate(each, labels=["gdt_ts", "rmsd"]) for each in (run, back))
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(before, name), getattr(after, name), check_exact=True)


def test_awkward_names_and_floats_come_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    labels = pd.DataFrame({"target": NAMES[::-1], "model": NAMES, "gdt_ts": rng.random(len(NAMES))})
    scores = rng.normal(size=len(NAMES)) * 10.0 ** rng.integers(-300, 300, len(NAMES))
    save(run_of(labels, [method(name, labels, scores) for name in NAMES], name="NA"), tmp_path)
    dataset = load(tmp_path).datasets[0]
    pd.testing.assert_frame_equal(dataset.labels, labels, check_exact=True)
    assert [each.name for each in dataset.methods] == NAMES
    assert all(each.scores["score"].tolist() == scores.tolist() for each in dataset.methods)

    with (tmp_path / "scores.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["dataset", "method", "source", "target", "model", "score"]
    assert {"NA", "007", "'=cmd|' /C calc'!A0"} <= {row[4] for row in rows}
    assert not [cell for row in rows for cell in row[:5] if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_users_files_are_neither_replaced_nor_removed(tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    for attempt in (lambda: check_output_folder(tmp_path), lambda: save(small_run(), tmp_path)):
        with pytest.raises(HarnessError, match=r"would replace scores\.csv"):
            attempt()
    assert [path.name for path in tmp_path.iterdir()] == ["scores.csv"]

    mine = [tmp_path / "figures" / "mine.svg", tmp_path / "logs" / "mine.log", tmp_path / "notes.txt"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    (tmp_path / "scores.csv").unlink()
    for run in (full_run(), small_run()):
        check_output_folder(tmp_path)
        save(run, tmp_path)
        write_report(evaluate(run), tmp_path)
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_nothing_of_an_earlier_run_stays(tmp_path):
    run = full_run()
    save(run, tmp_path, {"logs/broken/T00.log": "Boom"})
    write_report(evaluate(run, labels=["rmsd"]), tmp_path)
    write_report(evaluate(run), tmp_path)
    assert not list(tmp_path.glob("figures/*rmsd*"))
    assert (tmp_path / "logs/broken/T00.log").read_text() == "Boom"
    save(small_run(), tmp_path)
    left = {path.name for path in tmp_path.iterdir()}
    assert left == {"harness-files.json", "jobs.csv", "labels.csv", "run.json", "scores.csv"}


def test_the_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/harness-files.json").write_text(json.dumps({"files": ["../thesis.tex"]}))
    save(small_run(), tmp_path / "out")
    assert (tmp_path / "thesis.tex").exists()


def test_a_file_is_no_output_folder(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(HarnessError, match="out: not a folder"):
        check_output_folder(tmp_path / "out" / "inner")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("run.json", '"format_version": 1', '"format_version": 2', "format 2 is newer"),
        ("run.json", '"datasets"', '"sets"', "no 'datasets'"),
        ("run.json", "{", "", "run.json: not as"),
        ("scores.csv", "set,x,run,T00,m002,1.0\n", "", "2 rows of set x run, not 3"),
        ("scores.csv", ",", ";", "no column 'dataset'"),
        ("scores.csv", "3.0", "three", "scores.csv: not as"),
        ("scores.csv", "3.0", "3.5", "scores.csv: .*checksum"),
        ("labels.csv", "0.", "0.0", "labels.csv: .*checksum"),
        ("labels.csv", "gdt_ts", "gdt", "no column 'gdt_ts'"),
    ],
)
def test_damaged_results_are_refused(tmp_path, name, old, new, message):
    save(small_run(), tmp_path)
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    with pytest.raises(HarnessError, match=message):
        load(tmp_path)


def test_other_line_ends_are_no_damage(tmp_path):
    save(small_run(), tmp_path)
    before = evaluate(load(tmp_path)).summary
    for path in tmp_path.glob("*.csv"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert evaluate(load(tmp_path)).summary.equals(before)


def test_version_1_stays_readable(tmp_path):
    scores = {"rows": 3, "columns": ["target", "model", "score"]}
    entry = {
        "name": "x",
        "source": "run",
        "better": "lower",
        "scores": scores,
        "estimates": None,
        "local": {},
    }
    dataset = {"name": "d", "label_programs": {}, "templates": None, "targets": None, "methods": [entry]}
    dataset |= {
        "labels": {"rows": 3, "columns": ["target", "model", "gdt_ts"]},
        "residues": {},
        "homologues": {},
    }
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 1, "results": {"datasets": [dataset]}}))
    (tmp_path / "labels.csv").write_text("dataset,target,model,gdt_ts\nd,T,a,0.9\nd,T,b,0.5\nd,T,c,0.1\n")
    (tmp_path / "scores.csv").write_text(
        "dataset,method,source,target,model,score\nd,x,run,T,a,2\nd,x,run,T,b,1\nd,x,run,T,c,3\n"
    )
    (tmp_path / "jobs.csv").write_text(
        "dataset,method,target,status,seconds,cached,log,peak_memory_mb,message\n"
    )
    assert evaluate(load(tmp_path)).summary["value"][0] == pytest.approx(40)
