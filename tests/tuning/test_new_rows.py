"""A saved model reads new rows as it read its training rows, and each row on its own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bench

HEADER = "code\tarea\tsold\tversion"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Its folder and its rows, in which each column adds a known amount to the target."""
    folder, rng = tmp_path_factory.mktemp("model"), np.random.default_rng(0)
    codes, versions = {"250.1": 0, "250.10": 1000, "01": 2000, "1": 3000, "Total": 4000}, {"3.1": 0, "3.10": 500}
    rows, lines = [], [f"{HEADER}\ty"]
    for _ in range(300):
        code, version = rng.choice(list(codes)), rng.choice(list(versions))
        area, sold = rng.choice(["8,5", "8.500", "300"]), rng.choice(["01/02/2024", "02/01/2024", "13/01/2024"])
        rows.append(f"{code}\t{area}\t{sold}\t{version}")
        lines.append(
            f"{rows[-1]}\t{codes[code] + versions[version] + 250 * (area == '8.500') + 125 * (sold[1] == '1')}"
        )
    (folder / "train.tsv").write_text("\n".join(lines))
    options = {"keep": "sold", "categorical": ["code", "version"], "decimal": ",", "trials": 1, "folds": 2, "jobs": 1}
    bench.tune(data=folder / "train.tsv", target="y", out=folder, **options)
    return folder, rows


def predicted(folder, rows, **options):
    (folder / "new.tsv").write_text("\n".join([HEADER, *rows]))
    return bench.predict(folder, folder / "new.tsv", **options)["prediction"].tolist()


@pytest.mark.slow
@given(picked=st.lists(st.integers(0, 43), min_size=1, max_size=4))
def test_any_subset_of_rows_predicts_as_it_does_in_the_whole(trained, picked):
    folder, rows = trained
    rows = [*rows[:40], "1\t?\t\t3.10", "V45\t1.234\t2024-02-01\t3.2", "Total\t\t\t", "01\t-\t01/02/2024\t3.1"]
    whole = predicted(folder, rows)
    assert predicted(folder, [rows[row] for row in picked]) == [whole[row] for row in picked]


@pytest.mark.parametrize(
    ("row", "expected"),
    [("250.10\t8.500\t01/02/2024\t3.10", 1875), ("01\t8,5\t02/01/2024\t3.1", 2000), ("1\t300\t2024-02-01\t3.1", 3125)],
)
def test_one_row_is_read_as_training_read_it(trained, row, expected):
    assert predicted(trained[0], [row]) == pytest.approx([expected], abs=50)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1\t8.5\t01/02/2024\t3.1", "row 2 has '8.5'.*--decimal ."),
        ("1\tbig\t01/02/2024\t3.1", "row 2 has 'big'"),
        ("1\t2024-01-31\t01/02/2024\t3.1", "row 2 has '2024-01-31'"),
        ("1\t300\t01/13/2024\t3.1", "no date with the day first"),
        ("1\t300\t45000\t3.1", "no date"),
    ],
)
def test_a_cell_that_does_not_fit_is_refused(trained, row, message):
    with pytest.raises(bench.InputError, match=message):
        predicted(trained[0], [row])


def test_a_stated_decimal_mark_overrides_the_remembered_one(trained):
    row = "1\t8{}500\t01/02/2024\t3.1"
    assert predicted(trained[0], [row.format(".")], decimal=".") == predicted(trained[0], [row.format(",")])


def test_a_frames_number_is_refused_where_it_could_be_two_codes(trained):
    rows = pd.DataFrame({"code": ["01"], "area": 300, "sold": pd.Timestamp("2024-01-02"), "version": "3.10"})
    model = bench.load_model(trained[0])
    assert model.predict(rows) == pytest.approx([2500], abs=50)
    assert model.predict(rows.set_index("code")) == model.predict(rows)
    with pytest.raises(bench.InputError, match="could be '01' or '1'"):
        model.predict(rows.assign(code=1))


def test_blanks_and_unseen_categories_are_counted_and_named(trained, caplog):
    predicted(trained[0], ["1\t\t01/02/2024\t3.1", "TOTAL\t#DIV/0!\t01/02/2024\t3.1", "1\t300\t01/02/2024\t3.1"])
    assert "area is blank in 2 of 3 rows (row 2, 3)" in caplog.text
    assert "1 of 3 rows (row 3): 'TOTAL' (only its case differs from 'Total')" in caplog.text
    assert "sold" not in caplog.text


def test_a_model_of_format_1_never_lets_another_row_change_a_value(root):
    def first(*areas):
        rows = "".join(f"L1\thills\t{area}\t1\t1950\n" for area in areas)
        Path("new.tsv").write_text("listing\tdistrict\tarea\tfloor\tbuilt\n" + rows)
        return bench.predict(root / "tests/fixtures/format-1", "new.tsv").iloc[0, -1]

    assert first("8.500") == first("8,5") != first("8500")
    with pytest.raises(bench.InputError, match=r"8.500 could be 8500 or 8.5"):
        first("8.500", "0,5")


@pytest.mark.slow
def test_labels_come_back_as_they_were_written():
    frame = pd.DataFrame({"x": np.arange(90) % 3, "code": ["01", "02", "10"] * 30})
    frame.to_csv("a.csv", index=False)
    model = bench.tune(data="a.csv", target="code", trials=1, folds=2, jobs=1, out="m").model
    bench.predict("m", "a.csv", out="p.csv")
    assert pd.read_csv("p.csv", dtype=str)["prediction"].equals(frame["code"])
    assert model.score(frame, frame["code"]) == model.score(frame, frame["code"].astype(int)) == 1
