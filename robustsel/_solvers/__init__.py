"""Optimisation without statistics."""
