"""Public benchmarks. A family has many tasks, which are named like `lcbench/3945` and built on demand."""
