"""Results of dirtyreg and dantzig."""
