"""False alarms and power when stages are cut from a pseudotime.

Run ``python tests/benchmarks/cut_stages.py`` from the repository's root. It writes
``data/benchmarks/cut_stages.csv``: for each scenario, clock and detector, the runs with
any stage called critical and, where there is a widening, the runs in which its stage was called.
"""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd

import critlab as cl

RESULTS = Path(__file__).parents[2] / "data" / "benchmarks" / "cut_stages.csv"
N_RUNS, N_STAGES, STAGE_SIZE, N_GENES = 20, 6, 100, 500
N_CELLS = N_STAGES * STAGE_SIZE
SCENARIOS = {
    "one wide population": False,
    "two wide programmes": False,
    "steady drift": False,
    "drift with a fast stretch": False,
    "two programmes in turn": False,
    "widening across the path": True,
    "widening along the path": True,
}


def simulate(scenario, seed):
    """Counts in true time order: two sets of genes from the simulator, and one depth."""
    rng = np.random.default_rng(seed)

    def genes(kind, sizes=(STAGE_SIZE,) * N_STAGES, at=3, **options):
        return cl.sim.time_course(
            kind, n_genes=N_GENES // 2, module_size=30, sizes=sizes, at=at, depth_sd=0, rng=rng,
            **options,
        )  # fmt: skip

    def drift(crowding=1.0):
        """Every cell has a time of its own; the middle half of the course is `crowding` as full."""
        pool = genes("drift", [1] * 3 * N_CELLS)
        weight = np.where(abs(np.linspace(-1, 1, pool.n_obs)) < 0.5, crowding, 1)
        return pool[np.sort(rng.choice(pool.n_obs, N_CELLS, False, weight / weight.sum()))]

    def long_path():
        """Two fifths of the genes rise or fall ninefold, so that a pseudotime has much to go on."""
        course, time = genes("no_change"), np.linspace(0, 1, N_CELLS)
        progress = np.repeat(np.column_stack([time, 1 - time]), N_GENES // 10, axis=1)
        course.X[:, : progress.shape[1]] += rng.poisson(5 * (9**progress - 1))
        return course

    first, second = {
        "one wide population": lambda: (genes("fold", [N_CELLS], 0), genes("no_change")),
        "two wide programmes": lambda: (genes("fold", [N_CELLS], 0), genes("fold", [N_CELLS], 0)),
        "steady drift": lambda: (drift(), long_path()),
        "drift with a fast stretch": lambda: (drift(0.1), drift(0.1)),
        "two programmes in turn": lambda: (genes("jump", at=2), genes("jump", at=4)),
        "widening across the path": lambda: (across(genes), long_path()),
        "widening along the path": lambda: (genes("fold", effect=2), drift()),
    }[scenario]()
    adata = anndata.AnnData(np.hstack([first.X, second.X]))
    adata.var_names = [f"G{i}" for i in range(N_GENES)]
    edges = [
        part.var_names.get_indexer(np.ravel(part.uns["network"])).reshape(-1, 2) + offset
        for part, offset in [(first, 0), (second, first.n_vars)]
    ]
    adata.obs["time"] = np.arange(N_CELLS)
    adata.obs["start"] = np.where(adata.obs["time"] < STAGE_SIZE, "early", "later")
    return adata, pd.DataFrame(adata.var_names.to_numpy()[np.vstack(edges)])


def across(genes):
    """A module that doubles its fluctuation in the fourth sixth, and then settles where it was."""
    course = genes("fold", (N_CELLS - STAGE_SIZE, STAGE_SIZE), 1, effect=2)
    rest = np.arange(N_CELLS - STAGE_SIZE)
    return course[np.insert(rest, 3 * STAGE_SIZE, len(rest) + np.arange(STAGE_SIZE))]


def calls(scenario, seed):
    adata, network = simulate(scenario, seed)
    adata.obs["pseudotime"] = cl.tl.trajectory(adata, "start", root="early")["pseudotime"]
    for clock in ["pseudotime", "time"][: 1 + (SCENARIOS[scenario] or "drift" in scenario)]:
        # Plain labels: the detectors are told nothing of how they were made.
        adata.obs["bin"] = pd.qcut(adata.obs[clock], N_STAGES, labels=False)
        widened = adata.obs["bin"][adata.obs["time"] // STAGE_SIZE == 3].mode()[0]
        cl.tl.ccne(adata, "bin", network=network, keep_local=False, rng=seed)
        cl.tl.soft_mode(adata, "bin", n_plantings=0, rng=seed)
        for detector in ("ccne", "soft_mode"):
            verdicts = adata.uns[detector]["stages"]["verdict"]
            any_call, split = verdicts.eq("critical").any(), verdicts.eq("split").any()
            found = SCENARIOS[scenario] and verdicts.iloc[widened] == "critical"
            yield scenario, clock, detector, 1, any_call, split, found


def measure(seeds):
    keys = ["scenario", "clock", "detector"]
    rows = [row for scenario in SCENARIOS for seed in seeds for row in calls(scenario, seed)]
    table = pd.DataFrame(rows, columns=[*keys, "runs", "any_call", "split", "found"])
    return table.groupby(keys, sort=False).sum()


if __name__ == "__main__":
    results = measure(range(10_000, 10_000 + N_RUNS))
    results.to_csv(RESULTS)
    print(results.to_string())
