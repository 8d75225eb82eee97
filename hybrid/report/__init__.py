"""Statistics, verdict and page, from a run's tables."""
