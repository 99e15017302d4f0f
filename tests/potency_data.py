"""Made-up cells whose developmental order is known."""

import numpy as np
import pandas as pd
from anndata import AnnData

import critlab as cl


def counts(means, seed=0, genes=None):
    x = np.random.default_rng(seed).poisson(means).astype(float)
    obs = pd.DataFrame(index=[f"c{i:03d}" for i in range(len(x))])
    genes = [f"made_up{i:03d}" for i in range(x.shape[1])] if genes is None else genes
    return AnnData(x, obs, pd.DataFrame(index=genes))


def lineage(n=150, *, narrowing=0.0, named=False):
    """200 genes fall with time and 200 rise. With `named`, 60 that fall are cell-cycle genes.

    Positive `narrowing` makes late cells express fewer genes, negative more.
    """
    rng, time = np.random.default_rng(1), np.linspace(-1, 1, n)
    slopes = np.concatenate([-np.ones(200), np.ones(200), np.zeros(100)])
    levels = np.concatenate([np.tile(rng.normal(0, 0.7, 200), 2), rng.normal(0, 0.7, 100)])
    spread = 1 + narrowing * time[:, None]
    means = np.exp(spread * levels + np.outer(time, slopes))
    genes = [f"made_up{i:03d}" for i in range(500)]
    if named:
        genes[:60] = cl.datasets.cell_cycle_genes()[:60]
    adata = counts(1000 * means / means.sum(axis=1, keepdims=True), genes=genes)
    adata.obs["time"] = time
    adata.obs["stage"] = pd.qcut(time, 3, labels=["d0", "d1", "d2"])
    return adata


def tissue(reference="duodenum markers", *, other=0.0, two_groups=False, ends=(-1, 1), n=300):
    """Human genes, of which 100 at each end of a reference have the slopes `ends` over time.

    200 other genes have a slope of `other` along `obs["other"]`, which owes nothing to time.
    """
    rng, time = np.random.default_rng(2), np.linspace(-1, 1, n)
    listed = cl.datasets.potency_references()
    early, late = (rng.permutation(listed.loc[reference, end].split()) for end in ("early", "late"))
    taken = set(" ".join(listed[["early", "late"]].to_numpy().ravel()).split())
    rest = sorted(set(cl.datasets.orthologues("mouse")["human_symbol"]) - taken)
    genes = [*early[:100], *late[:100], *rng.permutation(rest)[:1300]]
    beside = rng.choice([-1, 1], n) if two_groups else rng.uniform(-1, 1, n)
    log_means = np.tile(rng.normal(0, 0.3, len(genes)), (n, 1))
    log_means[:, :200] += np.outer(time, np.repeat(ends, 100))
    log_means[:, 200:400] += np.outer(beside, np.repeat([-other, other], 100))
    adata = counts(2 * np.exp(log_means), genes=genes)
    adata.obs["time"], adata.obs["other"] = time, beside
    adata.obs["stage"] = pd.qcut(time, 3, labels=["d0", "d1", "d2"])
    return adata
