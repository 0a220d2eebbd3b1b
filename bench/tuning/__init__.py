"""XGBoost on one dataset: tuning, sweeps, the saved model and their reports."""
