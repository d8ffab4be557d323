"""Save, load and pickle results, all as one zip of ``state.json`` and ``.npy`` arrays.

A file of an earlier format is upgraded one format at a time before any object is built.
"""

import json
import os
import zipfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import numpy as np

from ..._records import Stored, Upgrade
from ..._typing import Array
from . import format1
from .codec import build, decode, encode, map_records

FORMAT, VERSION = "robustsel", 2
_UPGRADES = {1: format1.UPGRADES}


def write(results: Any, file: IO[bytes]) -> None:
    arrays: list[Array] = []
    state = {"format": FORMAT, "version": VERSION, "results": encode(results, arrays)}
    text = json.dumps(state)
    try:  # a file that will not load is found out now, while the fit still exists
        decode(json.loads(text)["results"], arrays.__getitem__)
    except (ValueError, TypeError, LookupError, NotImplementedError) as error:
        raise ValueError(
            f"Cannot save this fit, because a label would not load again: {error}. Convert the "
            "index to text before fitting, or pass data=False."
        ) from error
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("state.json"), text)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def save(results: Any, path: str | os.PathLike[str]) -> None:
    """Write beside ``path`` and then rename, so that a failure leaves an old file whole."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: its folder does not exist.")
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            write(results, file)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str] | IO[bytes], env: Mapping[str, Any] | None = None) -> Any:
    """Read a fit that ``save`` wrote.

    Loading runs no code, but ``predict`` evaluates the saved formula, and a formula is code.

    Parameters
    ----------
    path : path or binary file
    env : dict, optional
        Your own functions that the formula calls, by name. Only ``predict`` needs them.

    Returns
    -------
    Results

    Examples
    --------
    >>> import tempfile, robustsel as rs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rs.ltsreg("Y ~ .", rs.datasets.load("hbk")).save(f"{folder}/hbk.fit")
    ...     rs.load(f"{folder}/hbk.fit").nobs
    75
    """
    if not isinstance(env, Mapping | None):
        raise ValueError("env= must be a dict from names to functions, such as {'f': f}.")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, env or {})
    except (FileNotFoundError, IsADirectoryError, PermissionError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(
            f"Cannot load {path}, which is damaged or not a fit that this robustsel can read: "
            f"{error}."
        ) from error


def _upgrade(upgrades: Mapping[str, Upgrade], stored: Stored) -> Stored:
    return upgrades[stored.name](stored.fields) if stored.name in upgrades else stored


def _read(archive: zipfile.ZipFile, env: Mapping[str, Any]) -> Any:
    def read_array(number: int) -> Array:
        with archive.open(f"{number}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # reaching the end is what verifies the checksum
                raise ValueError("an array has the wrong size")
        return array

    if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
        raise ValueError("it is a compressed archive")
    state = json.loads(archive.read("state.json"))
    if state["format"] != FORMAT:
        raise ValueError("another program wrote it")
    if state["version"] > VERSION:
        raise ValueError(f"it has the newer format {state['version']}, so upgrade robustsel")
    stored = decode(state["results"], read_array)
    for version in range(state["version"], VERSION):
        stored = map_records(stored, partial(_upgrade, _UPGRADES[version]))
    results = map_records(stored, partial(build, env=env))
    if not hasattr(results, "summary"):
        raise ValueError("it holds no fit")
    return results


# Pickles name this function, and its public name is the one that never moves.
load.__module__ = "robustsel"
