"""A regression in working form, the selection of its terms, and its refit."""
