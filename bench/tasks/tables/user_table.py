"""A user's table of evaluated configurations: which columns are what, and each configuration's score."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from ConfigSpace import ConfigurationSpace

from bench.data.reading.cells import mostly_numeric
from bench.data.reading.columns import FREE_TEXT, ID, Column, judged, numbers_in, require_finite
from bench.data.reading.options import find_column, folded
from bench.data.reading.sheet import Sheet
from bench.search.space import Space
from bench.tasks.tables import exports, states
from bench.tasks.tables.inferred_space import MOST_GRID_VALUES, describe_space, infer_space
from bench.tasks.tables.measurements import after_the_score, is_no_parameter, is_usual_parameter, likely_measurements
from bench.tasks.tables.settings import cells_for, checked_setting, holds_releases, setting
from bench.tasks.tables.table import Table, legal_cells
from surrogates.contract import Array
from surrogates.errors import InputError

MOST_TABLE_ROWS = 2_000_000
_COST_NAMES = ["seconds", "evaluate seconds", "mean fit time", "duration", "runtime", "elapsed", "time"]
_COST_NAMES += ["time total s", "elapsed time"]
_SECONDS_IN = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}  # as MLflow's page writes a duration


def read_table(
    sheet: Sheet,
    score: str,
    parameters: Sequence[str] = (),
    cost: str | None = None,
    space: ConfigurationSpace | None = None,
    categorical: Sequence[str] = (),
) -> Table:
    """Adds what it understood to the sheet's notes."""
    if len(sheet.frame) > MOST_TABLE_ROWS:
        raise InputError(
            f"{sheet.name} has {len(sheet.frame):,} rows; the limit is {MOST_TABLE_ROWS:,}. Give a sample."
        )
    exports.unfold(sheet)
    exports.require_one_metric(sheet)
    names = list(sheet.frame.columns)
    score = _find(names, score, "score column")
    named = [_find(names, name, "parameter column") for name in parameters or list(space or ())]
    if score in named:
        raise InputError(f"{score} is the score, so it cannot be a parameter too.")
    cost = _find(names, cost, "cost column") if cost else None
    chosen = named or exports.marked_parameters([name for name in names if name != cost], score)
    cost = cost or _usual_cost([name for name in names if name not in (score, *chosen)])
    scores = _scores(sheet, score, chosen)
    costs = _seconds(sheet, cost) if cost else np.zeros(len(scores))
    if space is None:
        others = [name for name in names if name != cost]
        coded = {_find(names, name, "column") for name in categorical}
        space, columns = infer_space(_parameter_columns(sheet, others, score, scores, named, chosen, coded))
        arrays = Space(space)
    else:
        arrays, columns = Space(space), {}
    try:
        columns = columns or {p.name: cells_for(p, sheet, _find(names, p.name, "column")) for p in arrays.parameters}
        table = _merged(Table(arrays, legal_cells(arrays, columns), scores, costs), sheet)
    except InputError as error:
        raise InputError(f"A row of {sheet.name} does not fit the space. {error}") from error
    sheet.notes.append(f"{len(table.scores):,} configurations. Score: {score}. Cost: {cost or 'none (see --cost)'}.")
    sheet.notes += describe_space(space)
    return table


def _find(names: list[str], wanted: str, role: str) -> str:
    """A column may also be named without its prefix: rmse for metrics.rmse."""
    marked = [name for name in names if folded(exports.unmarked(name)) == folded(wanted)]
    return marked[0] if len(marked) == 1 else find_column(names, wanted, role)


def _usual_cost(names: list[str]) -> str | None:
    return next((name for usual in _COST_NAMES for name in names if folded(exports.unmarked(name)) == usual), None)


