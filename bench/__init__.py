"""surrobench: which surrogate model finds good hyperparameters soonest?

Each name is imported on first use, so that `surrobench --help` loads no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bench import optimisers as optimisers  # adds their names to the registry

if TYPE_CHECKING:
    from bench.api.diagnosing import diagnose as diagnose
    from bench.api.gating import baseline as baseline
    from bench.api.gating import compare as compare
    from bench.api.merging import merge as merge
    from bench.api.minimizing import minimize as minimize
    from bench.api.optimizer import Optimizer as Optimizer
    from bench.api.recording import record as record
    from bench.api.results import Results as Results
    from bench.api.results import load as load
    from bench.api.running import run as run
    from bench.core import Exhausted as Exhausted
    from bench.core import SearchFailed as SearchFailed
    from bench.tasks.building import build_task as build_task
    from bench.tasks.registry import Suite as Suite
    from bench.tasks.registry import register_suite as register_suite
    from bench.tasks.registry import register_task as register_task
    from bench.tasks.task import Task as Task
    from bench.tuning.model import load_model as load_model
    from bench.tuning.predicting import predict as predict
    from bench.tuning.sweeping import sweep as sweep
    from bench.tuning.workflow import tune as tune
    from surrogates.errors import InputError as InputError

_HOMES = {
    "Exhausted": "bench.core",
    "InputError": "surrogates.errors",
    "Optimizer": "bench.api.optimizer",
    "Results": "bench.api.results",
    "SearchFailed": "bench.core",
    "Suite": "bench.tasks.registry",
    "Task": "bench.tasks.task",
    "baseline": "bench.api.gating",
    "build_task": "bench.tasks.building",
    "compare": "bench.api.gating",
    "diagnose": "bench.api.diagnosing",
    "load": "bench.api.results",
    "load_model": "bench.tuning.model",
    "merge": "bench.api.merging",
    "minimize": "bench.api.minimizing",
    "predict": "bench.tuning.predicting",
    "record": "bench.api.recording",
    "register_suite": "bench.tasks.registry",
    "register_task": "bench.tasks.registry",
    "run": "bench.api.running",
    "sweep": "bench.tuning.sweeping",
    "tune": "bench.tuning.workflow",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
