"""What every estimator needs besides learning: checks, parallel work, progress and records."""
