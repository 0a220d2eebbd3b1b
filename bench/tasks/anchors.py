"""The anchors of regret that ship with the built-in tasks."""

import json
from importlib.resources import files


def shipped_anchors(name: str) -> tuple[float, float] | None:
    anchors = json.loads(files(__package__).joinpath("anchors.json").read_text("utf-8")).get(name)
    return anchors and (anchors["best"], anchors["median"])
