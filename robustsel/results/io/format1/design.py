"""Format 1's records of formulas and designs."""

from ...._records import Stored, Upgrade

UPGRADES: dict[str, Upgrade] = {"Design": lambda old: Stored("Design", old | {"absorbed": ()})}
