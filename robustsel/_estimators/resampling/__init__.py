"""Repeat a fit on resampled or spoilt data."""
