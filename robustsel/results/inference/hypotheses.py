"""Read linear hypotheses about coefficients."""

from typing import Any

import numpy as np

from ..._design import Spec
from ..._typing import Array
from ...exceptions import listing


def _term_named(text: str, spec: Spec) -> int | None:
    """Find a term by its name, with the parts of an interaction in any order."""
    if text in spec.term_names:
        return spec.term_names.index(text)
    parts = sorted(part.strip() for part in text.split(":"))
    return next(
        (t for t, name in enumerate(spec.term_names) if sorted(name.split(":")) == parts), None
    )


def _from_text(text: str, spec: Spec) -> tuple[Array, Array]:
    from patsy import DesignInfo, PatsyError

    names = spec.column_names
    for pieces in ([text], text.split(",")):
        terms = [term for piece in pieces if (term := _term_named(piece, spec)) is not None]
        if len(terms) == len(pieces):
            bounds = spec.bounds
            matrix = np.vstack(
                [np.eye(bounds[t + 1] - bounds[t], len(names), bounds[t]) for t in terms]
            )
            return matrix, np.zeros(len(matrix))
    # patsy is slow with thousands of names, and needs only those that occur.
    columns = [j for j, name in enumerate(names) if name in text] or [0]
    try:
        parsed = DesignInfo([names[j] for j in columns]).linear_constraint(text)
    except (PatsyError, ValueError, IndexError) as error:  # the last for an empty text
        raise ValueError(
            f"Cannot read the hypothesis {text!r}. Write linear equations such as 'a = 2 * b' "
            f"in the names of params: {listing(names, 10)}."
        ) from error
    matrix = np.zeros((len(parsed.coefs), len(names)))
    matrix[:, columns] = parsed.coefs
    return matrix, parsed.constants.ravel()


def read_hypothesis(hypothesis: Any, spec: Spec, active: Array) -> tuple[Array, Array]:
    """Return ``R``, over the active columns, and ``q`` of the hypothesis ``R b = q``."""
    texts = [hypothesis] if isinstance(hypothesis, str) else hypothesis
    if isinstance(texts, list | tuple) and texts and all(isinstance(t, str) for t in texts):
        matrices, constants = zip(*(_from_text(text, spec) for text in texts), strict=True)
        matrix, values = np.vstack(matrices), np.concatenate(constants)
    else:
        pair = isinstance(hypothesis, tuple) and len(hypothesis) == 2 and np.ndim(hypothesis[0])
        left, right = hypothesis if pair else (hypothesis, 0.0)
        matrix = np.atleast_2d(np.asarray(left, float))
        if matrix.shape[1:] != active.shape or np.size(right) not in (1, len(matrix)):
            raise ValueError(
                f"R needs a column for each of the {len(active):,} entries of params, and q a "
                f"value for each row of R, but R has the shape {matrix.shape}."
            )
        values = np.broadcast_to(np.ravel(right).astype(float), len(matrix))
    if not (np.isfinite(matrix).all() and np.isfinite(values).all() and matrix.any(axis=1).all()):
        raise ValueError("Each equation must be finite, and involve at least one coefficient.")
    if (dropped := np.flatnonzero(matrix.any(axis=0) & ~active)).size:
        raise ValueError(
            f"The fit dropped {listing(spec.column_names[j] for j in dropped)}, so there is "
            "nothing to test. Name the term in pmreg's keep= to estimate it, unless it is aliased."
        )
    return matrix[:, active], values
