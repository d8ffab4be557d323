"""Draws what results expose. Nothing here shows a figure, and matplotlib loads on first use."""
