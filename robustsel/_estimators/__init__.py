"""Estimators: arrays in, frozen records out."""
