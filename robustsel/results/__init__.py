"""Results label and present what the estimators found."""
