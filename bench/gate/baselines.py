"""A baseline: what the gate needs of a study, as text that can be committed. Reading one runs no code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from bench.analysis.convergence import trials_at
from bench.analysis.findings import Findings
from bench.store.reading import Records
from surrogates.errors import InputError

FORMAT = 2  # format 1 rounded stages to five decimals, and gave every surrogate all tasks and seeds
DIGITS = 6  # significant ones, in a stage
KIND = "surrobench baseline"
MOST_BYTES = 200 * 2**20
SHARES = (0.25, 0.5, 0.75, 1.0)
STAGES = [f"at_{round(100 * share)}" for share in SHARES]
COLUMNS = ["surrogate", "task", "seed", *STAGES, "failed_trials", "crashed", "suggest_ms", "yardstick_ms"]


class BaselineTask(BaseModel):
    name: str
    identity: str
    anchors: tuple[FiniteFloat, FiniteFloat]  # the losses at which regret is 0 and 1
    misread_before: list[str] | None = None  # see Task.misread_before; None if release 0.1 read the task

    @property
    def span(self) -> float:
        return self.anchors[1] - self.anchors[0] or 1.0


class BaselineSurrogate(BaseModel):
    name: str
    reference: str
    settings: dict[str, Any]
    options: dict[str, Any]
    seeds: list[int] | None = None  # None for all of the header's
    runs: int | None = None  # that its study held; None for one on each task and seed


class Header(BaseModel):
    kind: Literal["surrobench baseline"]
    format: int
    trials: int = Field(ge=1)
    seeds: list[int]
    job: str  # empty if the runs come from more than one
    started: list[str]  # when the first and the last command that made these runs began
    versions: dict[str, str]
    tasks: list[BaselineTask]
    surrogates: list[BaselineSurrogate]


_Stage = FiniteFloat | None
_Run = tuple[str, str, int, _Stage, _Stage, _Stage, _Stage, int, bool, FiniteFloat, FiniteFloat | None]


class _File(Header):
    columns: list[str]
    runs: list[_Run] = Field(min_length=1)


@dataclass(frozen=True, eq=False)
class Baseline:
    header: Header
    runs: pd.DataFrame  # COLUMNS; a stage is the best loss as (loss − floor) / span, unclipped, NaN without one

    @property
    def missing_runs(self) -> int:
        header = self.header
        expected = (s.runs or len(header.tasks) * len(s.seeds or header.seeds) for s in header.surrogates)
        return sum(expected) - len(self.runs)

    def as_text(self) -> str:
        """JSON with one line for each task, surrogate and run."""
        runs = self.runs.astype(object).where(self.runs.notna(), None).to_numpy().tolist()
        lines = []
        for key, value in (self.header.model_dump(exclude_defaults=True) | {"columns": COLUMNS, "runs": runs}).items():
            listed = key in ("tasks", "surrogates", "runs")
            text = "[\n" + ",\n".join(map(_compact, value)) + "\n]" if listed else _compact(value)
            lines.append(f'"{key}": {text}')
        return "{\n" + ",\n".join(lines) + "\n}\n"


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def baseline_of(findings: Findings) -> Baseline:
    records, curves, environments = findings.records, findings.curves, findings.records.environments
    anchors = dict(zip(curves.tasks, curves.anchors.tolist(), strict=True))
    jobs, started = {e["job"] for e in environments}, sorted(e["started"] for e in environments)
    header = Header(
        kind="surrobench baseline",
        format=FORMAT,
        trials=records.budget,
        seeds=records.command["seeds"],
        job=jobs.pop() if len(jobs) == 1 else "",
        started=started[:1] + started[-1:],
        versions=environments[-1]["versions"] if environments else {},
        tasks=[BaselineTask(**task | {"anchors": anchors.get(name, (0, 0))}) for name, task in records.tasks.items()],
        surrogates=[_surrogate(about, records) for about in records.surrogates.values()],
    )
    present = curves.present.T
    runs = records.runs.loc[curves.run_ids.T[present]]
    tasks = {task.name: task for task in header.tasks}
    scales = np.array([(tasks[name].anchors[0], tasks[name].span) for name in runs["task"]]).reshape(-1, 2)
    columns = [trials_at(share, curves.best.shape[2]) - 1 for share in SHARES]
    best = curves.best[:, :, columns].swapaxes(0, 1)[present]
    frame = runs[["surrogate", "task", "seed"]].reset_index(drop=True)
    stages = np.clip((best - scales[:, :1]) / scales[:, 1:], -1e9, 1e9)
    frame[STAGES] = np.char.mod(f"%.{DIGITS}g", stages).astype(np.float64)
    frame["failed_trials"] = runs["failed_trials"].to_numpy()
    frame["crashed"] = (runs["status"] == "failed").to_numpy()
    frame["suggest_ms"] = (1e3 * runs["suggest_seconds"] / runs["trials"].clip(lower=1)).to_numpy().round(3)
    frame["yardstick_ms"] = (1e3 * runs["yardstick_seconds"].to_numpy(np.float64, na_value=np.nan)).round(3)
    return Baseline(header, frame)


def _surrogate(about: dict[str, Any], records: Records) -> BaselineSurrogate:
    """Its seeds and its count of runs are stated only where the grid is uneven."""
    ran = records.runs.loc[records.runs["surrogate"] == about["name"], "seed"]
    every_seed, own = records.command["seeds"], set(ran)
    seeds = [seed for seed in every_seed if seed in own]
    uneven = {
        "seeds": None if seeds == every_seed else seeds,
        "runs": None if len(ran) == len(seeds) * len(records.tasks) else len(ran),
    }
    return BaselineSurrogate.model_validate(about | uneven)


def read_baseline(path: Path) -> Baseline:
    advice = "Write one with `surrobench baseline DIR --out FILE`, and look for a merge conflict in this one."
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} holds over {MOST_BYTES // 2**20} MB, which is the limit for a baseline.")
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("kind") == KIND and content.get("format", 0) > FORMAT:
            raise InputError(f"{path} has the newer format {content['format']}. Upgrade surrobench to read it.")
        parsed = _File.model_validate(content)
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{path} is no baseline: {'.'.join(map(str, first['loc']))}: {first['msg']}. {advice}"
        ) from None
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"Cannot read the baseline {path}: {getattr(error, 'strerror', error)}. {advice}") from None
    runs = pd.DataFrame(parsed.runs, columns=COLUMNS).astype(dict.fromkeys([*STAGES, "yardstick_ms"], np.float64))
    grid = {
        "task": [t.name for t in parsed.tasks],
        "surrogate": [s.name for s in parsed.surrogates],
        "seed": parsed.seeds,
    }
    if runs.duplicated(list(grid)).any() or not runs[list(grid)].isin(grid).all(axis=None):
        raise InputError(f"{path} repeats a run, or has one outside its own grid. {advice}")
    return Baseline(Header(**{key: getattr(parsed, key) for key in Header.model_fields}), runs)
