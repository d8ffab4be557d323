"""The sizes past which a design is refused, before any of it is built."""

from ..exceptions import FormulaError

MAX_CELLS = 500_000_000
MAX_COLUMNS = 1_000_000
MAX_MARGINS = 10_000_000
MAX_KNOTS = 1_000
# A fit's work grows as rows times columns squared. For terms of more than MANY_LEVELS indicators it
# may reach MAX_FACTOR_WORK, which is several seconds; beyond that they are to be absorbed.
MANY_LEVELS, MAX_FACTOR_WORK = 100, 2_500_000_000
_HUGE = 10**18


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a design of at least this many columns, with the memory that it would need."""
    if n_rows * n_columns > MAX_CELLS or n_columns > MAX_COLUMNS:
        n_columns = min(n_columns, _HUGE)
        raise FormulaError(
            f"The formula expands to at least {n_columns:,} columns, which for {n_rows:,} rows "
            f"needs {8 * n_rows * n_columns / 1e9:,.1f} GB. The limits are {MAX_COLUMNS:,} columns "
            f"and {MAX_CELLS:,} cells. Use fewer interactions or merge factor levels."
        )


def check_margins(count: int) -> None:
    """Refuse interactions that contain too many lower terms to keep track of."""
    if count > MAX_MARGINS:
        raise FormulaError(
            f"The formula's interactions contain {min(count, _HUGE):,} lower terms between them; "
            f"the limit is {MAX_MARGINS:,}. Use interactions of a lower order."
        )
