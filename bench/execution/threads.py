"""The environment under which numerical libraries start their threads. It counts only before they are imported."""

import os
import sys

_LIMITS = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")]
_PLACEMENT = ("OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def limited_to(threads: int) -> dict[str, str]:
    return dict.fromkeys([*_LIMITS, "VECLIB_MAXIMUM_THREADS"], str(threads))


def known_cores() -> dict[str, str]:
    """One OpenMP place with all our cores, which binds nothing. A user's own placement stands.

    Without a list of places, GNU OpenMP asks the kernel for the cores whenever XGBoost wants their number: a
    dozen times in each round, and a sixth of a small model's time.
    """
    if sys.platform != "linux" or any(name in os.environ for name in _PLACEMENT):
        return {}
    return {"OMP_PLACES": "{" + ",".join(map(str, sorted(os.sched_getaffinity(0)))) + "}"}
