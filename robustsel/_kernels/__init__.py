"""Compiled loops. Matrices of data are (columns, rows) and C-contiguous."""
