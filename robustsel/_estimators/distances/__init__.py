"""Robust distances of rows from the bulk of the data.

One engine serves the regressions' leverage (``predictors``) and the covariance fits' outliers
(``remote_rows``): put the columns on a robust scale (``standardize``), grow a clean reference
(``forward_search``), measure each row against the others in it (``mahalanobis``), and compare
with a quantile (``cutoffs``).
"""
