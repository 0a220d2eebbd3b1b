"""What the programs that write tables of results say about their columns and their rows."""

import ast
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from bench.data.reading.cells import tidy
from bench.data.reading.columns import numbers_in
from bench.data.reading.options import folded
from bench.data.reading.sheet import Sheet

# param_ is scikit-learn's, params_ Optuna's, params. MLflow's and config/ Ray Tune's.
_PARAMETER = re.compile(r"(param(eter)?s?|hp|hparams?|hyperparam(eter)?s?|config)[_./:]", re.I)
_RESULT = re.compile(r"(metrics?|summary|results?|values|objectives?|user_attrs|system_attrs|tags)[_./:]", re.I)
# These count a model's weights or name its configuration, whatever their prefix suggests.
_NO_MARK = re.compile(r"param(eter)?s?_(count|total|num|millions|m|mb)|config_(id|name|file|path|hash|index)", re.I)
SEARCHED = ("param_", "params_")  # scikit-learn and Optuna list only what they searched
_FINISHED = {"complete", "completed", "finished", "terminated", "ok", "success", "succeeded", "successful", "done"}
_UNFINISHED = re.compile(
    r"fail(ed|ure)?|error(ed)?|crash(ed)?|killed|abort(ed)?|cancell?ed|time(d )?out|memout|oom|diverged|abandoned|stale"
    r"|pruned|(early )?stopped|preempt(ed|ing)|running|waiting|pending|paused|scheduled|queued|staged|candidate"
)


@dataclass(frozen=True)
class Export:
    """A table whose columns carry no marks, but whose writer is known by the columns that it adds."""

    signature: frozenset[str]
    bookkeeping: str  # a pattern of folded names
    results: Literal["before", "after", "anywhere"]  # where its other results stand, seen from the score


_EXPORTS = (
    # Ax's Experiment.to_df
    Export(
        frozenset({"trial index", "arm name"}),
        r"trial (index|status|properties .*)|arm name|(status )?reason|generation (node|method)|is feasible",
        "before",
    ),
    # MLflow's web page
    Export(frozenset({"run id", "source type"}), r"start time|duration|run id|name|source \w+|user|status", "after"),
    # Weights & Biases' web page, where users arrange the columns
    Export(
        frozenset({"name", "created", "runtime"}),
        r"name|id|agent|state|notes|user|tags|created|updated|end time|runtime|sweep|group|job type|hostname|commit"
        r"|description|github|gpu (count|type)|step|timestamp|wandb.*",
        "anywhere",
    ),
)


def export_of(names: list[str]) -> Export | None:
    return next((export for export in _EXPORTS if export.signature <= set(map(folded, names))), None)


def marked_parameters(names: list[str], score: str) -> list[str]:
    marked = [name for name in names if name != score and _PARAMETER.match(name) and not _NO_MARK.fullmatch(name)]
    # One name such as config_type among plain ones is a name, and no convention.
    is_chance = len(marked) == 1 and is_informal(marked[0]) and not _RESULT.match(score)
    return [] if is_chance else marked


def is_informal(name: str) -> bool:
    """Whether its prefix is one that people type, and so may have left off another parameter."""
    return bool(re.match(r"[A-Za-z]+_", name)) and not name.startswith(SEARCHED)


def marked_results(names: list[str], score: str) -> list[str]:
    """The columns with the score's own prefix, such as metric_."""
    mark = _RESULT.match(score)
    return [name for name in names if mark and name.startswith(mark[0])]


def unmarked(name: str) -> str:
    mark = _PARAMETER.match(name) or _RESULT.match(name)
    return name[mark.end() :] if mark else name


def with_flat_names(table: Any) -> Any:
    """Optuna's ("params", "depth") as params_depth."""
    if not isinstance(getattr(table, "columns", None), pd.MultiIndex):
        return table
    return table.set_axis(["_".join(str(part) for part in name if part != "") for name in table.columns], axis=1)


def unfold(sheet: Sheet) -> None:
    """Gives each entry of the dicts in `config` and `summary`, as Weights & Biases exports them, its own column."""
    if not {"config", "summary"} <= set(sheet.frame):
        return
    for name in ("config", "summary"):
        entries = pd.DataFrame([_entries(cell) for cell in sheet.frame[name]], index=sheet.frame.index, dtype=object)
        if entries.shape[1]:
            sheet.frame = sheet.frame.drop(columns=name).join(entries.add_prefix(f"{name}."))


