"""Tells a table's results from its parameters where nothing marks them. A model that saw one would see the answer."""

import re

import numpy as np
import pandas as pd

from bench.data.reading.columns import Column
from bench.data.reading.options import folded
from bench.data.reading.sheet import Sheet
from bench.tasks.tables.inferred_space import MOST_GRID_VALUES
from surrogates.contract import Array

_NO_PARAMETER = re.compile(
    r"((mean|std|rank|split\d+) .*(score|time)|((train|test|val|valid|validation|cv) )?(score|loss|error|accuracy|auc)"
    r"|seed|number|duration|seconds|runtime|elapsed)"
)
_RESULT_WORD = re.compile(
    r"loss(es)?|err(or)?s?|acc|accuracy|scores?|(roc|pr)?auc|auroc|auprc|f1|r2|r?msl?e|mae|s?mape|mase|nll|logloss"
    r"|crps|wql|recall|mcc|brier|ndcg|mrr|m?iou|dice|bleu|rouge\w*|wer|cer|fid|psnr|ssim|perplexity|ppl|reward|regret"
    r"|fitness|objective|metrics?|results?|latency|throughput|flops|runtime|walltime|duration|elapsed|seconds|secs?"
    r"|memory|mem|ram|best|final|stddev|sem|top[15]|val|valid|validation|test|train|eval|oob|status"
)
# Beside one of those, these make the name of a setting: loss_weight, train_batch_size, max_runtime.
_SETTING_WORD = re.compile(
    r"weights?|scale|lr|learning|batch|bs|max|min|limit|budget|threshold|type|fn|function|ratio|fraction|frac|split|size"
    r"|decay|steps|epochs|every|interval|freq|coeff?|factor|alpha|beta|gamma|lambda|smoothing|dropout|margin|tol"
)
_RESULT_NAME = re.compile(r"(\w+ )+time( \w+)?|time \w+|(n|num|total|trainable) param\w*|param\w*( \w+)?|model size.*")
# These name a setting where the values lie on a grid.
_EITHER_WORD = re.compile(r"precision|cost|std|mean|avg|var|variance|rank|value|kappa|energy|return")
_SAMPLE = 2000


def is_no_parameter(sheet: Sheet, name: str) -> bool:
    """Whether the name leaves no doubt."""
    is_number = pd.api.types.is_numeric_dtype(sheet.frame[name])
    return bool(_NO_PARAMETER.fullmatch(folded(name))) if is_number else folded(name) in ("state", "status", "params")


def likely_measurements(columns: list[Column], scores: Array, after_score: set[str]) -> list[str]:
    """The columns that look like results, by their names or by their values."""
    rows = np.flatnonzero(~np.isnan(scores))
    rows = rows[:: max(1, len(rows) // _SAMPLE)]
    sample = pd.DataFrame({column.name: column.numbers()[rows] for column in columns})
    sizes = sample.nunique()
    grid = [c.name for c in columns if c.is_categorical or sizes[c.name] <= min(MOST_GRID_VALUES, len(rows) / 2)]
    # Where a full grid already tells the rows apart, anything else that varies is its outcome.
    is_full = len(grid) > 1 and len(sample[grid].drop_duplicates()) >= 0.9 * sizes[grid].astype(float).prod()
    is_full = is_full and not sample[grid].duplicated().any()
    varying = sample.loc[:, (sizes > 2) & (len(rows) >= 10) & (len(columns) > 1)]
    ranks = pd.Series(scores[rows]).rank()
    with np.errstate(invalid="ignore"):  # a constant score agrees with nothing
        agreement = {name: abs(varying[name].rank().corr(ranks)) for name in varying}
    failed = np.isnan(scores)

    def by_values(column: Column) -> bool:
        follows_score = agreement.get(column.name, 0) > (0.6 if column.name in after_score else 0.97)
        blank_with_score = failed.any() and (np.isnan(column.values) == failed).all()
        return bool(is_full or follows_score or blank_with_score)

    def is_suspect(column: Column) -> bool:
        if sizes[column.name] == 0 and np.isnan(column.numbers()[~failed]).all():  # such as an error's message
            return True
        on_grid = column.name in grid
        return not column.is_categorical and (_by_name(column.name, on_grid) or (not on_grid and by_values(column)))

    return [column.name for column in columns if is_suspect(column)]


def _by_name(name: str, on_grid: bool) -> bool:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    if _RESULT_NAME.fullmatch(" ".join(words)) and not on_grid:
        return True
    if any(map(_SETTING_WORD.fullmatch, words)) and (on_grid or not {"max", "min"} & set(words)):
        return False
    return any(map(_RESULT_WORD.fullmatch, words)) or (not on_grid and any(map(_EITHER_WORD.fullmatch, words)))
