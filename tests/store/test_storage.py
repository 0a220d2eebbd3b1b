"""Trials come back as they went in, and a store of format 1 becomes one of format 2 whole or not at all."""

import contextlib
import math
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path, PurePosixPath, PureWindowsPath

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bench
from bench.core import Trial
from bench.store.database import connect, uri_of
from bench.store.rows import read_trials, write_trials
from bench.store.schema import SCHEMA
from bench.store.writing import open_store

STUDY = Path(__file__).parent.parent / "fixtures" / "format-1" / "study"

numbers = st.floats(allow_nan=False, allow_infinity=False).map(lambda number: number + 0.0)
names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5)
trials = st.builds(
    Trial,
    trial=st.just(1),
    config=st.dictionaries(names, numbers | st.integers() | st.booleans() | names | st.none(), max_size=3),
    loss=numbers | st.just(math.nan),
    error=names,
    fidelity=st.none() | numbers,
    continues=st.none() | st.integers(1, 99),
    cost=st.none() | numbers,
    end=st.none() | numbers,
    values=st.none() | st.dictionaries(names, numbers | st.just(math.nan), min_size=1, max_size=3),
    curve=st.none() | st.dictionaries(numbers, numbers, min_size=1, max_size=3),
)


@given(trials)
def test_a_trial_comes_back_as_it_went_in(trial):
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SCHEMA)
        write_trials(db, 7, [trial])
        assert repr(read_trials(db, 7)) == repr([trial])


def layout(file):
    with contextlib.closing(sqlite3.connect(file)) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")]
        return {table: db.execute(f"PRAGMA table_info({table})").fetchall() for table in tables}


def test_reading_leaves_format_1_as_it_is_and_writing_migrates_it_whole():
    file = Path(shutil.copytree(STUDY, "old"), "study.sqlite")
    before = bench.load("old")
    before.export("packed.xz")
    assert file.read_bytes() == (STUDY / "study.sqlite").read_bytes()
    for folder in ("old", "new"):
        with open_store(Path(folder)):
            pass
    assert layout(file) == layout("new/study.sqlite")
    for after in (bench.load("old"), bench.load("packed.xz")):
        pd.testing.assert_frame_equal(after.trials, before.trials)
        pd.testing.assert_frame_equal(after.records.runs, before.records.runs)  # the ids that hold across folders too
        pd.testing.assert_frame_equal(after.records.diagnoses, before.records.diagnoses)


@pytest.mark.slow
def test_a_kill_in_mid_migration_loses_nothing():
    file = Path(shutil.copytree(STUDY, "old"), "study.sqlite")
    script = """if True:
        import os, sqlite3
        from bench.store.migration import migrate
        db = sqlite3.connect("old/study.sqlite")
        db.execute("PRAGMA cache_size = 1")  # so that changed pages reach the file before the end
        db.set_trace_callback(lambda statement: "user_version" in statement and os._exit(9))
        migrate(db)
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert file.read_bytes() != (STUDY / "study.sqlite").read_bytes()
    pd.testing.assert_frame_equal(bench.load("old").trials, bench.load(STUDY).trials)
    assert layout(file) == layout(STUDY / "study.sqlite")
    connect(file, create=True).close()
    pd.testing.assert_frame_equal(bench.load("old").trials, bench.load(STUDY).trials)


def test_any_path_gives_a_uri_that_sqlite_takes(tmp_path):
    assert uri_of(PureWindowsPath(r"\\server\share\a b.sqlite")) == "file:////server/share/a%20b.sqlite"
    assert uri_of(PureWindowsPath(r"C:\runs\a.sqlite")) == "file:///C:/runs/a.sqlite"
    like_a_share = PurePosixPath(f"/{tmp_path}/50% #1?.sqlite")
    sqlite3.connect(f"{uri_of(like_a_share)}?mode=rwc", uri=True).execute("CREATE TABLE t (x)").connection.close()
    assert (tmp_path / "50% #1?.sqlite").exists()