def _scores(sheet: Sheet, score: str, parameters: list[str]) -> Array:
    """NaN for a row that failed or did not finish. Drops from the sheet the rows that are no trial."""
    cells = sheet.frame[score]
    for reason, rows in states.unfinished(sheet, parameters, score).items():
        if (scored := rows & cells.notna()).any():
            sheet.notes.append(f"The scores of {scored.sum():,} rows were dropped, because {reason}.")
            if "state" not in sheet.frame or not sheet.frame["state"][scored].isin(["PRUNED", "FAIL"]).all():
                sheet.misread.append(f"It used the scores of {scored.sum():,} rows, although {reason}.")
        cells = cells.astype(object).mask(rows).infer_objects()
    scores = numbers_in(replace(sheet, frame=cells.to_frame()), score)
    scores = np.where(np.isfinite(scores), scores, np.nan)
    if np.isnan(scores).all():
        raise InputError(f"The column {score} holds no finite number of a finished trial. Check --score.")
    empty = np.isnan(scores) & bool(parameters)
    empty[empty] = sheet.frame.loc[empty, parameters].isna().all(axis=1)
    if empty.any():  # such as a trial that is still queued, or the parent of MLflow's nested runs
        sheet.notes.append(f"Left out {empty.sum():,} rows that have neither a score nor a parameter.")
        sheet.misread.append("It took rows with neither a score nor a parameter for configurations.")
        sheet.frame = sheet.frame[~empty]
    return scores[~empty]


def _seconds(sheet: Sheet, name: str) -> Array:
    cells = sheet.frame[name]
    if pd.api.types.is_numeric_dtype(cells):
        return numbers_in(sheet, name)
    if cells.astype(str).str.contains(r"\d:\d\d:\d\d").any():
        return pd.to_timedelta(cells, errors="coerce").dt.total_seconds().to_numpy()
    spans = cells.astype(str).str.extract(rf"^\s*(\d+\.?\d*) ?({'|'.join(_SECONDS_IN)})\s*$")
    bare = numbers_in(replace(sheet, frame=cells.mask(spans[0].notna()).to_frame()), name)
    return np.where(spans[0].notna(), spans[0].astype(float) * spans[1].map(_SECONDS_IN).astype(float), bare)


def _parameter_columns(
    sheet: Sheet, names: list[str], score: str, scores: Array, named: list[str], chosen: list[str], coded: set[str]
) -> list[Column]:
    """`chosen` are those that the user `named`, or else those that a prefix marks. `coded` hold categories."""
    if "run_id" in names:  # MLflow stores every parameter as text
        sheet = sheet.untyped(*(name for name in names if name.startswith("params.")))
    aside = {} if chosen else _set_aside(sheet, names, score)
    columns = [
        Column(name, None, aside[name])
        if name in aside
        else setting(sheet, name, name in coded)
        if named or name in coded or (chosen and name.startswith(exports.SEARCHED))
        else _judged(sheet, name, marked=bool(chosen))
        for name in chosen or names
        if name != score
    ]
    left_out = [f"{column.name} ({column.useless})" for column in columns if column.useless]
    others = [name for name in names if name not in (score, *chosen)]
    if chosen and others:
        if not named:
            left_out.append(f"{', '.join(others[:12])}{', ...' * (len(others) > 12)} (not marked as parameters)")
        if not any(name.startswith(exports.SEARCHED) for name in chosen):
            _note_former_parameters(sheet, others)
    if left_out:
        sheet.notes.append(f"Left out: {', '.join(left_out)}. --parameter names the parameters instead.")
    columns = [column for column in columns if not column.useless and not pd.isna(column.values).all()]
    if not columns:
        raise InputError(
            f"{sheet.name} has no parameter columns beside {', '.join(left_out) or 'its score'}. Name them with "
            "--parameter."
        )
    if not chosen:
        _require_no_measurement(sheet, columns, score, scores)
    elif not named and all(map(exports.is_informal, chosen)):
        _require_no_unmarked_setting(sheet, chosen, others, score)
    for column in columns:
        require_finite(column, sheet.frame.index)
    return [checked_setting(sheet, column, column.name in coded) for column in columns]


def _judged(sheet: Sheet, name: str, marked: bool) -> Column:
    """A marked parameter that counts 1, 2, 3 is no ID, but one that never changes is still of no use."""
    if holds_releases(sheet, name) and sheet.frame[name].nunique() > 1:
        sheet.misread.append(f"It took the versions in {name} for dates.")
        return setting(sheet, name, categorical=True)
    column = judged(sheet, name)
    if column.useless in (ID, FREE_TEXT) and _holds_fractions(sheet, name):  # as text, which would leave it out
        return judged(sheet.untyped(name), name)
    counts = marked and column.useless == ID and column.values is not None and not column.is_categorical
    if counts:
        sheet.misread.append(f"It took the parameter {name} for an ID.")
    return replace(column, useless="") if counts else column


