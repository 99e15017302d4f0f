"""The default CCNE's test: has the local score of some set of genes risen?

Each cell's own top 5% fills with stray values, and hides a module among thousands of genes.
So half of the cells choose the genes whose mean local score rose most, and the other half test
the sum of those genes' local scores.
A gene's SD follows its mean, so its rise is measured against what its new mean would bring.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from critlab._numeric import ratio, top_count
from critlab.methods.cuts import is_shell
from critlab.methods.rises import Replicates, Spreads, leaps_after, movement, width
from critlab.methods.soft_mode.cells import components, regress_out
from critlab.methods.soft_mode.groups import Groups
from critlab.methods.soft_mode.limits import LENIENT
from critlab.methods.stages import Estimate

MIN_RISE = 1.1  # a shared SD that grows 1.5-fold raises each of its genes' SDs about this much
STILL = 0.5  # SDs: a gene whose mean has moved further is in transit, and is not chosen
FEWEST_GENES = 10  # in a module, since the local scores of fewer are 0 in most cells
GENES_PER_BIN = 50  # give the typical score at one level of expression to about 10%
# The fewest that give a weight, in groups of ten times as many cells. With more, nearly every edge
# has a weight already, and the further ones that correlation adds lower the entropy.
NEIGHBOURS = 2
FLARE = 10  # times the widest gene's SD: more than switching a gene on can bring, on a log scale
ROUNDS = 3  # of halving the cells, so that the luck of one draw has little say

Half = list[np.ndarray]  # for each sample: local scores, as cells by genes


@dataclass(frozen=True)
class Module:
    """The genes that rose at one stage."""

    rise: Estimate  # ln(the sum of their local scores / what was expected)
    chosen: np.ndarray  # per gene: the share of the halves that chose it
    sums: Spreads

    @property
    def is_measured(self) -> bool:
        """False without genes, or if so few cells score that the error is as large as the sum."""
        return bool(self.chosen.any() and self.rise.variance < 1)


def score_halves(
    samples: Sequence[np.ndarray],
    local_scores: Callable[[np.ndarray], np.ndarray],
    size: int,
    rng: np.random.Generator,
) -> list[Half]:
    """Pairs of halves, each scored in groups of its own cells so as to owe nothing to the other."""

    def scored(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
        groups = np.resize(cells, (-(-len(cells) // size), size))  # the last is topped up
        local = np.vstack([local_scores(values[group]) for group in groups])
        return local[: len(cells)].astype(np.float32)

    halves = []
    for _ in range(ROUNDS):
        drawn = [rng.permutation(len(x))[: len(x) // 2 * 2].reshape(2, -1) for x in samples]
        for side in (0, 1):
            halves.append([scored(x, cells[side]) for x, cells in zip(samples, drawn, strict=True)])
    return halves


def typical_score(means: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Stages by genes: the usual score of a gene with this mean. Too few genes show no trend."""
    if (n_bins := means.shape[1] // GENES_PER_BIN) < 2:
        return np.ones(means.shape)
    bins = np.array_split(np.argsort(means, axis=None, kind="stable"), n_bins)
    level, score = ([x.flat[members].mean() for members in bins] for x in (means, scores))
    return np.interp(means, level, score)


def centre_flares(stages: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Take out a move of the mean that comes with a flare of the SD, and is undone a stage later.

    A system that no longer recovers keeps whatever offset it was given, so this is no transit.
    """
    means, widest = [x.mean(axis=0) for x in stages], [x.std(axis=0).max() for x in stages]
    centred = list(stages)
    for t in range(1, len(stages) - 1):
        usual = max(widest[t - 1], widest[t + 1])
        if widest[t] > FLARE * usual and abs(means[t + 1] - means[t - 1]).max() < usual:
            centred[t] = stages[t] - means[t] + means[t - 1]
    return centred


def find_modules(
    halves: Sequence[Half],
    stages: Sequence[np.ndarray],
    replicates: Replicates,
    top_fraction: float,
) -> list[Module]:
    """One for each stage after the first. `stages` holds their values, as cells by genes."""
    means, sds = (np.array([f(x, axis=0, dtype=float) for x in stages]) for f in (np.mean, np.std))
    sizes, n_cells = np.array(list(map(len, halves[0]))), np.array(list(map(len, stages))) / 2
    scores = np.array([replicates.to_stage @ [x.mean(axis=0) for x in half] for half in halves])
    typical = typical_score(means, scores.mean(axis=0))
    scatter = np.sqrt(np.mean([x.var(axis=0) for half in halves for x in half], axis=0))

    def module(t: int) -> Module:
        weights = n_cells[:t] / n_cells[:t].sum()
        before, sd = weights @ scores[:, :t], np.sqrt(weights @ sds[:t] ** 2)
        moved = np.where(leaps_after(means, sds[t], t), 0, movement(means, t))
        trend = np.maximum(ratio(typical[t], weights @ typical[:t]), 1)
        expected = before * trend * ratio(np.hypot(sd, moved), sd, 1)
        gain = ratio(scores[:, t] - expected, scatter).round(5)
        is_still = moved < STILL * sds[t]
        count = min(max(top_count(top_fraction, len(sd)), FEWEST_GENES), is_still.sum())
        ranked = np.argsort(np.where(is_still, -gain, np.inf), kind="stable")[:, :count]

        moments, allowance = [], []
        for number, half in enumerate(halves):
            genes = ranked[number ^ 1]  # those that the other half of the pair chose
            sums = [x[:, genes].sum(axis=1, dtype=float) for x in half]
            moments.append([(own.mean(), own.var(ddof=1)) for own in sums])
            allowance.append(ratio(expected[number, genes].sum(), before[number, genes].sum(), 1))
        mean, variance = np.moveaxis(np.array(moments), -1, 0)
        # A small sample can score 0 or look tidy by chance. So each is given one average cell's
        # worth of score, and its scatter is pooled with that of the median sample.
        mean += mean.mean() / sizes + 1e-12
        usual = np.median(variance := variance.mean(axis=0))
        variance = np.maximum((variance + usual) / 2, usual)
        errors = np.mean(variance / mean**2, axis=0) / sizes + 1e-12
        found = Spreads(np.log(mean), errors, n_cells, replicates)
        chosen = np.bincount(ranked.ravel(), minlength=len(sd)) / len(halves)
        return Module(found.rise(t, found.earlier(t) * allowance), chosen, found)

    return [module(t) for t in range(1, len(stages))]


def verdict(
    module: Module,
    stages: Sequence[np.ndarray],
    t: int,
    nuisance: np.ndarray,
    rng: np.random.Generator,
) -> str:
    """What a stage deserves whose module has risen significantly."""
    genes = module.chosen >= 0.5
    if min(np.exp(module.rise.score), module.sums.over_first(t)) < MIN_RISE or not genes.any():
        return "wider"
    axis = components((stages[t] - stages[t].mean(axis=0)) * genes, 1, rng).sum(axis=1)
    places = [x @ axis for x in stages]
    now, after = places[t], places[min(t + 1, len(stages) - 1)]
    is_technical = regress_out(now[:, None], nuisance).var() < now.var() / 2
    is_mixed = Groups.of(now).are_two(LENIENT)
    if is_technical or is_mixed or is_shell(stages[t] - stages[0].mean(axis=0), axis, rng):
        return "confounded"
    # A few leaders move each gene's mean too little to rule it out, but the module's clearly.
    means, spread = np.array([own.mean() for own in places]), width(now)[0]
    if movement(means, t) > STILL * spread and not leaps_after(means, spread, t):
        return "in transit"
    moves_on = abs(after.mean() - now.mean()) > spread or Groups.of(after).may_be_two
    stays = t + 1 < len(stages) and not moves_on and module.sums.is_as_wide(t + 1, t)
    return "wider" if stays else "critical"
