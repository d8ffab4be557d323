"""dirtyreg and dantzig."""
