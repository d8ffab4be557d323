"""pmreg's objective, its tuning and its paths."""
