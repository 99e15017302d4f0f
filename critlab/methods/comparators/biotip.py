"""BioTIP: find modules among a group's unusually variable genes, and test them by random sets."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from critlab.methods.comparators import correlation
from critlab.methods.stages import Scores

# As in the authors' package.
DRAWS = 100  # subsamples of the cells, and random sets of genes
SUBSAMPLE = 0.8  # of the cells
STEADY = 0.75  # of the subsamples must mark a gene as variable
MCI_ALPHA, IC_ALPHA = 0.01, 0.05

Module = tuple[float, np.ndarray]  # its MCI and its genes


def shrunk_strengths(values: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """|r| between genes, shrunk towards 0 by the share of Σr² that noise explains. Diagonal 0."""
    n_cells, r = len(values), correlation.correlations(values, dtype)
    squares, total = correlation.unit_columns(values) ** 2, float((r**2).sum())
    fourth_moments = (squares.sum(axis=1) ** 2).sum() - (squares**2).sum()
    noise = (n_cells * fourth_moments - total) / (n_cells - 1)
    return np.abs(r) * float(1 - np.clip(noise / total, 0, 1) if total else 0)


def ic_shrink(values: np.ndarray) -> float:
    between_cells = correlation.mean_cell_correlation(values)
    between_genes = correlation.mean_strength(shrunk_strengths(values))
    return between_genes / between_cells if between_cells else 0.0


def preselect(
    values: np.ndarray, usual_variance: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """The genes whose relative variance is in the top share in most subsamples."""
    size, centred = int(SUBSAMPLE * len(values)), values - values.mean(axis=0)
    drawn = rng.permuted(np.tile(np.arange(len(values)) < size, (DRAWS, 1)), axis=1) / size
    variance = drawn @ centred**2 - (drawn @ centred) ** 2
    ratio = np.round(variance / np.maximum(usual_variance, 1e-12), 9)
    cut = np.quantile(ratio, 1 - share, axis=1, keepdims=True)
    return np.flatnonzero(((ratio >= cut) & (ratio > 0)).mean(axis=0) > STEADY)


def modules(values: np.ndarray, genes: np.ndarray, fdr: float, smallest: int) -> list[Module]:
    """Walktrap communities of the significant correlations among `genes`, the best MCI first."""
    import igraph

    if len(genes) < smallest:
        return []
    pairs = np.transpose(np.triu_indices(len(genes), 1))
    strength = np.abs(correlation.correlations(values[:, genes]))[*pairs.T].round(9)
    pvalues = 2 * correlation.null_correlation(len(values)).sf(strength)
    linked = stats.false_discovery_control(pvalues.clip(max=1)) < fdr
    graph = igraph.Graph(len(genes), pairs[linked].tolist())
    communities = graph.community_walktrap(strength[linked].tolist(), steps=4).as_clustering()
    # As in the authors' package, "outside" is the whole preselected matrix with its diagonal.
    r_out = shrunk_strengths(values[:, genes]).mean() + 1 / len(genes)

    def mci(members: np.ndarray) -> float:
        r_in = correlation.mean_strength(shrunk_strengths(values[:, members]))
        return values[:, members].std(axis=0, ddof=1).mean() * r_in / r_out

    found = [(mci(genes[c]), genes[c]) for c in communities if len(c) >= smallest]
    return sorted(found, key=lambda module: -module[0])


def score(found: Sequence[Module], n_genes: int) -> Scores:
    """The MCI of the first module, which is also its members' gene score; 0 without one."""
    index, members = found[0] if found else (0.0, np.empty(0))
    return Scores(index, genes=index * np.isin(np.arange(n_genes), members))


def random_set_test(
    groups: Sequence[np.ndarray], own: int, module: Module, rng: np.random.Generator
) -> tuple[float, bool]:
    """The larger p-value of the MCI and Ic tests, and whether the module meets every condition."""
    (index, members), n_genes = module, groups[0].shape[1]
    pooled = shrunk_strengths(np.vstack(groups), np.float32)
    to_all, sds = pooled.sum(axis=1), np.array([group.std(axis=0, ddof=1) for group in groups])
    size, random_mci, random_ic = len(members), list[float](), list[float]()
    for _ in range(DRAWS):
        chosen = rng.choice(n_genes, size, replace=False)
        inside = pooled[np.ix_(chosen, chosen)].sum()
        r_out = (to_all[chosen].sum() - inside) / max(size * (n_genes - size), 1)
        r_in = (inside + size) / size**2
        random_mci.extend(sds[:, chosen].mean(axis=1) * r_in / max(r_out, 1e-12))
        random_ic.extend(ic_shrink(group[:, chosen]) for group in groups)
    own_ic = [ic_shrink(group[:, members]) for group in groups]
    p_mci = float(np.mean(np.array(random_mci) >= index))
    p_ic = float(np.mean(np.array(random_ic) >= own_ic[own]))
    passed = p_mci < MCI_ALPHA and p_ic < IC_ALPHA and np.argmax(own_ic) == own
    return max(p_mci, p_ic), bool(passed)


def published(
    groups: list[np.ndarray],
    own: int,
    options: tuple[float, float, int],
    min_mci: float,
    rng: np.random.Generator,
) -> tuple[Scores, float, bool]:
    """The score of the stage `groups[own]`, its p-value, and whether it is critical.

    `options` are the share of genes to preselect, the `fdr` and the `smallest` module.
    """
    share, fdr, smallest = options
    elsewhere = np.vstack(groups[:own] + groups[own + 1 :]).var(axis=0, ddof=1)
    found = modules(groups[own], preselect(groups[own], elsewhere, share, rng), fdr, smallest)
    candidates = [module for module in found[:2] if module[0] >= min_mci]
    tests = [random_set_test(groups, own, module, rng) for module in candidates]
    pvalue, passed = min(tests, key=lambda test: (not test[1], test[0]), default=(1.0, False))
    return score(found, len(elsewhere)), pvalue, passed
