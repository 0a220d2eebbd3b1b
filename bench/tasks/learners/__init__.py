"""Tasks that tune a learner by cross-validation on a dataset."""
