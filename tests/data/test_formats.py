"""Text stays text, and nothing vanishes, whatever the format."""

import gzip
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pytest

import bench
from bench.data.reading import options


def task_of(source, target="y", **given):
    return bench.build_task({"data": source, "target": target} | given)


def data_of(source, target="y", **given):
    return task_of(source, target, **given).objective.data


def coded(*codes):
    return pd.DataFrame({"code": list(codes) * (60 // len(codes)), "y": np.arange(60) * 0.37})


def saved(frame, name):
    if name == "frame":
        return frame
    if name == "arrow":
        return frame.convert_dtypes(dtype_backend="pyarrow")
    if name == "a.arff":
        header = "@relation r\n@attribute code string\n@attribute y real\n@data\n"
        Path(name).write_text(header + frame.to_csv(index=False, header=False))
    elif name == "folder":
        frame.to_parquet(name, partition_cols=["code"])
    else:
        {".parquet": frame.to_parquet, ".xlsx": frame.to_excel, ".csv": frame.to_csv}[name[1:]](name, index=False)
    return name


@pytest.mark.parametrize("name", ["frame", "arrow", "a.parquet", "folder", "a.arff", "a.xlsx"])
@pytest.mark.parametrize("codes", [("01", "02", "10"), ("3.1", "3.10", "3.9"), ("7", "8", "A")])
def test_what_a_format_declares_as_text_is_text(name, codes):
    assert set(data_of(saved(coded(*codes), name)).categories["code"]) == set(codes)


@pytest.mark.parametrize(
    ("codes", "given", "expected"),
    [
        (("001", "01", "1"), {}, ("001", "01", "1")),
        (("250.1", "250.10", "V45"), {}, ("250.1", "250.10", "V45")),
        (("3.1", "3.10", "3.9"), {"categorical": "code"}, ("3.1", "3.10", "3.9")),
        (("3.1", "3.10", "3.9"), {}, None),
        (("01", "02", "03"), {}, None),
    ],
)
def test_plain_text_is_a_number_unless_named_or_found_to_be_categorical(codes, given, expected):
    task = task_of(saved(coded(*codes), "a.csv"), **given)
    assert task.objective.data.categories.get("code") == expected
    assert bool(task.misread_before) == bool(expected)


def test_a_code_keeps_its_spelling_far_above_the_first_word():
    codes = ["250.10", "250.1"] * 150_000 + ["V45"]
    pd.DataFrame({"code": codes, "y": np.arange(len(codes)) % 97 * 0.5}).to_csv("a.csv", index=False)
    assert data_of("a.csv").categories == {"code": ("250.1", "250.10", "V45")}


def test_groups_that_differ_in_spelling_are_different_groups():
    saved(coded(*[f"{n}.1{zero}" for n in range(10) for zero in ("", "0")]).assign(x=np.arange(60) % 7), "a.csv")
    assert len(set(data_of("a.csv", group="code").groups)) == 20


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (("01", "02", "07"), ("01", "02", "07")),
        (("3.10", "3.20"), ("3.10", "3.20")),
        (("FALSE", "TRUE"), ("FALSE", "TRUE")),
        (("-1", "+1"), ("-1", "+1")),
        (("0", "1"), (0, 1)),
        (("0.0", "1.0"), (0.0, 1.0)),
    ],
)
def test_labels_keep_their_spelling(written, labels):
    assert repr(data_of(saved(coded(*written), "a.csv"), "code").classes) == repr(labels)
    assert set(data_of(coded(*written), "code").classes) == set(written)


def test_a_frames_numbers_that_pandas_left_as_text_are_numbers():
    sizes = ["?", *map(str, range(100, 129))] * 2
    assert np.nansum(data_of(coded("a").assign(code=sizes)).X) == 2 * sum(range(100, 129))


def test_categories_that_differ_only_in_case_or_spaces_are_pointed_out():
    task = task_of(saved(coded("Bern", "bern", " Bern", "Basel"), "a.csv"))
    assert task.objective.data.categories == {"code": ("Basel", "Bern", "bern")}
    assert "'Bern' and 'bern', which differ only in case" in " ".join(task.notes)
    assert "' Bern' and 'Bern', which differ only in spaces" in " ".join(task.notes)


def assert_same(found, expected):
    np.testing.assert_array_equal(found.X, expected.X)
    assert (found.columns, found.categories) == (expected.columns, expected.categories)


def test_a_parquet_index_holds_columns(houses):
    houses.set_index(["id", "floor area"]).to_parquet("a.parquet")
    task = task_of("a.parquet", "price")
    assert_same(task.objective.data, data_of(houses, "price"))
    assert "floor area" in task.misread_before[0]
    houses[::-1].to_parquet("b.parquet", index=True)
    assert_same(data_of("b.parquet", "price"), data_of(houses[::-1], "price"))


def test_pyarrow_dtypes_are_read_like_numpys(houses):
    frame = houses.assign(
        rooms=houses["rooms"].mask(houses.index == 3),
        new=houses["rooms"] > 2,
        wait=pd.to_timedelta(houses["rooms"], "h"),
        listed=pd.date_range("2020-01-01", periods=120),
        city=houses["city"].astype("category"),
    )
    arrow = pyarrow.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype)
    houses.convert_dtypes(dtype_backend="pyarrow").to_parquet("a.parquet")
    assert_same(data_of(arrow, "price", keep="listed"), data_of(frame, "price", keep="listed"))
    assert_same(data_of("a.parquet", "price"), data_of(houses, "price"))


