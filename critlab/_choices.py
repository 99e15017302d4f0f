"""The values that keywords and command-line options choose from."""

from typing import Literal, get_args

Species = Literal["human", "mouse", "macaque", "zebrafish", "fly", "worm"]
Scale = Literal["auto", "linear", "log"]
Method = Literal["matched", "published"]

SPECIES: tuple[Species, ...] = get_args(Species)
SCALES: tuple[Scale, ...] = get_args(Scale)
