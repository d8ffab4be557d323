"""Format 1's records of formulas and designs."""

from ...._records import Upgrade

UPGRADES: dict[str, Upgrade] = {}
