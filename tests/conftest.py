import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ConfigSpace import ConfigurationSpace
from hypothesis import settings
from threadpoolctl import threadpool_limits

import bench

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

COMMAND = str(Path(sys.executable).with_name("surrobench"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def root():
    return Path(__file__).parent.parent


@pytest.fixture
def command():
    return COMMAND


@pytest.fixture
def surrobench():
    """Runs the installed command, and checks its exit code and that it shows no traceback of its own."""

    def run(*arguments, code=0, **options):
        done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
        assert done.returncode == code, done.stdout + done.stderr
        assert code == 1 or "Traceback" not in done.stderr
        assert "Warning" not in done.stderr
        return done

    return run


@pytest.fixture
def write():
    def write_file(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text), "utf-8")
        return name

    return write_file


@pytest.fixture
def square():
    return ConfigurationSpace({"x": (0.0, 1.0), "y": (0.0, 1.0)})


@pytest.fixture
def bowl(square):
    return bench.Task("bowl", lambda c: (c["x"] - 0.2) ** 2 + (c["y"] - 0.7) ** 2, square)


@pytest.fixture
def path_of():
    """What must repeat in a study's trials, whatever made them."""

    def path(results):
        trials = results.trials.sort_values(["task", "surrogate", "seed", "trial"])
        return list(
            zip(
                trials["task"],
                trials["surrogate"],
                trials["seed"],
                trials["config"],
                trials["loss"].fillna(-1e9),
                strict=True,
            )
        )

    return path


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"{number:03}x" for number in range(120)],
            "floor area": rng.uniform(30, 200, 120).round(2),
            "rooms": rng.integers(1, 6, 120),
            "city": rng.choice(["Zürich", "Genève", "Bern"], 120),
        }
    )
    price = frame["floor area"] * 9.5 + 300 * (frame["city"] == "Zürich") + rng.normal(0, 150, 120)
    return frame.assign(price=price.round(2))
