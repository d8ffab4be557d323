"""Least trimmed squares, plain and sparse."""
