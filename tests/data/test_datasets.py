import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, PredefinedSplit, RepeatedKFold, TimeSeriesSplit

import bench
from bench.data.reading import options


def data_of(source, target="price", **given):
    return bench.build_task({"data": source, "target": target} | given).objective.data


def notes_of(source, target="price", **given):
    return "\n".join(bench.build_task({"data": source, "target": target} | given).notes)


def csv(frame, **how):
    return frame.to_csv(index=False, **how)


SAVED = {
    "clean.csv": lambda f: csv(f).encode(),
    "tabs.tsv": lambda f: csv(f, sep="\t").encode(),
    "european.csv": lambda f: csv(f, sep=";", decimal=",").encode("cp1252"),
    "quoted-commas.csv": lambda f: csv(f, decimal=",").encode(),
    "windows.csv": lambda f: csv(f, lineterminator="\r\n").encode("utf-8-sig"),
    "unicode.txt": lambda f: csv(f, sep="\t").encode("utf-16"),
    "title.csv": lambda f: ("House prices, 2024\n\n" + csv(f)).encode(),
    "padded-title.csv": lambda f: ("House prices,,,,\n,,,,\n" + csv(f) + ",,,,\n\n").encode(),
    "excel.csv": lambda f: ("sep=;\n" + csv(f, sep=";")).encode(),
    "blank-rows.csv": lambda f: csv(f).replace("\n", "\n\n").encode(),
    "shouting.csv": lambda f: csv(f.rename(columns={"price": " PRICE "})).encode(),
    "spaces-after.csv": lambda f: csv(f).replace(",", ", ").encode(),
    "trailing.csv": lambda f: csv(f).replace("\n", ",\n").encode(),
    "joined.csv": lambda f: (csv(f[:50]) + csv(f[50:])).encode(),
    "totals.csv": lambda f: (csv(f) + "Total,1,2,,99999\n").encode(),
    "footnote.csv": lambda f: (csv(f) + "\nSource: the land registry\n").encode(),
    "padded.csv": lambda f: csv(f).replace("Bern", "Bern\0\0").encode(),
    "money.csv": lambda f: csv(f.assign(price=f["price"].map("${:,.2f}".format))).encode(),
    "aligned.data": lambda f: csv(f, sep=" ").replace("x ", "x    ").encode(),
    "packed.csv.gz": lambda f: gzip.compress(csv(f).encode()),
    "table.parquet": lambda f: f.to_parquet(),
    "table.arff": lambda f: (
        "@relation r\n@attribute id string\n@attribute 'floor area' real\n@attribute rooms real\n"
        "@attribute city {Zürich, Genève, Bern}\n@attribute price real\n@data\n" + csv(f, header=False)
    ).encode(),
}


def assert_same(found, expected):
    np.testing.assert_array_equal(found.X, expected.X)
    np.testing.assert_allclose(found.y, expected.y, rtol=1e-14)
    assert (found.columns, found.categories) == (expected.columns, expected.categories)


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_the_frame(houses, name):
    Path(name).write_bytes(SAVED[name](houses))
    assert_same(data_of(name), data_of(houses))


def test_valid_utf_8_is_never_taken_for_another_encoding(houses):
    frame = houses.assign(rooms=houses["rooms"] - 3)
    Path("a.csv").write_bytes(csv(frame).replace("-", "−").encode())
    assert_same(data_of("a.csv"), data_of(frame))
    Path("b.csv").write_bytes(csv(frame.assign(city=["Київ", "Львів"] * 60)).encode("cp1251"))
    assert data_of("b.csv", encoding="cp1251").categories == {"city": ("Київ", "Львів")}


def test_a_workbook_finds_its_sheet_and_header(houses):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["notes"]}).to_excel(book, sheet_name="readme")
        houses.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    assert_same(data_of("book.xlsx"), data_of(houses))


def test_a_file_without_a_header_loses_no_row(houses):
    houses.to_csv("bare.csv", index=False, header=False)
    np.testing.assert_array_equal(data_of("bare.csv", "last").X, data_of(houses).X)


