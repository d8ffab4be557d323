"""The covariance of estimated coefficients."""
