"""Diagnostics that repeat a fit."""
