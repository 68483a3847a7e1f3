"""The store of scores: one record a task, written atomically. A failed task is never stored."""

from pathlib import Path

from harness.jobs.output import Output
from harness.jobs.task import Outcome, Task
from harness.paths import cache_folder
from harness.records import Record, read_record, write_record


def _path(task: Task) -> Path:
    return cache_folder() / "scores" / task.key[:2] / f"{task.key}.zip"


def save(task: Task, output: Output, *, log: str, seconds: float, peak_memory: int | None) -> Outcome:
    tables = {"scores": output.scores}
    if output.local is not None and len(output.local):
        tables["local"] = output.local
    earlier, limits = read_record(_path(task)), _limits(task)
    repeated = earlier and (earlier.facts["errors"].keys(), earlier.facts["limits"]) == (
        output.errors.keys(),
        limits,
    )
    facts = {
        "errors": output.errors,
        "errors_repeated": bool(repeated),
        "limits": limits,
        "cpus": task.ready.cpus,
        "log": log,
        "seconds": seconds,
        "peak_memory": peak_memory,
    }
    return _outcome(task, write_record(_path(task), facts, tables), cached=False)


def look_up(task: Task) -> Outcome | None:
    """A model's error may have been the machine's fault. It stands once two runs with equal limits agree."""
    record = read_record(_path(task))
    if record and record.facts["errors"]:
        record = (
            record if record.facts["errors_repeated"] and record.facts["limits"] == _limits(task) else None
        )
    return _outcome(task, record, cached=True) if record else None


def just_saved(task: Task) -> Outcome | None:
    """What ``save`` returned in another process."""
    record = read_record(_path(task))
    return _outcome(task, record, cached=False) if record else None


def _limits(task: Task) -> list[int]:
    return [int(task.ready.method.memory), int(task.ready.method.shm)]


def _outcome(task: Task, record: Record, *, cached: bool) -> Outcome:
    facts, models = record.facts, len(task.input.pool.models)
    missing = models - record.rows("scores")
    message = f"{missing} of {models} models have no score." if missing else ""
    if (cpus := facts.get("cpus", task.ready.method.cpus)) < task.ready.method.cpus:
        message = f"{message} Timed on {cpus} of its {task.ready.method.cpus} cores.".strip()
    return Outcome("ok", message, facts["log"], facts["seconds"], facts["peak_memory"], record, cached)
