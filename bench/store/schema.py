"""The tables of a study's store. docs/formats.md says what each column holds."""

FORMAT = 2
APPLICATION_ID = 0x53524231  # "SRB1"

NEW_IN_FORMAT_2 = """
CREATE TABLE bases (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, fingerprint TEXT NOT NULL, identity TEXT NOT NULL,
    label TEXT NOT NULL, release TEXT NOT NULL, outdated_by TEXT NOT NULL, kept TEXT NOT NULL, context TEXT NOT NULL,
    last_command INTEGER NOT NULL
);
CREATE TABLE inputs (
    basis INTEGER NOT NULL REFERENCES bases, key TEXT NOT NULL, state TEXT NOT NULL, PRIMARY KEY (basis, key)
) WITHOUT ROWID;
CREATE TABLE measurements (
    run INTEGER NOT NULL REFERENCES runs, trial INTEGER NOT NULL, position INTEGER NOT NULL, name TEXT, fidelity REAL,
    value REAL, PRIMARY KEY (run, trial, position)
) WITHOUT ROWID;
"""

# Added to a store with its first warm run.
WARM_STARTS = """
CREATE TABLE IF NOT EXISTS earlier_tasks (digest TEXT PRIMARY KEY, vectors BLOB NOT NULL, losses BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS starts (digest TEXT PRIMARY KEY, description TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS run_starts (run INTEGER PRIMARY KEY REFERENCES runs, start TEXT NOT NULL REFERENCES starts)
"""

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE commands (id INTEGER PRIMARY KEY, description TEXT NOT NULL, uid TEXT);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, task TEXT NOT NULL, surrogate TEXT NOT NULL, seed INTEGER NOT NULL,
    fingerprint TEXT NOT NULL, libraries TEXT NOT NULL, accepted_libraries TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'unfinished', error TEXT NOT NULL DEFAULT '', note TEXT NOT NULL DEFAULT '',
    retries INTEGER REFERENCES runs, first_command INTEGER, last_command INTEGER, yardstick_seconds REAL,
    uid TEXT, task_basis INTEGER REFERENCES bases, surrogate_basis INTEGER REFERENCES bases
);
CREATE TABLE grid (position INTEGER PRIMARY KEY, run INTEGER NOT NULL UNIQUE REFERENCES runs);
CREATE TABLE trials (
    run INTEGER NOT NULL REFERENCES runs, trial INTEGER NOT NULL, config TEXT NOT NULL, loss REAL,
    status TEXT NOT NULL, error TEXT NOT NULL, mean REAL, std REAL, observed REAL, percentile REAL,
    fallback TEXT NOT NULL, suggest_seconds REAL NOT NULL, evaluate_seconds REAL, details TEXT,
    fidelity REAL, continues INTEGER, cost REAL, start REAL, end REAL,
    PRIMARY KEY (run, trial)
) WITHOUT ROWID;
CREATE TABLE tests (
    run INTEGER NOT NULL REFERENCES runs, trial INTEGER NOT NULL, loss REAL, error TEXT NOT NULL,
    PRIMARY KEY (run, trial)
) WITHOUT ROWID;
CREATE TABLE diagnoses (task TEXT NOT NULL, surrogate TEXT NOT NULL, fingerprint TEXT NOT NULL, rows TEXT NOT NULL);
{NEW_IN_FORMAT_2}
COMMIT;
"""
