"""The time courses of the detector benchmark: the simulator's, and some that it does not make."""

from functools import cache

import look_alikes
import numpy as np
import pandas as pd
from anndata import AnnData

import critlab as cl

SIZES, EVENT = look_alikes.SIZES, look_alikes.EVENT
SMALLEST = 4
EFFECTS = {
    "doubled": ("fold", 2, EVENT),
    "tripled": ("fold", 3, EVENT),
    "branch": ("branch", 3, EVENT),
    "doubled_smallest": ("fold", 2, SMALLEST),
    "tripled_smallest": ("fold", 3, SMALLEST),
}
SHUFFLES = {"shuffled": (54, 60, 33, 64, 60), "shuffled_unequal": (110, 45, 20, 96)}
RESCALED = ("shallow_log", "shallow_tpm", "deep_tpm")
HOME_MADE = ("heavy_tails", "eight_genes", "bending_path", "unlisted_cycle", "ninefold_drift")
NULLS = [*cl.sim.NULLS, *RESCALED, *HOME_MADE, *look_alikes.NULLS, *SHUFFLES]
NULLS += ["ambient_rna", "myoblast_genes"]
TIPPING = [*EFFECTS, *look_alikes.TIPPING, "eight_node"]


def true_stage(adata):
    if "truth" in adata.uns:
        return adata.uns["truth"]["critical"]
    return adata.obs["critical"].iloc[0] if "critical" in adata.obs else f"t{EVENT}"


def course(name, seed, n_genes):
    """The course of that name, and the options that a user who knew its design would pass."""
    rng = np.random.default_rng([seed, 1])
    if make := (look_alikes.NULLS | look_alikes.TIPPING).get(name):
        adata = make(n_genes, rng)
        return adata, {"batch_key": "batch"} if "batch" in adata.obs else {}
    if name == "eight_node":
        return cl.sim.eight_node(rng=seed), {}
    if name == "ambient_rna":
        return ambient_rna(rng), {}
    if name == "myoblast_genes":  # a real course, with a second cell type from the start
        return _myoblasts()[:, np.sort(rng.permutation(_myoblasts().n_vars)[:n_genes])].copy(), {}
    if name == "ninefold_drift":
        return ninefold_drift(n_genes, seed, rng), {}
    if name in SHUFFLES:
        return shuffled(SHUFFLES[name], n_genes, rng), {}
    if name in ("heavy_tails", "eight_genes"):
        return heavy_tails(8 if name == "eight_genes" else n_genes, rng), {}
    if name == "bending_path":
        return bending_path(n_genes, rng), {}
    if name in RESCALED:
        scenario, scale = name.split("_")
        adata = cl.sim.time_course(scenario, n_genes=n_genes, rng=seed)
        return rescaled(adata, scale, rng), {}
    if name == "unlisted_cycle":
        adata = cl.sim.time_course("proliferation", n_genes=n_genes, rng=seed)
        hidden = adata.var["cell_cycle"] & (rng.random(n_genes) < 0.5)
        adata.var_names = np.where(hidden, "UNLISTED_" + adata.var_names, adata.var_names)
        return adata, {}
    scenario, effect, at = EFFECTS.get(name, (name, 1, EVENT))
    adata = cl.sim.time_course(scenario, effect=effect, at=at, n_genes=n_genes, rng=seed)
    return adata, {"batch_key": "batch"} if name == "batch" else {}


def rescaled(adata, scale, rng):
    """Counts as a user might have them: log-normalised, or TPM, from which counts are lost."""
    values = adata.X / (rng.lognormal(0, 0.5, adata.n_vars) if scale == "tpm" else 1)
    shares = values / values.sum(axis=1, keepdims=True)
    adata.X = (1e6 * shares if scale == "tpm" else np.log1p(1e4 * shares)).astype(np.float32)
    del adata.uns["critlab"]["scale"]
    return adata


@cache
def _myoblasts():
    return cl.datasets.myoblasts()


def shuffled(sizes, n_genes, rng):
    """Real cells dealt at random into stages, on a random choice of their genes."""
    adata = _myoblasts()
    adata = adata[:, np.sort(rng.permutation(adata.n_vars)[:n_genes])].copy()
    adata.obs["stage"] = rng.permutation(_labels(sizes))
    return adata


@cache
def _pancreas():
    return cl.datasets.pancreas2019()


def ambient_rna(rng):
    """Real duct cells in two random halves. The second gets 15% endocrine RNA, varying by cell."""
    pancreas = _pancreas()
    soup = pancreas[pancreas.obs["stage"] == "Endocrine"].to_df().sum().to_numpy(float)
    ducts = pancreas[pancreas.obs["stage"] == "Ductal"].to_df()
    second = rng.random(len(ducts)) < 0.5
    added = second * ducts.sum(axis=1) * 0.15 * rng.lognormal(-0.18, 0.6, len(ducts))
    adata = AnnData(ducts + rng.poisson(np.outer(added, soup / soup.sum())))
    adata.obs["stage"] = np.where(second, "t1", "t0")
    return adata


def ninefold_drift(n_genes, seed, rng):
    """Two fifths of the genes rise or fall ninefold, steadily and in step."""
    adata = cl.sim.time_course("no_change", n_genes=n_genes, rng=seed)
    time = adata.obs["stage"].cat.codes.to_numpy() / (len(SIZES) - 1)
    progress = np.repeat(np.column_stack([time, 1 - time]), n_genes // 5, axis=1)
    adata.X[:, : progress.shape[1]] += rng.poisson(5 * (9**progress - 1))
    return adata


def heavy_tails(n_genes, rng):
    """Three lasting programmes, one of them skewed, and noise, all with heavy tails."""
    n = sum(SIZES)
    activity = np.column_stack([rng.standard_t(3, (n, 2)), rng.lognormal(0, 1, n)])
    loadings = rng.normal(0, 0.3, (3, n_genes)) * (rng.random((3, n_genes)) < max(0.1, 5 / n_genes))
    noise = 0.3 * rng.standard_t(3, (n, n_genes)) * rng.lognormal(0, 0.3, (n, 1))
    return _logged(activity @ loadings + noise)


def bending_path(n_genes, rng):
    """Cells out of step on one path: waves of genes rise and fall, and nothing softens."""
    time = np.repeat(np.arange(len(SIZES)), SIZES) + rng.normal(0, 0.3, sum(SIZES))
    peaks = np.linspace(-2, len(SIZES) + 1, n_genes)
    waves = 1.5 * np.exp(-((time[:, None] - peaks) ** 2))
    return _logged(waves + rng.normal(0, 0.5, waves.shape))


def _labels(sizes):
    return np.repeat([f"t{i}" for i in range(len(sizes))], sizes)


def _logged(values):
    obs = pd.DataFrame({"stage": _labels(SIZES)}, index=[f"c{i}" for i in range(len(values))])
    adata = AnnData(values, obs=obs, uns={"critlab": {"scale": "log", "signed": True}})
    ring = np.arange(adata.n_vars)  # each gene is linked to the three after it
    edges = np.vstack([np.column_stack([ring, np.roll(ring, -step)]) for step in (1, 2, 3)])
    adata.uns["network"] = pd.DataFrame(adata.var_names.to_numpy()[edges])
    return adata
