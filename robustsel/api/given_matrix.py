"""Read and check a covariance matrix that the user computed."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dpotrf

from .._estimators.covariance.moments import as_correlation
from .._typing import Array
from ..exceptions import DataError, listing

MAX_VARIABLES = 10_000
# On the scale of correlations. These pass what single precision leaves behind.
_ASYMMETRY = 1e-6
_NEGATIVE = 1e-6


def check_width(p: int) -> None:
    if p > MAX_VARIABLES:
        raise DataError(
            f"A covariance of {p:,} columns needs {8 * p * p / 1e9:,.1f} GB for each of several "
            f"copies, and the limit is {MAX_VARIABLES:,} columns. Choose fewer columns."
        )


def read_covariance(cov: Any) -> tuple[tuple[str, ...], Array]:
    """Return the names and a symmetric, positive semidefinite copy of ``cov``."""
    try:
        shape = np.shape(cov)
    except ValueError as error:
        raise DataError("cov= must be a square matrix, but its rows differ in length.") from error
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2:
        raise DataError(
            f"cov= must be a square matrix of 2 columns or more, but has shape {shape}. For rows "
            "of data, pass a formula and data."
        )
    check_width(shape[0])
    if isinstance(cov, pd.DataFrame):
        cov = _aligned(cov)
    names = tuple(map(str, getattr(cov, "columns", range(shape[0]))))
    if len(set(names)) < len(names):
        repeated = pd.Index(names)[pd.Index(names).duplicated()]
        raise DataError(f"cov= repeats the name {listing(repeated)}. Give each column its own.")
    try:
        casting: Any = "safe" if np.iscomplexobj(cov) else "unsafe"
        matrix = np.asarray(cov).astype(float, order="C", casting=casting)
    except (TypeError, ValueError) as error:
        raise DataError("cov= must hold real numbers only, with the names as labels.") from error
    _check_entries(matrix, names)
    matrix = matrix / 2 + matrix.T / 2
    _check_semidefinite(matrix, names)
    return names, matrix


def _aligned(cov: pd.DataFrame) -> pd.DataFrame:
    """Put the rows in the order of the columns, unless the rows are only numbered."""
    rows, columns = cov.index.map(str), cov.columns.map(str)
    if rows.equals(columns) or cov.index.equals(pd.RangeIndex(len(cov))) or not columns.is_unique:
        return cov
    if set(rows) != set(columns):
        raise DataError(
            f"cov= has no row for column {listing(columns.difference(rows))}. Give its rows and "
            "columns the same labels."
        )
    return cov.iloc[rows.get_indexer(columns)]


def _check_entries(matrix: Array, names: tuple[str, ...]) -> None:
    for i, j in np.argwhere(~np.isfinite(matrix))[:1]:
        raise DataError(
            f"cov= is {matrix[i, j]} for {names[i]} and {names[j]}. Leave out a column that has "
            "no covariance, or pass a formula and data."
        )
    for j in np.flatnonzero(np.diag(matrix) < 0)[:1]:
        raise DataError(f"cov= gives {names[j]} a negative variance, {matrix[j, j]:g}. Correct it.")
    scales = np.sqrt(np.diag(matrix))
    sizes = np.outer(scales, scales)
    for i, j in np.argwhere(np.abs(matrix - matrix.T) > _ASYMMETRY * sizes)[:1]:
        raise DataError(
            f"cov= is not symmetric: {names[i]} and {names[j]} have both {matrix[i, j]:.8g} and "
            f"{matrix[j, i]:.8g}. Fill in both triangles alike."
        )
    for i, j in np.argwhere(np.abs(matrix) > (1 + _ASYMMETRY) * sizes)[:1]:
        raise DataError(
            f"cov= is not positive semidefinite: it gives {names[i]} and {names[j]} a correlation "
            "beyond 1 in size. Correct it, or pass a formula and data."
        )


def _check_semidefinite(matrix: Array, names: tuple[str, ...]) -> None:
    varies = np.flatnonzero(np.diag(matrix) > 0)
    if not len(varies):
        return
    padded = as_correlation(
        matrix if len(varies) == len(matrix) else matrix[np.ix_(varies, varies)]
    )
    np.fill_diagonal(padded, 1 + _NEGATIVE * np.sqrt(len(varies)))
    if failed := dpotrf(padded.T, overwrite_a=True, clean=False)[1]:
        raise DataError(
            f"cov= is not positive semidefinite: no data could give {names[varies[failed - 1]]} "
            "these covariances with the columns before it. Rounding or pairwise deletion can do "
            "this; compute it from complete rows, or pass a formula and data."
        )
