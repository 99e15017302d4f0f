"""Conditions, named fates and planning: how often each gives the right answer.

`python tests/benchmarks/follow_up.py [conditions] [fates] [plans] [subsets] [planted]` rewrites
data/benchmarks/follow_up_*.csv, in about a quarter of an hour on two cores.
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import fork_courses
import numpy as np
import outside_data as outside
import pandas as pd
from detectors import ALPHA, FIRST_SEED, FOLDER, RUNS, rate
from look_alikes import REST, SHIFT, counts

import critlab as cl
from critlab.errors import CritlabWarning

N_GENES, N_STAGES, EVENT = 300, 5, 2
load = cache(cl.datasets.load)


def two_arms(rng, effect=3, at=EVENT, uneven=0, lasting=0, depth=1, fork=False, replicates=3):
    """Samples of 100 cells. The control triples at `EVENT`; the keywords describe the other arm.

    In both, log widths differ between samples by `uneven`, and between cultures by `lasting`.
    """
    sample = np.repeat(np.arange(N_STAGES * 2 * replicates), 100)
    stage, culture = np.divmod(sample, 2 * replicates)
    treated = culture >= replicates
    event, factor = np.where(treated, at, EVENT), np.where(treated, effect, 3)
    spread = rng.lognormal(0, uneven, sample.max() + 1)[sample]
    spread *= rng.lognormal(0, lasting, 2 * replicates)[culture]
    side = np.where(fork & (factor > 1), rng.choice([-1, 1], len(stage)), 1)
    state = rng.normal(0, REST * spread * np.where(stage == event, factor, 1))
    state += SHIFT * side * (stage > event)
    arm, depths = np.where(treated, "treated", "control"), np.where(treated, depth, 1)
    return counts(stage, [state], N_GENES, rng, depths, arm=arm, batch=culture)


def halves_of_batches(rng):
    """Real replicates: four of zreika2022's batches pose as an arm, and four as the other."""
    adata = outside.zreika2022()
    chosen = rng.permutation(adata.obs["batch"].unique())[:4]
    adata.obs["arm"] = np.where(adata.obs["batch"].isin(chosen), "treated", "control")
    return adata


def halves_of_cells(rng, name, delay=0):
    """A real course dealt into two arms. With `delay`, the second runs a stage behind."""
    adata = load(name).copy()
    treated, stage = rng.random(adata.n_obs) < 0.5, adata.obs["stage"].cat.codes
    adata.obs["arm"] = np.where(treated, "treated", "control")
    adata.obs["stage"] = stage + delay * treated
    return adata


# How to make each course, and the right outcome; None if the arms do not differ.
CONDITIONS = {
    "identical": (two_arms, {}, None),
    "identical, uneven samples": (two_arms, {"uneven": 0.4}, None),
    "identical, uneven cultures": (two_arms, {"lasting": 0.4}, None),
    "identical, one arm shallow": (two_arms, {"depth": 0.4}, None),
    "identical, no replicates": (two_arms, {"replicates": 1}, None),
    "identical, zreika2022": (halves_of_batches, {}, None),
    "identical, guo2010": (halves_of_cells, {"name": "guo2010"}, None),
    "removed": (two_arms, {"effect": 1}, "went"),
    "removed, uneven samples": (two_arms, {"effect": 1, "uneven": 0.4}, "went"),
    "removed fork": (two_arms, {"effect": 1, "fork": True}, "went"),
    "delayed": (two_arms, {"at": EVENT + 1}, "moved"),
    "delayed, guo2010": (halves_of_cells, {"name": "guo2010", "delay": 1}, "moved"),
}


def conditions(name, seed):
    """`hit`: the right outcome or, for identical arms, any claim that they differ."""
    make, options, right = CONDITIONS[name]
    adata = make(np.random.default_rng([seed, 1]), **options)
    batch_key = "batch" if "batch" in adata.obs else None
    cl.tl.compare_conditions(adata, "stage", "arm", batch_key=batch_key, rng=seed)
    result = adata.uns["compare_conditions"]
    differ, outcome = (result["stages"]["padj"] < ALPHA).any(), result["arms"]["outcome"].iloc[1]
    return {"hit": outcome == right if right else differ, "widths_differ": differ}


