"""The bundled data sets and their credits."""

from importlib.resources import files

import pandas as pd

_CREDITS = {
    "education": "Education spending of the US states; response Y. Chatterjee and Price (1977).",
    "fatalities": "Traffic deaths and beer taxes in 48 US states, 1982 to 1988; response fatal. "
    "Ruhm (1996), as distributed with Stock and Watson (2007).",
    "hbk": "Artificial data with ten bad leverage points; response Y. "
    "Hawkins, Bradu and Kass (1984).",
    "salinity": "Salinity of Pamlico Sound; response Y. Ruppert and Carroll (1980).",
    "stackloss": "Ammonia lost by a nitric acid plant; response stack.loss. Brownlee (1965).",
    "starsCYG": "The star cluster CYG OB1; response log.light. Rousseeuw and Leroy (1987).",
    "telef": "Telephone calls from Belgium; response Calls. Rousseeuw and Leroy (1987).",
    "wood": "Specific gravity of wood; response y. Draper and Smith (1966), "
    "as contaminated in Rousseeuw and Leroy (1987).",
}


def names() -> list[str]:
    """List the bundled data sets."""
    return list(_CREDITS)


def credit(name: str) -> str:
    """Describe a bundled data set, and name the people who published it."""
    if name not in _CREDITS:
        raise ValueError(f"There is no data set {name!r}. Choose from {', '.join(_CREDITS)}.")
    return _CREDITS[name]


def load(name: str) -> pd.DataFrame:
    """Load a bundled data set.

    Parameters
    ----------
    name : str
        One of :func:`names`.

    Returns
    -------
    DataFrame
        A fresh copy, with rows labelled from 0 and the source in ``attrs["credit"]``.

    Examples
    --------
    >>> import robustsel as rs
    >>> rs.datasets.load("stackloss").shape
    (21, 4)
    """
    source = credit(name)
    with (files(__package__) / "data" / f"{name}.csv").open(encoding="utf-8") as stream:
        frame = pd.read_csv(stream)
    frame.attrs["credit"] = source
    return frame
