"""Read and check a covariance matrix that the user computed."""

import mmap
from typing import Any

import numpy as np
import pandas as pd

from .._estimators.covariance.moments import as_correlation, from_spectrum
from .._estimators.covariance.repair import is_definite
from .._typing import Array
from ..exceptions import DataError, Note, listing

MAX_VARIABLES = 10_000
# On the scale of correlations. These pass what single precision leaves behind.
_ASYMMETRY = 1e-6
_NEGATIVE = 1e-6
_LEAST_REFUSED = 0.5  # the size of a negative eigenvalue
_HIGHEST_FLOOR = 0.2  # a higher one would visibly shrink the correlations
_SMALL_BYTES = 1e8


def check_width(p: int, matrices: int) -> None:
    """Refuse a fit at once if the system will not grant memory for so many p x p matrices."""
    if p > MAX_VARIABLES:
        raise DataError(
            f"A covariance of {p:,} columns needs {8 * p * p / 1e9:,.1f} GB for each of several "
            f"copies, and the limit is {MAX_VARIABLES:,} columns. Choose fewer columns."
        )
    if (size := 8 * p * p * matrices) > _SMALL_BYTES:
        try:
            mmap.mmap(-1, size).close()  # reserves the pages, but touches none
        except OSError as error:
            raise DataError(
                f"This fit of {p:,} columns needs about {size / 1e9:,.1f} GB of memory, which is "
                "more than this process may use. Choose fewer columns."
            ) from error


def read_covariance(cov: Any, n: int, matrices: int) -> tuple[tuple[str, ...], Array, list[Note]]:
    """Return the names and a symmetric, positive semidefinite copy of ``cov``."""
    try:
        shape = np.shape(cov)
    except ValueError as error:
        raise DataError("cov= must be a square matrix, but its rows differ in length.") from error
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 2:
        raise DataError(
            f"cov= must be a square matrix of 2 columns or more, but has shape {shape}. For rows "
            "of data, leave out cov=."
        )
    check_width(shape[0], matrices)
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
    return names, matrix, _made_semidefinite(matrix, names, n)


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
    for i, j in np.argwhere(np.abs(matrix) > (1 + _LEAST_REFUSED) * sizes)[:1]:
        raise DataError(
            f"cov= is not positive semidefinite: it gives {names[i]} and {names[j]} a correlation "
            "beyond 1 in size. Correct it, or pass a formula and data."
        )


def _made_semidefinite(matrix: Array, names: tuple[str, ...], n: int) -> list[Note]:
    """Repair in place what rounding, pairwise deletion or a transform of ranks can explain."""
    varies = np.flatnonzero(np.diag(matrix) > 0)
    block = np.ix_(varies, varies)
    part = matrix if len(varies) == len(matrix) else matrix[block]
    if not len(varies) or is_definite(part, -_NEGATIVE * np.sqrt(len(varies))):
        return []
    values, vectors = np.linalg.eigh(as_correlation(part))
    # Independent errors of 1 / sqrt(n) in the entries move an eigenvalue by up to 2 sqrt(p / n).
    if -values[0] > max(_LEAST_REFUSED, 3 * np.sqrt(len(varies) / n)):
        involved = listing(names[j] for j in varies[np.argsort(-np.abs(vectors[:, 0]))[:3]])
        raise DataError(
            f"cov= is not positive semidefinite: its correlations have an eigenvalue of "
            f"{values[0]:.2g}, too low for the sampling error of {n:,} rows. Check the entries of "
            f"{involved}, or pass the data."
        )
    # The errors are at least as large as that eigenvalue, so no smaller one can be trusted.
    scales, floor = np.sqrt(part.diagonal()), min(-values[0], _HIGHEST_FLOOR)
    matrix[block] = from_spectrum(np.maximum(values, floor), vectors) * np.outer(scales, scales)
    text = (
        "cov= was not positive semidefinite, as happens with pairwise or rank correlations. It "
        f"was repaired: the least eigenvalue of its correlations went from {values[0]:.2g} to "
        f"about {floor:.2g}, and the variances were kept."
    )
    return [Note(text)]