def settings_as_searched(sheet: Sheet, name: str) -> pd.Series | None:
    """scikit-learn turns 1 into 1.0 in a param_ column, but not in the dicts of `params`."""
    if "params" not in sheet.frame or not name.startswith("param_"):
        return None
    cells = sheet.frame["params"].map(lambda cell: _entries(cell).get(name.removeprefix("param_"))).rename(name)
    return cells if cells.notna().any() else None


def _entries(cell: Any) -> dict[str, str | None]:
    """The values of a printed dict, as text. It is parsed and never run."""
    try:
        return _flattened(ast.parse(str(cell).strip(), mode="eval").body, "")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}


def _flattened(node: ast.expr, prefix: str) -> dict[str, str | None]:
    entries: dict[str, str | None] = {}
    for key, value in zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ():
        name = prefix + tidy(ast.unparse(key)) if key else prefix
        if isinstance(value, ast.Dict):
            entries |= _flattened(value, f"{name}.")
        else:
            entries[name] = re.sub(r"^np\.\w+\((.*)\)$", r"\1", ast.unparse(value))
    return entries


def state_columns(sheet: Sheet, parameters: list[str]) -> dict[str, Any]:
    """For each column that says how a trial ended, the rows that did not finish."""
    found = {}
    for name in sheet.frame:
        words = re.split(r"[ ./:]", folded(name))
        if name in parameters or not _may_be_a_state(words):
            continue
        codes, cells = pd.factorize(sheet.frame[name])
        states = list(map(_state, cells))
        if words[-1] in ("state", "status", "outcome"):
            if _FINISHED & set(states):
                found[name] = np.array([*(state not in _FINISHED for state in states), True])[codes]
            elif any(bad := [bool(_UNFINISHED.fullmatch(state)) for state in states]):
                found[name] = np.array([*bad, False])[codes]
        elif states and set(states) <= {"true", "false", "1", "0", "1.0", "0.0", "yes", "no"}:
            holds = np.array([*(state in ("true", "1", "1.0", "yes") for state in states), False])[codes]
            found[name] = ~holds if words[-1] in _FINISHED else holds
    return found


def _state(cell: Any) -> str:
    """Optuna's TrialState.COMPLETE as complete."""
    return folded(re.sub(r"^[A-Za-z]+\.(?=\w)|[.!]$", "", unicodedata.normalize("NFKC", tidy(cell))))


def _may_be_a_state(words: list[str]) -> bool:
    flag = " ".join(words).removeprefix("is ")
    return words[-1] in ("state", "status", "outcome") or flag in _FINISHED | {"failed", "crashed", "pruned"}


def unfinished(sheet: Sheet, parameters: list[str]) -> dict[str, Any]:
    """The rows whose score does not compare with a finished trial's, by the reason."""
    states = state_columns(sheet, parameters)
    names = set(sheet.frame) - set(parameters)
    reasons = {}
    if {"training_iteration", "done"} <= names or {"training_iteration", "trial_id"} <= names:
        short = _short_of_their_epochs(sheet, parameters)
        reasons["their training_iteration shows that they were stopped early"] = short
        # Ray Tune logs a function's last result before it knows that it is the last, so no full trial may be `done`.
        if "done" in states and states["done"][~short].all():
            del states["done"]
    if {"iter", "n_resources"} <= names:  # scikit-learn's successive halving
        resources = numbers_in(sheet, "n_resources")
        reasons["they had fewer n_resources than the last round"] = resources < np.nanmax(resources)
    reasons |= {f"their {name} says that they did not finish": rows for name, rows in states.items()}
    return {reason: rows for reason, rows in reasons.items() if rows.any()}


def _short_of_their_epochs(sheet: Sheet, parameters: list[str]) -> Any:
    """Where a parameter sets the number of iterations, each trial is held to its own. Otherwise, to the longest."""
    done = numbers_in(sheet, "training_iteration")
    for name in parameters:
        planned = pd.to_numeric(sheet.frame[name], errors="coerce").to_numpy(np.float64, na_value=np.nan)
        if not (done > planned).any() and len(np.unique(done[done == planned])) > 1:
            return done < planned
    return done < np.nanmax(done, initial=0)