def _holds_fractions(sheet: Sheet, name: str) -> bool:
    cells = sheet.frame[name].dropna().iloc[:200]
    return mostly_numeric(cells, sheet.missing) and bool(cells.astype(str).str.contains(r"\d[.,]\d").any())


def _set_aside(sheet: Sheet, names: list[str], score: str) -> dict[str, str]:
    """The columns that are known to be no parameters, each with the reason."""
    results = exports.marked_results(names, score)
    aside = dict.fromkeys(states.state_columns(sheet, [score]), "a trial's state")
    if export := exports.export_of(list(sheet.frame)):
        aside |= {name: "bookkeeping" for name in names if re.fullmatch(export.bookkeeping, folded(name))}
        place = names.index(score)
        results += {"before": names[:place], "after": names[place:], "anywhere": []}[export.results]
    aside = dict.fromkeys(results, "a measurement") | aside
    _note_former_parameters(sheet, [name for name in aside if name != score])
    return {name: "a measurement" for name in names if is_no_parameter(sheet, name)} | aside


def _note_former_parameters(sheet: Sheet, names: list[str]) -> None:
    if taken := [name for name in names if not is_no_parameter(sheet, name) and sheet.frame[name].nunique() > 1]:
        sheet.misread.append(f"Without --parameter, it could take these columns for parameters: {', '.join(taken)}.")


def _require_no_measurement(sheet: Sheet, columns: list[Column], score: str, scores: Array) -> None:
    header, names = list(sheet.frame), [column.name for column in columns]
    suspects = likely_measurements(columns, scores, after_the_score(header, score, names))
    if export := exports.export_of(header):
        suspects = [name for name in names if name in suspects or re.fullmatch(export.doubtful, folded(name))]
    if not suspects:
        return
    doubt = f"{', '.join(suspects)} may be measured rather than set. A model that saw a result would see the answer"
    raise _ask_for_parameters(sheet, doubt, names, [name for name in names if name not in suspects])


def _require_no_unmarked_setting(sheet: Sheet, marked: list[str], others: list[str], score: str) -> None:
    """People leave a prefix off. Rows that differ only in such a parameter would get their mean."""
    aside = {*exports.marked_results(others, score), *states.state_columns(sheet, marked)}
    others = [name for name in others if name not in aside and not is_no_parameter(sheet, name)]
    usual = [name for name in others if is_usual_parameter(name) and sheet.frame[name].nunique() > 1]
    if usual and not exports.marked_results([score], score):
        doubt = f"{usual[0]} has no prefix, but is named like a parameter"
        raise _ask_for_parameters(sheet, doubt, [*marked, *usual], [*marked, *usual])
    if not others or not (repeats := sheet.frame.duplicated(marked).sum()):
        return
    for name in others:
        few = sheet.frame[name].nunique() <= min(MOST_GRID_VALUES, len(sheet.frame) / 2)
        if few and sheet.frame.duplicated([*marked, name]).sum() < repeats:
            doubt = f"{name} has no prefix, but tells apart rows that would otherwise be averaged"
            raise _ask_for_parameters(sheet, doubt, [*marked, name], [*marked, name])


def _ask_for_parameters(sheet: Sheet, doubt: str, candidates: list[str], likely: list[str]) -> InputError:
    flags = " ".join(f"--parameter {shlex.quote(name)}" for name in likely or ["NAME"])
    return InputError(
        f"It is unclear which columns of {sheet.name} are parameters: {doubt}. The candidates are "
        f"{', '.join(candidates)}. Name each parameter, as in: {flags}"
    )


def _merged(table: Table, sheet: Sheet) -> Table:
    if failed := int(np.isnan(table.scores).sum()):
        sheet.notes.append(f"{failed:,} rows have no score, and replay as failed trials.")
    cells = pd.DataFrame(table.cells)
    if not (repeats := cells.duplicated()).any():
        return table
    sheet.notes.append(f"{repeats.sum():,} rows repeat a configuration, which gets the mean of its scores.")
    groups = cells.groupby(list(cells), sort=False, dropna=False).ngroup()
    means = pd.DataFrame({"score": table.scores, "cost": table.costs}).groupby(groups, sort=False).mean()
    return Table(table.space, table.cells[~repeats], means["score"].to_numpy(), means["cost"].to_numpy())
