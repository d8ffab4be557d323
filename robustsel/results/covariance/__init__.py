"""Results of elemcov and the graphs."""
