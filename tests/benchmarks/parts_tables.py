"""Writes the tables of results/field/parts.toml from its finished study.

python tests/benchmarks/parts_tables.py STUDY
"""

import sys
from pathlib import Path

import bench

HERE = Path(__file__).parents[2] / "results" / "field"

results = bench.load(sys.argv[1])
table = results.table()
table[table["task"] == "overall"].round(4).to_csv(HERE / "parts.csv", index=False)
results.effects("final").round(4).to_csv(HERE / "parts-effects.csv", index=False)
