"""The CI gate: baselines, the verdict and its report."""
