import logging

import pandas as pd
import pytest

import bench


@pytest.mark.slow
def test_the_second_trial_comes_from_the_earlier_search_even_once_that_is_gone(houses, tmp_path, caplog):
    caplog.set_level(logging.INFO, "surrobench")
    leaves = [2, 3, 4, 6, 9, 13, 19, 27, 32]
    source = tmp_path / "before.csv"
    pd.DataFrame({"max_leaves": leaves, "loss": [abs(n - 27) for n in leaves]}).to_csv(source, index=False)
    options = {"data": houses, "target": "price", "folds": 2, "jobs": 1, "earlier": source, "out": "m"}
    warm = bench.tune(**options, trials=2)
    assert warm.trials["config"][1]["max_leaves"] > 19  # from a cold start it has 3
    assert "before.csv" in caplog.text
    source.unlink()
    assert bench.tune(**options, trials=3).trials["config"][:2].equals(warm.trials["config"])


@pytest.mark.parametrize(
    ("earlier", "message"), [("others", "name earlier folders"), (pd.DataFrame({"C": [1, 2], "loss": [1, 2]}), "share")]
)
def test_a_source_that_cannot_help_is_refused(houses, earlier, message):
    with pytest.raises(bench.InputError, match=message):
        bench.tune(data=houses, target="price", earlier=earlier)
