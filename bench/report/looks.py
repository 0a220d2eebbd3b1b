"""Which contestants share a colour or dashes in a study's figures."""

from collections import Counter

from bench.analysis.axes import WORKER_OPTIONS, Workers, but_for_workers
from bench.report.drawing import looks as looks_for
from bench.report.study_figures import Looks
from bench.store.reading import Records


def looks_of(records: Records) -> Looks:
    """A warm contestant has its cold twin's colour. One with other workers looks the same, in figures of its own."""
    about = records.surrogates
    firsts: dict[tuple[str, int], str] = {}
    seen: Counter[tuple[str, Workers]] = Counter()  # two copies of one contestant in a group must look different
    like = {}
    for name, described in about.items():
        seen[place := (but_for_workers(described), Workers.of(described))] += 1
        like[name] = firsts.setdefault((place[0], seen[place]), name)
    models = {name: (name, "") for name in [*firsts.values(), *records.diagnoses.get("surrogate", [])]}
    colds = {a.get("cold") for a in about.values()} & about.keys()
    for name in firsts.values():
        cold = about.get(about[name].get("cold") or name, about[name])
        varied = {key: value for key, value in about[name].get("varied", {}).items() if key not in WORKER_OPTIONS}
        if varied or cold["name"] in colds:
            models[name] = cold["parts"]["model"], str([sorted(varied.items()), about[name].get("earlier")])
    controls = [n for kind in ("random-search", "no-model") for n in firsts.values() if about[n]["reference"] == kind]
    looks = looks_for(models, controls)
    return looks | {name: looks[first] for name, first in like.items()}