@pytest.mark.parametrize("mark", ["", "?", " ", "NA", "-"])
def test_a_few_blank_cells_leave_a_column_numeric(houses, mark):
    houses.astype({"rooms": object}).assign(rooms=lambda f: f["rooms"].mask(f.index < 3, mark)).to_csv(
        "a.csv", index=False
    )
    data = data_of("a.csv")
    assert list(data.categories) == ["city"]
    assert np.isnan(data.X[:, 1]).sum() == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.replace("\n005x,", "\n005x,1,"), "Row 7 has 6 cells"),
        (lambda t: t.replace("\n000x,", "\n000x,1,"), "Row 2 has 6 cells"),
        (lambda t: t + "999x,50.5,2\n", "Row 122 has 3 cells"),
        (lambda t: t + "999x,about 50,2,Bern,100\n", "row 122 has 'about 50'.*--missing"),
        (lambda t: t + "999x,inf,2,Bern,100\n", "Row 122.*too large"),
        (lambda t: t.replace("rooms", "city"), "Two columns"),
        (lambda t: t.replace("price", "prize"), "Did you mean 'prize'"),
        (lambda t: t.partition("\n")[0], "no rows"),
        (lambda t: "", "empty"),
    ],
)
def test_a_broken_file_names_its_cause(houses, write, spoil, message):
    with pytest.raises(bench.InputError, match=message):
        data_of(write("a.csv", spoil(csv(houses))))


@pytest.mark.parametrize(("mark", "other"), [",.", ".,"])
def test_an_ambiguous_number_asks_for_the_decimal_mark(write, mark, other):
    write("a.csv", "size;kind\n" + "".join(f"{n + 1}{mark}{n * 7 % 900 + 100};{'ab'[n % 2]}\n" for n in range(40)))
    with pytest.raises(bench.InputError, match="--decimal"):
        data_of("a.csv", "kind")
    assert [data_of("a.csv", "kind", decimal=given).X[0, 0] for given in (mark, other)] == [np.float32(1.1), 1100]


@pytest.mark.parametrize("labels", [(1, 2), (-1, 1), ("no", "yes"), (False, True), ("rare", "None")])
def test_labels_stay_the_users_own_and_the_rare_one_is_positive(houses, labels):
    for common, rare in (labels, labels[::-1]):
        houses.assign(sold=[rare if row % 5 == 0 else common for row in range(120)]).to_csv("a.csv", index=False)
        data = data_of("a.csv", "sold")
        assert (data.classes, data.y.sum()) == ((common, rare), 24)
    assert data_of("a.csv", "sold", positive=str(common)).y.sum() == 96


def test_three_positives_are_refused_with_the_counts_and_the_way_out():
    X = np.random.default_rng(0).random((200, 2))
    with pytest.raises(bench.InputError, match=r"0: 197, 1: 3.*--folds 2"):
        data_of(X, (np.arange(200) < 3).astype(int))
    assert data_of(X, (np.arange(200) < 3).astype(int), folds=2).classes == (0, 1)


def test_it_says_what_it_understood_and_each_guess_can_be_overridden(houses):
    frame = houses.assign(
        country="CH", listed=pd.date_range("2020-01-01", periods=120).astype(str), tax=houses["price"] * 0.1
    )
    notes = notes_of(frame)
    for said in (
        "120 rows",
        "regression",
        "r2",
        "Categorical: city",
        "id (an ID)",
        "country (a constant)",
        "listed holds dates",
        "tax alone",
    ):
        assert said in notes
    data = data_of(frame, keep="listed", drop=["TAX"], categorical="rooms")
    assert (data.columns, list(data.categories)) == (("floor area", "rooms", "city", "listed"), ["rooms", "city"])
    assert len(data_of(frame, "rooms").classes) == 5
    assert not data_of(frame, "rooms", kind="regression").classes
    assert "alone" not in notes_of(houses)


def test_a_category_in_one_fold_only_shares_the_vocabulary(houses):
    houses.loc[0, "city"] = "Basel"
    task = bench.build_task({"data": houses, "target": "price"})
    assert task.objective.data.categories["city"] == ("Basel", "Bern", "Genève", "Zürich")
    assert task.objective({"n_estimators": 20}) > 0.5


