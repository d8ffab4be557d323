"""Robust regression with absorbed fixed effects."""