def lineage(rng, shape):
    """800 cells with a noisy pseudotime, and fate probabilities that follow their true state.

    Only the fork has two branches, which open at time 0.6.
    """
    time, side = rng.random(800), rng.choice([-1, 1], 800)
    late, rest = np.maximum(time - 0.6, 0) / 0.4, rng.normal(0, REST, 800)
    state = {
        "fork": rest + SHIFT * late * side,
        "one path": rest,
        "one fate after the other": rest + 2 * SHIFT * late,
        "there from the start": rest + side,
    }[shape]
    lean = np.tanh(4 * (state - np.median(state[time > 0.8]))) * np.minimum(2 * late, 1)
    columns = {"time": time + rng.normal(0, 0.03, 800), "A": (1 + lean) / 2, "B": (1 - lean) / 2}
    return counts([0] * 800, [state, 4 * time - 2], N_GENES, rng, **columns)


FATES = ["fork", "one path", "one fate after the other", "there from the start"]


def fates(shape, seed):
    """`hit`: a fork is reported. `placed`: its first split stage starts between 0.5 and 0.8."""
    adata = lineage(np.random.default_rng([seed, 1]), shape)
    cl.tl.cut_stages(adata, "time", n_stages=8, fates=["A", "B"])
    cl.tl.soft_mode(adata, "cut_stage", rng=seed)
    parted = adata.uns["soft_mode"]["events"].query("kind == 'fork'")["parted"]
    starts = adata.uns["cut_stage"]["cuts"].loc[parted, "start"]
    return {"hit": len(parted) > 0, "placed": starts.between(0.5, 0.8).any()}


def simulated(rng, cells, replicates, effect=2, uneven=0.0):
    sample = np.repeat(np.arange(N_STAGES * replicates), cells)
    stage, spread = sample // replicates, rng.lognormal(0, uneven, sample.max() + 1)[sample]
    state = rng.normal(0, REST * spread * np.where(stage == EVENT, effect, 1))
    return counts(stage, [state + SHIFT * (stage > EVENT)], N_GENES, rng, batch=sample)


# The options of a simulated course, the pilot's cells and replicates, and those of the new design.
PLANS = {
    f"{name}: {new}": (fixed, pilot, new)
    for name, fixed, pilot, designs in [
        ("doubled", {}, (100, 1), [(30, 1), (60, 1), (30, 3)]),
        ("uneven", {"uneven": 0.3}, (60, 4), [(60, 2), (60, 3), (30, 6)]),
    ]
    for new in designs
}


def plans(name, seed):
    """`hit`: the new experiment calls the right stage. The rest is what its pilot had foretold."""
    fixed, pilot, new = PLANS[name]
    rng = np.random.default_rng([seed, 1])
    first, second = (simulated(rng, *design, **fixed) for design in (pilot, new))
    for adata in (first, second):
        cl.tl.soft_mode(adata, "stage", n_plantings=0, rng=seed)
    foretold = cl.tl.plan(first, cells=new[0], replicates=new[1], n_trials=5)[0]
    is_called = second.uns["soft_mode"]["stages"].loc[f"t{EVENT}", "critical"]
    return {"hit": is_called, **foretold.iloc[0].filter(like="power")}


SUBSETS = ["guo2010", "bargaje2017", "gong2017", "schrode2014"]


def subsets(name):
    """`plan` on a real course, against subsets of its cells that `plan` did not draw."""
    with warnings.catch_warnings(action="ignore", category=CritlabWarning):
        adata = cl.tl.soft_mode(fork_courses.load(name), "stage", copy=True)
        first, rows = adata.uns["soft_mode"]["events"].iloc[0], []
        for cells, power in cl.tl.plan(adata, cells=[30, 60], replicates=1)[0][
            ["cells", "power"]
        ].to_numpy():
            hits = []
            for seed in range(FIRST_SEED, FIRST_SEED + 40):
                shuffled = adata.obs.sample(frac=1, random_state=seed)
                part = adata[shuffled.groupby("stage", observed=True).head(int(cells)).index].copy()
                cl.tl.soft_mode(part, "stage", n_plantings=0)
                verdicts = part.uns["soft_mode"]["stages"]["verdict"]
                is_warned = verdicts[first["stage"]] == "critical"
                hits.append(
                    is_warned if first["verdict"] == "critical" else "split" in set(verdicts)
                )
            rows.append({"dataset": name, "cells": cells, "power": power} | rate(hits))
    return rows