def test_a_parquet_folder_keeps_every_files_columns(houses):
    Path("parts").mkdir()
    houses[:60].drop(columns="rooms").to_parquet("parts/0.parquet")
    houses[60:].to_parquet("parts/1.parquet")
    Path("parts/_SUCCESS").touch()
    data = data_of("parts", "price")
    np.testing.assert_array_equal(data.X[:, data.columns.index("rooms")], houses["rooms"].mask(houses.index < 60))


def test_a_zip_of_one_table_is_read_and_one_of_two_is_refused(houses):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("data/houses.csv", houses.to_csv(index=False))
        archive.writestr("__MACOSX/._houses.csv", "")
    assert_same(data_of("a.zip", "price"), data_of(houses, "price"))
    with zipfile.ZipFile("a.zip", "a") as archive:
        archive.writestr("more.csv", "")
    with pytest.raises(bench.InputError, match=r"houses.csv, more.csv, but must hold one"):
        data_of("a.zip", "price")


@pytest.mark.parametrize("gap", [",", "\t", ",\t"])
def test_arff_with_tabs_dates_strings_and_fractions(write, gap):
    header = (
        "@RELATION\tr\n@ATTRIBUTE\tsize\tINTEGER\n@attribute 'sold on' date \"dd/MM/yyyy HH:mm\"\n@attribute at date\n"
        "@attribute note string\n@attribute kind\t{a,\tb}\n@attribute y real\n@data\n"
    )
    rows = [
        [f"{n}.5", f'"0{n % 9 + 1}/02/1970 12:00"', "1970-01-03T00:00:00", "'x, y'", "ab"[n % 2], f"{n}.1"]
        for n in range(30)
    ]
    task = task_of(write("a.arff", header + "\n".join(map(gap.join, rows))), keep=["size", "sold on", "at", "note"])
    assert task.objective.data.X[1].tolist() == [1.5, 32.5, 2, 0, 1]
    assert task.objective.data.categories == {"note": ("x, y",), "kind": ("a", "b")}
    assert "fractions" in task.misread_before[0]


@pytest.mark.parametrize("second", ['"big', 'big"', "big"])
def test_a_quote_that_opens_a_tsv_cell_loses_no_row(write, second):
    kinds = ["a", "b"] * 20
    kinds[5], kinds[30] = '"12 inch', second
    rows = [f"{n % 7}\t{kind}\t{n % 3}\t{n}.5" for n, kind in enumerate(kinds)]
    task = task_of(write("a.tsv", "x\tkind\tz\ty\n" + "\n".join(rows)))
    assert task.objective.data.y.tolist() == [n + 0.5 for n in range(40)]
    assert "quotation mark" in task.misread_before[0]
    with pytest.raises(bench.InputError, match="never closed"):
        data_of(write("a.csv", Path("a.tsv").read_text().replace("\t", ",")))


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_quoted_cell_may_hold_line_breaks(separator):
    coded("one,\ntwo", "three").to_csv("a.txt", sep=separator, index=False)
    assert data_of("a.txt").categories == {"code": ("one, two", "three")}


@pytest.mark.parametrize(("header", "first"), [("speed  angle y", "speed"), ("air speed   angle\ty", "air speed")])
def test_a_header_split_by_spaces_above_rows_split_by_tabs(write, header, first):
    data = data_of(write("a.dat", header + "\n" + "".join(f"{n % 5}\t{n % 3}\t{n}.5\n" for n in range(30))))
    assert (data.columns, len(data.y)) == ((first, "angle"), 30)


def test_a_gzip_past_the_limits_is_refused_without_being_held():
    Path("a.csv.gz").write_bytes(gzip.compress(b"1,2,3,4,5,6\n" * 2**20, 1) * 400)
    tracemalloc.start()
    with pytest.raises(bench.InputError, match=f"over {options.MOST_ROWS:,} rows"):
        data_of("a.csv.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * 2**20
