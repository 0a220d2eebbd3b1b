"""The options that say what a dataset's columns are for."""

from typing import Any, Literal

from pydantic import Field

from bench.checked_options import CheckedOptions, Texts


class Roles(CheckedOptions):
    """What the user says of the columns and of the target. Whatever is left open is guessed."""

    kind: Literal["regression", "classification"] | None = None
    positive: Any = None
    drop: Texts = Field(default_factory=list)
    keep: Texts = Field(default_factory=list)
    categorical: Texts = Field(default_factory=list)
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    min_class_rows: int = 0
