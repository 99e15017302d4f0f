"""Where the lines are drawn. A verdict that changes between the three sets is borderline."""

from typing import NamedTuple

from critlab.methods.stages import ALPHA


class Limits(NamedTuple):
    alpha: float  # the chance of a false alarm in the whole course
    effect: float  # a factor on `min_effect`
    valley: float  # the density between two groups must fall to this share of the lower peak
    gain: float  # the log likelihood that two bell curves must gain over one
    share: float  # of the cells must be in the smaller fate
    moved: float  # each fate must have left the start by this share of the gap between them
    spread: float  # the two fates together must be this many times as wide as the earlier cells


LENIENT = Limits(ALPHA * 4, effect=0.95, valley=0.4, gain=7, share=0.15, moved=0.1, spread=1.25)
USUAL = Limits(ALPHA, effect=1, valley=0.3, gain=10, share=0.2, moved=0.15, spread=1.5)
STRICT = Limits(ALPHA / 4, effect=1.05, valley=0.2, gain=14, share=0.25, moved=0.2, spread=1.75)
