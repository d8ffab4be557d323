"""From format 1 to format 2: for each record that changed, a function from the old to the new.

A function sees its record's own fields as format 1 has them, and the records within them already
in format 2. An option that format 1 lacks gets the value that reproduces the old fit.
"""

from . import covariance, design, inference, regression, structured

UPGRADES = (
    design.UPGRADES
    | regression.UPGRADES
    | inference.UPGRADES
    | structured.UPGRADES
    | covariance.UPGRADES
)
