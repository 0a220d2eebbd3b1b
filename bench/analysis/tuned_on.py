"""Which of a study's tasks the built-in models were tuned on, and may therefore flatter them."""

import tomllib
from importlib.resources import files

from bench.store.reading import Records
from surrogates.registry import CONTESTANTS

_TUNED_MODELS = ("xgboost", "random-forest", "gaussian-process")


def tuned_tasks(records: Records) -> list[str]:
    used = tomllib.loads(files(__package__).joinpath("tuned_on.toml").read_text("utf-8"))
    about = records.tasks
    datasets = {*used["tasks"], *used["datasets"], *(about[task]["dataset"] for task in used["tasks"] if task in about)}
    return [name for name, task in about.items() if name in used["tasks"] or task["dataset"] in datasets]


def tuned_surrogates(records: Records) -> list[str]:
    references = {*_TUNED_MODELS, *(CONTESTANTS.built_in[name].target for name in _TUNED_MODELS)}
    return [name for name, about in records.surrogates.items() if about["reference"] in references]
