"""Programs with one known bug each, for bench/verdicts."""
