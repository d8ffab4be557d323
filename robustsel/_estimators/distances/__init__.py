"""Robust distances of rows from the bulk of the data."""
