"""Weka's ARFF. The library reads no dates, tabs or remarks after a row, and cuts an `integer` short."""

import re

import arff
import pandas as pd

from bench.data.reading.options import ReadOptions, require_few_rows, require_size, require_within_limits
from bench.data.reading.sheet import Sheet, sheet_of
from surrogates.errors import InputError

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
_GAP = re.compile(rf"({_QUOTED})|[ \t]*,[ \t]*|[ \t]+")
_REMARK = re.compile(rf"({_QUOTED})|(?:^|[ \t]+)%.*")
# The parts of Java's SimpleDateFormat, as strptime writes them.
_DATE_PARTS = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "H": "%H", "h": "%I"}
_DATE_PARTS |= {"m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z", "z": "%Z", "EEEE": "%A", "E": "%a"}


def read_arff(text: str, options: ReadOptions) -> Sheet:
    require_few_rows(text.count("\n"))
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text)]
    start = next((number for number, line in enumerate(lines) if line.lower().startswith("@data")), len(lines))
    kinds = []
    for number, line in enumerate(lines[:start]):
        if match := _ATTRIBUTE.fullmatch(line):
            kinds.append(kind := _without_remark(match[2]))
            lines[number] = f"@attribute {match[1]} {_readable(match[1], kind)}"
        elif line.lower().startswith("@relation"):
            lines[number] = "@relation data"
    require_within_limits("It", len(lines) - start - 2, len(kinds))
    require_size(4 * (len(lines) - start) * len(kinds))  # a sparse row leaves out its zeros
    for number, line in enumerate(lines[start:], start):
        if (" " in line or "\t" in line) and not line.startswith("{"):
            lines[number] = _with_commas(_without_remark(line))
    parsed = arff.loads("\n".join(lines))
    sheet = sheet_of(pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]]), options)
    sheet.declared, sheet.held_as_text, sheet.decimal = sheet.held_as_text, set(), "."
    for name, kind in zip(list(sheet.frame), kinds, strict=True):
        cells = sheet.frame[name]
        if kind.startswith("{"):
            sheet.frame[name] = cells.astype("category")
        elif kind.lower().startswith("date"):
            sheet.frame[name] = _dates(cells, kind[len("date") :].strip())
        elif kind.lower().startswith("integer") and (cells.dropna() % 1).any():
            sheet.misread.append(f"It cut off the fractions in the column {name}.")
    return sheet


def _readable(name: str, kind: str) -> str:
    if kind.startswith("{"):
        return _with_commas(kind[1 : kind.rfind("}")].strip()).join("{}")
    word = re.split(r"[\s\[(%]", kind.lower())[0]
    if word not in ("numeric", "real", "integer", "string", "date"):
        raise InputError(f"{name} has the type {kind!r}. Numbers, strings, dates and lists of categories are read.")
    return "string" if word in ("string", "date") else "numeric"


def _without_remark(line: str) -> str:
    return _REMARK.sub(lambda found: found[1] or "", line) if "%" in line else line


def _with_commas(line: str) -> str:
    return _GAP.sub(lambda gap: gap[1] or ",", line)


def _dates(cells: pd.Series, pattern: str) -> pd.Series:
    def translated(part: re.Match[str]) -> str:
        return part[1] if part[1] is not None else _DATE_PARTS.get(part[0]) or _DATE_PARTS.get(part[2], part[0])

    pattern = pattern[1:-1].replace("\\'", "'") if pattern[:1] in ("'", '"') else pattern
    form = re.sub(r"'([^']*)'|([A-Za-z])\2*", translated, pattern) or "ISO8601"
    dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    if (wrong := dates.isna() & cells.notna()).any():
        raise InputError(
            f"{cells[wrong].iloc[0]!r} in the column {cells.name} is no date of the form "
            f"{pattern or '2024-01-31T12:00:00'}. Mend the cell, or the @attribute line."
        )
    return dates