NO_EVENT = ["kouno2013", "hayashi2018", "schrode2014_ko", "chu2016_tf", "stumpf2017", "a549_dex"]
NO_EVENT += ["camp2017", "treutlein2014", "shalek2014_lps", "packer2019_adl", "myoblasts"]


def with_a_module(adata, genes, sds, scale, rng):
    """Multiply these genes by a random activity of each cell, and half of them inversely."""
    values = adata.to_df().to_numpy(float, copy=True)
    change, old = np.outer(rng.normal(0, sds), np.resize([1, -1], len(genes))), values[:, genes]
    if values.min() < 0:
        values[:, genes] += change
    elif scale == "log":
        values[:, genes] = np.log1p(np.expm1(old) * np.exp(change))
    elif (values % 1).any():
        values[:, genes] *= np.exp(change)
    else:
        values[:, genes] = np.floor(old * np.exp(change) + rng.random(old.shape))
    adata.X = values
    return adata


def planted(name):
    """`detectable` in a subset of a real course, against whole runs on other subsets.

    Those get a module of that effect, or of the largest that is tried, before any processing.
    """
    adata, rng = fork_courses.load(name), np.random.default_rng(FIRST_SEED)

    def subset():
        shuffled = adata.obs.sample(frac=1, random_state=rng)
        return adata[shuffled.groupby("stage", observed=True).head(60).index].copy()

    with warnings.catch_warnings(action="ignore", category=CritlabWarning):
        cl.tl.soft_mode(pilot := subset(), "stage")
        result, scored = pilot.uns["soft_mode"], np.flatnonzero(pilot.var["soft_mode_scored"])
        effects, scale = result["stages"]["detectable"].dropna(), result["params"]["scale"]
        rows = []
        for stage, effect in effects.iloc[[0, -1]].items():
            hits = []
            for _ in range(20):
                part, genes = subset(), rng.choice(scored, result["input"]["n_planted"], False)
                sds = REST * np.where(part.obs["stage"] == stage, min(effect, 6), 1)
                part = with_a_module(part, genes, sds, scale, rng)
                cl.tl.soft_mode(part, "stage", n_plantings=0, scale=scale)
                hits.append(part.uns["soft_mode"]["stages"].loc[stage, "critical"])
            rows.append({"dataset": name, "stage": stage, "detectable": effect} | rate(hits))
    return rows


def one_run(task):
    part, name, seed = task
    with warnings.catch_warnings(action="ignore", category=CritlabWarning):
        return part(name, seed)


def measured(part, names, seeds, pool_map=map):
    for name in names:
        runs = pd.DataFrame(pool_map(one_run, [(part, name, seed) for seed in seeds]))
        yield {"course": name} | rate(runs.pop("hit")) | runs.mean().to_dict()


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        seeds = range(FIRST_SEED, FIRST_SEED + RUNS)
        parts = {
            "conditions": lambda: measured(conditions, CONDITIONS, seeds, pool.map),
            "fates": lambda: measured(fates, FATES, seeds[:100], pool.map),
            "plans": lambda: measured(plans, PLANS, seeds[:30], pool.map),
            "subsets": lambda: sum(pool.map(subsets, SUBSETS), []),
            "planted": lambda: sum(pool.map(planted, NO_EVENT), []),
        }
        for name in sys.argv[1:] or parts:
            table, path = pd.DataFrame(parts[name]()), FOLDER / f"follow_up_{name}.csv"
            table.to_csv(path, index=False, float_format="%.4g", lineterminator="\n")
