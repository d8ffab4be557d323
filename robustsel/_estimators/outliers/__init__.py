"""Split the rows of a regression into kept and flagged."""
