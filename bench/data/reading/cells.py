"""What a column of text holds: numbers as people write them, dates, or categories."""

import re
import unicodedata
import warnings
from collections import Counter
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bench.data.reading.options import MISSING
from surrogates.errors import InputError

# Among numbers these can only mean "missing". Among words they may be words.
_NO_NUMBER = {mark.casefold() for mark in MISSING} | {
    "",
    "-",
    "--",
    "–",
    "—",
    ".",
    "none",
    "n.a.",
    "#value!",
    "#div/0!",
}
_DECORATION = re.compile(r"^[$€£¥]\s*|(?<=^-)[$€£¥]|\s*[$€£¥]$|(?<=\d)[ '’](?=\d{3}(\D|$))")  # noqa: RUF001
_NUMBER = {
    ".": re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.I),
    ",": re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.I),
}
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d$|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}"
    r"|[a-z]{3,9}\.? \d\d?,? \d{4})([ T].*)?",
    re.I,
)


def tidy(cell: Any) -> str:
    """Without outer spaces or quotes, and with one spelling for each accented letter."""
    text = " ".join(unicodedata.normalize("NFC", str(cell)).replace("\u200b", "").replace("\ufeff", "").split())
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1].strip()
    return text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text  # as spreadsheets, and we, mark text


def number(text: str, decimal: str) -> float | None:
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", text).replace("−", "-"))
    if text[-1:] == "-":  # as ledgers write it
        text = "-" + text[:-1]
    if text[:1] == "(" and text[-1:] == ")":  # an accountant's minus
        text = "-" + _DECORATION.sub("", text[1:-1])
    bare = text.removesuffix("%").rstrip()
    if not _NUMBER[decimal].fullmatch(bare):
        return None
    plain = bare.replace(",", "") if decimal == "." else bare.replace(".", "").replace(",", ".")
    return float(plain) / (100 if bare != text else 1)


def looks_numeric(cell: Any) -> bool:
    return any(number(tidy(cell), decimal) is not None for decimal in ".,")


def decimal_mark(cells: list[str]) -> str | None:
    """The mark that these cells prove, if any: 0,5 proves the comma, and 1,234 proves nothing."""
    if not any("," in cell for cell in cells):
        texts = (tidy(cell) for cell in cells if "." in cell)
        return "." if any(number(text, ",") is None and number(text, ".") is not None for text in texts) else None
    point = comma = 0
    for text in {tidy(cell) for cell in cells if "," in cell or "." in cell}:
        as_point, as_comma = number(text, "."), number(text, ",")
        point += as_comma is None and as_point is not None
        comma += as_point is None and as_comma is not None
    return None if point == comma else "." if point > comma else ","


def category(cell: Any) -> str:
    """One spelling for a category, whether a reader took it for text, a number or a truth value."""
    text = tidy(cell)
    if text.casefold() in ("true", "false"):
        return text.capitalize()
    return str(int(text.partition(".")[0])) if re.fullmatch(r"-?\d{1,18}(\.0*)?", text) else text


def as_categories(column: pd.Series, missing: list[str]) -> pd.Categorical:
    codes, values = pd.factorize(column)
    names = [None if tidy(value) in missing else category(value) for value in values]
    known = pd.Index(sorted({name for name in names if name is not None}), dtype=object)
    return pd.Categorical.from_codes(np.append(known.get_indexer(names), -1)[codes], known)


def as_numbers(column: pd.Series, decimal: str | None, missing: list[str], required: bool = False) -> Any:
    """The column as floats, or None if it holds words. A few words among many numbers are refused."""
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        values = column.to_numpy(np.float64, na_value=np.nan)
        marks = _numbers_among(tuple(missing), decimal or ".")
        return np.where(np.isin(values, marks), np.nan, values) if marks else values
    if not required and not _mostly_numeric(column, missing):
        return None
    codes, cells = pd.factorize(column)
    texts = [tidy(cell) for cell in cells]
    mark = decimal_mark([t for t, cell in zip(texts, cells, strict=True) if isinstance(cell, str)][:5000]) or decimal
    values, words = np.full(len(texts) + 1, np.nan), []
    for position, (text, cell) in enumerate(zip(texts, cells, strict=True)):
        if text in missing or text.casefold() in _NO_NUMBER:
            continue
        value = _value(text, mark, column.name) if isinstance(cell, str) else number(text, ".")
        if value is None and required and text.casefold() in ("true", "false"):
            value = text.casefold() == "true"
        if value is None:
            words.append(position)
        else:
            values[position] = value
    if not words:
        return values[codes]
    if not required and (np.isfinite(values).sum() <= 10 or np.isin(codes, words).mean() > 0.1):
        return None
    raise InputError(
        f"The column {column.name} holds numbers, but row {column.index[np.argmax(codes == words[0])]} has "
        f"{texts[words[0]]!r}. Mend the cell, give --missing {texts[words[0]]!r} if it means no value, or give "
        f"--categorical {column.name!r}. For the other decimal mark, give --decimal."
    )


@cache
def _numbers_among(texts: tuple[str, ...], decimal: str) -> list[float]:
    return [value for text in texts if (value := number(text, decimal)) is not None]


def _mostly_numeric(column: pd.Series, missing: list[str]) -> bool:
    present = column.dropna()
    sample = Counter(present.iloc[:: max(1, len(present) // 200)].tolist())
    texts = [(tidy(cell), count) for cell, count in sample.items()]
    texts = [(text, count) for text, count in texts if text not in missing and text.casefold() not in _NO_NUMBER]
    return sum(count if looks_numeric(text) else -count for text, count in texts) > 0 or not texts


def _value(text: str, mark: str | None, name: object) -> float | None:
    value = number(text, mark or ".")
    if mark is None and "," in text and value is not None and number(text, ",") not in (None, value):
        raise InputError(
            f"In the column {name}, {text} could be {value:g} or {number(text, ','):g}. Say which mark is the "
            "decimal one, with --decimal . or --decimal ,"
        )
    return value


def is_dates(column: pd.Series) -> bool:
    if pd.api.types.is_datetime64_any_dtype(column):
        return True
    sample = [] if pd.api.types.is_numeric_dtype(column) else [tidy(cell) for cell in column.dropna().iloc[:100]]
    return sum(bool(_DATE.fullmatch(text)) for text in sample) > 0.8 * len(sample)


def as_days(column: pd.Series) -> Any:
    """Dates as days since 1970. Where day and month could be either way round, it refuses."""
    codes, cells = pd.factorize(column)
    if pd.api.types.is_datetime64_any_dtype(column):
        readings = [pd.to_datetime(cells, utc=True)]
    else:
        texts = pd.Index([tidy(cell) for cell in cells])
        year_first = all(re.match(r"\d{4}", text) for text in texts)
        ways: list[dict[str, Any]] = [{"format": "ISO8601"}, {}] if year_first else [{"dayfirst": True}, {}]
        with warnings.catch_warnings(action="ignore"):
            attempts = [pd.to_datetime(texts, errors="coerce", utc=True, **way) for way in ways]
        readings = [attempt for attempt in attempts if not attempt.isna().any()]
        if not readings:
            wrong = texts[min(attempts, key=lambda attempt: attempt.isna().sum()).isna()][0]
            raise InputError(f"{wrong!r} in the column {column.name} is no date like the rest. Write 2024-01-31.")
        if not readings[0].equals(readings[-1]):
            raise InputError(
                f"In the column {column.name}, {texts[readings[0] != readings[-1]][0]} could have the day or the "
                "month first. Write the dates as 2024-01-31."
            )
    days = (readings[0] - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return np.append(days.to_numpy(np.float64), np.nan)[codes]