def test_groups_stay_apart_and_time_runs_forward(houses):
    days = np.random.default_rng(1).integers(0, 60, 120)
    frame = houses.assign(
        street=np.arange(120) % 15, sold=(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%d.%m.%Y")
    )
    for option, apart in (
        ({"group": "street"}, lambda a, b: not set(a % 15) & set(b % 15)),
        ({"time": "sold"}, lambda a, b: days[a].max() < days[b].min()),
    ):
        cv = bench.build_task({"data": frame, "target": "price"} | option).objective
        assert all(apart(*part) for part in [*cv.split.folds, (cv.split.train, cv.split.test)])
        assert not set(option.values()) & set(cv.data.columns)


def test_dates_that_read_both_ways_are_refused(houses):
    with pytest.raises(bench.InputError, match="day or the month first"):
        data_of(houses.assign(sold=[f"0{row % 9 + 1}/0{row % 7 + 1}/2020" for row in range(120)]), time="sold")


def test_any_scorer_and_any_splitter(houses):
    folds = RepeatedKFold(n_splits=2, n_repeats=3, random_state=0)
    task = bench.build_task({"data": houses, "target": "price", "metric": "neg_mean_absolute_error", "folds": folds})
    assert (task.metric, task.maximize, len(task.objective.split.folds)) == ("mean_absolute_error", False, 6)
    assert 50 < task.objective({}) < 400
    for metric in ("accuracy", "roc_auc"):
        with pytest.raises(bench.InputError, match="does not suit regression"):
            data_of(houses, metric=metric)


def test_input_past_a_limit_is_refused(houses, monkeypatch):
    Path("a.csv.gz").write_bytes(gzip.compress(csv(houses).encode() * 100))
    monkeypatch.setattr(options, "MOST_ROWS", 100)
    with pytest.raises(bench.InputError, match="limits are 100"):
        data_of("a.csv.gz")
    monkeypatch.setattr(options, "MOST_BYTES", 50_000)
    with pytest.raises(bench.InputError, match="which is the limit"):
        data_of("a.csv.gz")


def test_splitters_that_rely_on_the_rows_order_get_it(houses):
    def split_by(folds):
        return bench.build_task({"data": houses, "target": "price", "folds": folds}).objective.split

    forward = split_by(TimeSeriesSplit(3))
    assert all(past.max() < future.min() for past, future in [*forward.folds, (forward.train, forward.test)])
    assert [set(rows % 3) for _, rows in split_by(PredefinedSplit(np.arange(120) % 3)).folds] == [{0}, {1}, {2}]
    for wrong in ("5", TimeSeriesSplit, GroupKFold(3)):
        with pytest.raises(bench.InputError, match=r"whole number|needs groups"):
            split_by(wrong)


def test_odd_frames_are_read_or_refused_by_name(houses):
    odd = houses.assign(wait=pd.to_timedelta(houses["floor area"], "h"), tags=[["a"], ["b"]] * 60)
    data = data_of(odd)
    assert (data.columns[-2:], list(data.categories)) == (("wait", "tags"), ["city", "tags"])
    with pytest.raises(bench.InputError, match="different orders"):
        data_of(houses.drop(columns="price").sort_values("rooms"), houses["price"])


def test_an_error_cell_in_a_workbook_is_missing(houses):
    houses.astype({"rooms": object}).assign(rooms=lambda f: f["rooms"].mask(f.index == 3, "#N/A")).to_excel(
        "a.xlsx", index=False
    )
    data = bench.build_task({"data": "a.xlsx", "target": "price"}).objective.data
    assert np.flatnonzero(np.isnan(data.X[:, data.columns.index("rooms")])).tolist() == [3]


def test_a_zeroed_block_is_refused_and_an_encoding_is_named(houses):
    text = houses.to_csv(index=False, lineterminator="\n")
    Path("a.csv").write_bytes((text[:100] + "\0" * 512 + text[612:]).encode())
    with pytest.raises(bench.InputError, match=f"Row {text[:100].count(chr(10)) + 1} holds a block of zero"):
        bench.build_task({"data": "a.csv", "target": "price"})
    Path("a.csv").write_bytes(text.encode("cp1252"))
    assert "in windows-1252" in bench.build_task({"data": "a.csv", "target": "price"}).notes[0]
    Path("a.csv").write_bytes(text.encode("utf-16-le"))
    task = bench.build_task({"data": "a.csv", "target": "price", "encoding": "utf-16-le"})
    assert task.objective.data.categories["city"] == ("Bern", "Genève", "Zürich")
