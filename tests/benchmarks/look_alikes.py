"""Courses that look like a tipping point and are none, and tipping points that are hard to see.

Each takes a number of genes and a generator. Unlike in `critlab.sim`, genes' means span two orders
of magnitude, and every course has four lasting programmes beside the one that it is about.
"""

import numpy as np
import pandas as pd
from anndata import AnnData

import critlab as cl

SIZES = (90, 60, 75, 120, 45, 100)
EVENT, MODULE, REST, SHIFT = 3, 50, 0.3, 1.5


def stages(sizes=SIZES):
    return np.repeat(np.arange(len(sizes)), sizes)


def counts(stage, programmes, n_genes, rng, depth=1.0, **obs):
    """`programmes` holds each cell's activity in modules of their own, half up and half down."""
    size = min(MODULE, n_genes // 6)
    log_mean = rng.normal(0.5, 1.2, n_genes) + rng.normal(0, 0.3, (len(stage), n_genes))
    pairs = [rng.integers(n_genes, size=(3 * n_genes, 2))]
    for number, activity in enumerate(programmes):
        genes = np.arange(size) + number * size
        log_mean[:, genes] = rng.uniform(1, 2, size) + rng.normal(0, 0.3, (len(stage), size))
        log_mean[:, genes] += np.outer(activity, 1 - 2 * (genes % 2))
        pairs.append(rng.choice(genes, (5 * size, 2)))
    lasting = rng.normal(0, 0.25, (4, n_genes)) * (rng.random((4, n_genes)) < 0.1)
    log_mean += rng.normal(size=(len(stage), 4)) @ lasting
    depth = depth * rng.lognormal(0, 0.25, len(stage))
    adata = AnnData(rng.poisson(depth[:, None] * np.exp(log_mean)).astype(np.float32))
    adata.obs = pd.DataFrame({"stage": [f"t{t}" for t in stage], **obs}, adata.obs_names)
    adata.var_names = [f"G{gene}" for gene in range(n_genes)]
    adata.var["module"] = np.arange(n_genes) < size
    adata.uns["network"] = pd.DataFrame(adata.var_names.to_numpy()[np.vstack(pairs)])
    return adata


def fold(stage, rng, effect=3.0, at=EVENT):
    """One programme that widens at a stage, and then rests somewhere else."""
    return rng.normal(0, REST, len(stage)) * np.where(stage == at, effect, 1) + SHIFT * (stage > at)


def glide(stage, spread, rng):
    """Progress from 0 to 3, at a speed of each cell's own."""
    speed = 0.5 * rng.lognormal(0, spread, len(stage))
    return 3 * (1 - np.exp(-speed * stage)) - 1.5


def replicates(rng, per_stage=3, cells=60):
    """Each cell's stage and sample, and the factor by which its sample's spread differs."""
    sample = np.repeat(np.arange(len(SIZES) * per_stage), cells)
    return sample // per_stage, sample, rng.lognormal(0, 0.4, sample.max() + 1)[sample]


# No tipping point


def out_of_step(n_genes, rng, spread=0.5):
    return counts(stages(), [glide(stages(), spread, rng)], n_genes, rng)


def nearly_in_step(n_genes, rng):
    return out_of_step(n_genes, rng, spread=0.25)


def late_starters(n_genes, rng):
    """Each cell switches quickly, at a time of its own."""
    stage = stages()
    progress = 1 / (1 + np.exp(-4 * (stage - rng.normal(2.7, 0.7, len(stage)))))
    return counts(stage, [3 * progress - 1.5], n_genes, rng)


def uneven_replicates(n_genes, rng):
    stage, sample, spread = replicates(rng)
    return counts(stage, [spread * fold(0 * stage, rng)], n_genes, rng, batch=sample)


def three_uneven_programmes(n_genes, rng):
    """The search can choose the programme in which a stage's samples happen to be widest."""
    stage, sample, _ = replicates(rng)
    programmes = [replicates(rng)[2] * fold(0 * stage, rng) for _ in range(3)]
    return counts(stage, programmes, n_genes, rng, batch=sample)


def replicate_files(n_genes, rng):
    """Files as `cl.read` labels them. At one stage their means differ more."""
    sample = np.repeat(np.arange(12), 50)
    stage = sample // 3
    offset = np.where(stage == 2, 0.8 * (sample % 3 - 1), rng.normal(0, 0.1, 12)[sample])
    files = [f"t{number // 3}_rep{number % 3}" for number in sample]
    return counts(stage, [fold(0 * stage, rng) + offset], n_genes, rng, file=files)


def uneven_animals(n_genes, rng):
    """Six animals a stage, whose means differ more at one. Nobody points to their column."""
    sample = np.repeat(np.arange(30), 20)
    offset = rng.normal(0, np.where(np.arange(30) // 6 == EVENT, 0.9, 0.1))[sample]
    return counts(sample // 6, [fold(0 * sample, rng) + offset], n_genes, rng, sample=sample)


def panel_depth(_, rng):
    """Counts of 100 genes, whose capture varies more from cell to cell at one stage."""
    stage = stages()
    depth = rng.lognormal(0, np.where(stage == EVENT, 0.55, 0))
    return counts(stage, [fold(0 * stage, rng)], 100, rng, depth)


def quiet_stage(n_genes, rng):
    stage, quiet = stages(), rng.integers(len(SIZES) - 1)
    return counts(stage, [rng.normal(0, np.where(stage == quiet, 0.2, 0.6))], n_genes, rng)


def unequal_clusters(n_genes, rng):
    """A steady path that bends once, cut by position into unequal pieces."""
    time = rng.random(600)
    stage = np.digitize(time, np.cumsum(rng.permutation([0.08, 0.1, 0.12, 0.15, 0.2, 0.35]))[:-1])
    return counts(stage, [4 * time - 2, 3 * np.sin(np.pi * time) - 1.5], n_genes, rng)


def distance_bins(n_genes, rng):
    """One round cloud, in bins of the distance from a cell at its edge, as a pseudotime gives."""
    x, y = rng.normal(0, 0.8, (2, 600))
    return counts(pd.qcut(np.hypot(x + 2, y), 6, labels=False), [x, y], n_genes, rng)


def contaminant(n_genes, rng):
    """Another cell type is there from the start, in a share that varies from sample to sample."""
    stage = stages()
    other = rng.random(len(stage)) < rng.uniform(0.05, 0.35, len(SIZES))[stage]
    return counts(stage, [2.0 * other - 1, 0.3 * stage * ~other], n_genes, rng)


def tiny_stages(n_genes, rng):
    stage = stages([16] * 6)
    return counts(stage, [fold(0 * stage, rng)], n_genes, rng)


def brief_programmes(n_genes, rng):
    """Cells out of step pass through one programme after another, each seen at one stage."""
    time = stages() + rng.normal(0, 0.2, sum(SIZES))
    pulses = [2.5 * np.exp(-(((time - peak - 0.25) / 0.35) ** 2)) - 1 for peak in range(1, 6)]
    return counts(stages(), pulses, n_genes, rng)


def waves(n_genes, rng):
    """Four programmes rise and fall, some at once, while the cells grow far out of step."""
    stage, length = stages(), rng.uniform(0.4, 1.5)
    time = stage * rng.lognormal(0, rng.uniform(0.15, 0.5), len(stage))
    pulses = [2.5 * np.exp(-(((time - peak) / length) ** 2)) - 1 for peak in rng.uniform(0, 6, 4)]
    return counts(stage, pulses, n_genes, rng)


# A tipping point at `EVENT`, unless `obs["critical"]` says otherwise


def gradual(n_genes, rng):
    """The spread triples over seven steps, and then the state jumps."""
    stage = stages([100] * 10)
    state = rng.normal(0, REST * np.where(stage <= 7, 3 ** (stage / 7), 1)) + SHIFT * (stage > 7)
    return counts(stage, [state], n_genes, rng, critical="t7")


def fold_in_replicates(n_genes, rng):
    stage, sample, spread = replicates(rng)
    state = spread * (fold(stage, rng) - SHIFT * (stage > EVENT)) + SHIFT * (stage > EVENT)
    return counts(stage, [state], n_genes, rng, batch=sample)


def fork_out_of_step(n_genes, rng):
    """Cells travel out of step along one programme, while a second widens and parts."""
    stage = stages()
    fate = np.where(stage > EVENT, rng.choice([-1, 1], len(stage)), 1)
    return counts(stage, [fate * fold(stage, rng), glide(stage, 0.5, rng)], n_genes, rng)


def fork_then_small_stage(n_genes, rng):
    """The first stage with two groups has too few cells to show them clearly."""
    stage = stages((90, 60, 75, 120, 16, 100))
    fate = np.where(stage > EVENT, rng.choice([-1, 1], len(stage), p=[0.3, 0.7]), 1)
    return counts(stage, [fate * fold(stage, rng)], n_genes, rng)


def poor_sample(n_genes, rng):
    """A doubling, and in another stage an extra sample of 20 cells at 5% of the depth."""
    stage = np.append(stages(), [1] * 20)
    poor = np.arange(len(stage)) >= sum(SIZES)
    depth, batch = np.where(poor, 0.05, 1), np.where(poor, "poor", "good")
    return counts(stage, [fold(stage, rng, 2)], n_genes, rng, depth, batch=batch)


def moving_fold(n_genes, rng):
    """A tripling, towards which the mean creeps by one resting SD a stage."""
    stage = stages()
    return counts(stage, [fold(stage, rng) + REST * (np.minimum(stage, EVENT) - 3)], n_genes, rng)


def _settled(drift, start, noise, rng):
    """Where cells with this drift are after ten units of time."""
    return cl.sim.euler_maruyama(drift, start, sigma=noise, duration=10, every=200, rng=rng)[1][-1]


def noisy_fold(n_genes, rng):
    """True dynamics. As the fold nears, the mean moves, and noise carries some cells over early."""
    stage = stages()
    s = np.array([-0.7, -0.45, -0.25, -0.1, 0.2, 0.4])[stage]
    state = _settled(lambda x, _: s + x**2 - x**3 / 2, -np.sqrt(abs(s)), 0.2, rng)
    return counts(stage, [1.5 * state - 0.5], n_genes, rng)


def noisy_pitchfork(n_genes, rng):
    """True dynamics: one well flattens at `EVENT`, and then becomes two."""
    stage = stages()
    s = np.array([-1.5, -1, -0.5, 0, 0.8, 1.3])[stage]
    state = _settled(lambda x, _: s * x - x**3, np.zeros(len(s)), 0.35, rng)
    return counts(stage, [1.2 * state], n_genes, rng)


NULLS = {
    make.__name__: make
    for make in (
        out_of_step,
        nearly_in_step,
        late_starters,
        brief_programmes,
        waves,
        uneven_replicates,
        three_uneven_programmes,
        replicate_files,
        uneven_animals,
        panel_depth,
        quiet_stage,
        unequal_clusters,
        distance_bins,
        contaminant,
        tiny_stages,
    )
}
TIPPING = {
    make.__name__: make
    for make in (
        gradual,
        fold_in_replicates,
        fork_out_of_step,
        fork_then_small_stage,
        poor_sample,
        noisy_pitchfork,
        moving_fold,
        noisy_fold,
    )
}
