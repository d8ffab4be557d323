"""pmreg for binary, count and positive responses."""
