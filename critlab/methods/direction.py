"""Which mixture of SCTC's axes runs from early cells to late ones.

Early cells decide if they are named; else references do, or the marks of `marks.py`.
A reference is a known hierarchy: the genes that are high at its early end, and at its late end.
A mixture has one weight for each axis, and puts the early cells high.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from critlab._numeric import deciles, ranks, ratio
from critlab.methods.axes import Axes

# tests/benchmarks/potency.py chooses these five, and reports on studies that had no say in it.
POWER = 2  # of a reference's agreement is its weight, so that the most alike tissues decide
PRIOR_GENES = 40  # without a trend are added to each end, so that a few genes cannot agree by luck
DISCOUNT = 2  # the power of its axes' say that a mixture's support is multiplied by
ENOUGH = 0.1  # support, for an answer
EARLY_POWER = 2  # of how far named cells lie out along an axis, so that chance counts for little

STRONG = 0.5  # support: half an SD of the genes' trends, or three early cells in four above a later


@dataclass(frozen=True)
class Direction:
    """A mixture, who chose it, and how firmly."""

    mixture: np.ndarray
    source: str  # "early cells", "references" or "marks"
    support: float
    needed: float
    evidence: pd.DataFrame  # a row for each reference or mark, whose `vote` is for the mixture


@dataclass(frozen=True)
class Ends:
    """How the two ends of each reference lie along each axis."""

    references: pd.DataFrame  # `n_genes`, and `mature` if both ends are finished cell types
    early: np.ndarray  # references by axes: the mean trend of the early genes
    late: np.ndarray  # and minus that of the late genes
    covariance: np.ndarray  # of the trends along the axes, over all known genes
    n_genes: int  # that are known

    @classmethod
    def of(cls, found: Axes, signs: pd.DataFrame, mature: pd.Series) -> "Ends":
        """`signs` has the known genes' numbers by references: 1 if early, -1 if late, else 0.

        Along a strong axis almost any gene set follows the cells' order, since expression does.
        So a trend is measured from the mean of the genes of like expression.
        """
        trends = pd.DataFrame(found.genes[signs.index])
        trends -= trends.groupby(deciles(found.ubiquity[signs.index])).transform("mean")
        early, late = (
            (members.T @ trends.to_numpy()) / (members.sum(axis=0) + PRIOR_GENES)[:, None]
            for members in (signs.to_numpy() > 0, signs.to_numpy() < 0)
        )
        references = pd.DataFrame({"n_genes": signs.ne(0).sum(), "mature": mature})
        covariance = (trends.T @ trends).to_numpy() / max(len(trends), 1)
        return cls(references, early, -late, covariance, len(trends))

    def in_sds(self, mixtures: np.ndarray) -> np.ndarray:
        """Mixtures, scaled so that the genes' trends along each have an SD of 1."""
        variance = np.sum(mixtures @ self.covariance * mixtures, axis=-1, keepdims=True)
        return ratio(mixtures, np.sqrt(variance.clip(0)))

    @property
    def of_cell_types(self) -> np.ndarray:
        """For each axis, whether its ends are like mature cell types."""
        axes, mature = self.in_sds(np.eye(len(self.covariance))), self.references["mature"]
        likeness = agreement(self.early[mature] @ axes, self.late[mature] @ axes)
        return (np.abs(likeness) >= ENOUGH).any(axis=0)

    def votes(self, mixture: np.ndarray) -> pd.DataFrame:
        """Each reference's agreement with a mixture. Mature types count against it, either way."""
        early, late = (end @ self.in_sds(mixture) for end in (self.early, self.late))
        table = self.references.assign(early=early, late=late, vote=agreement(early, late))
        return table.assign(vote=table["vote"].mask(table["mature"], -table["vote"].abs()) + 0.0)


def agreement(early: np.ndarray, late: np.ndarray) -> np.ndarray:
    """The weaker of the two ends, or 0 if they differ. One end alone may be any dividing cell."""
    return np.median([early, late, np.zeros_like(early)], axis=0)


def mean_say(mixture: np.ndarray, say: np.ndarray) -> float:
    """From 0 to 1: how much of what goes on in the cells this mixture is."""
    return float(ratio(mixture**2 @ say, mixture @ mixture))


def judge(mixture: np.ndarray, ends: Ends, say: np.ndarray) -> Direction:
    """The support is the strongest vote for the mixture, less the strongest against."""
    table = ends.votes(mixture)
    margin = max(table["vote"].max(), 0) + min(table["vote"].min(), 0)
    support = margin * mean_say(mixture, say) ** DISCOUNT
    return Direction(mixture, "references", support, ENOUGH, table)


def by_references(ends: Ends, say: np.ndarray) -> Direction:
    """Each reference proposes the mixture that suits it best, and those that fit well prevail."""
    proposals = ends.in_sds((ends.early + ends.late) * say)
    fits = agreement(*(np.sum(end * proposals, axis=1) for end in (ends.early, ends.late)))
    weights = np.where(ends.references["mature"], 0, fits.clip(0) ** POWER)
    return judge(weights @ proposals, ends, say)


def by_early_cells(early: np.ndarray, found: Axes, ends: Ends, say: np.ndarray) -> Direction:
    """Each axis counts as far as the early cells lie out along it.

    Their lead is the chance that one lies above another cell, less the chance that it lies below.
    """
    used = found.diversity > 0
    contrast = (early - early[used].mean())[used]
    offsets = contrast @ found.cells[used]
    mixture = say * np.sign(offsets) * np.abs(offsets) ** EARLY_POWER
    lead = ratio(contrast @ ranks(found.cells[used] @ mixture), contrast @ contrast)
    support = float(lead) * mean_say(mixture, say)
    return Direction(mixture, "early cells", support, -np.inf, ends.votes(mixture))
