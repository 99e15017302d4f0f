"""False alarms and power of the tipping-point detectors.

`python tests/benchmarks/detectors.py --jobs 2` rewrites data/benchmarks/detectors_*.csv. It takes
about three hours of one core, and downloads any dataset that is not cached. `--only` reruns some
parts, and keeps the other rows. Finished runs are kept in tests/benchmarks/.detector_cache, so that
an interrupted benchmark resumes: delete that folder after changing a detector.
Seeds under 10,000 are for development and are never reported.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from detector_courses import EFFECTS, NULLS, SHUFFLES, TIPPING, course, true_stage
from scipy import stats
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import critlab as cl
from critlab.errors import CritlabWarning

FOLDER = Path(__file__).parents[2] / "data" / "benchmarks"
CACHE = Path(__file__).parent / ".detector_cache"
FIRST_SEED, RUNS, CHUNK, ALPHA = 10_000, 200, 20, 0.05

RIVALS = ("sgae", "sle", "ldnb", "biotip", "dnb", "ic", "mean_expression", "expression_variance")
PUBLISHED = tuple(f"{name} published" for name in ("ccne", *RIVALS))
# DNB's own limit of 59 genes would exclude the true module. The other two are quadratic in genes.
SIMULATED_OPTIONS = {
    "dnb": {"max_module": 150},
    "sgae": {"n_top_genes": 500},
    "ldnb": {"n_top_genes": 500},
}
CHANGING_NULLS = [name for name in cl.sim.NULLS if name != "no_change"]
MANY_GENES = ("no_change", "myoblast_genes", *EFFECTS, *SHUFFLES)  # 1,500; the others have 300
COMPARED = ("no_change", "mixed", "tripled", "doubled")

# Each part of the benchmark: its detectors, and the courses that they run on.
PARTS = {
    "soft_mode": (("soft_mode",), [*NULLS, *TIPPING]),
    "ccne": (("ccne",), [*NULLS, *TIPPING]),
    "rivals": (RIVALS, COMPARED),
    "published": (PUBLISHED, COMPARED),
    "shuffles": (("ccne published",), SHUFFLES),
    "smallest": (("ccne published",), ["tripled_smallest"]),  # where its bias is a help
}
GRID = {30: (1.5, 2, 2.5, 3), 60: (1.5, 2, 2.5, 3), 120: (1.25, 1.5, 2), 240: (1.25, 1.5)}


def detect(adata, detector, **options):
    """The stages table of "name" (its default) or "name published"."""
    name, _, method = detector.partition(" ")
    if method:
        options = {key: value for key, value in options.items() if key != "batch_key"}
        options["method"] = method
    if name in ("ccne", "sle"):
        options["network"] = adata.uns.get("network")
    if name == "soft_mode":
        options["n_plantings"] = 0
    with warnings.catch_warnings(action="ignore", category=CritlabWarning):
        getattr(cl.tl, name)(adata, "stage", **options)
    return adata.uns[name]["stages"].reset_index().assign(detector=detector)


def one_run(name, seed, n_genes, detectors):
    """One row for each detector and stage."""
    scenario = CHANGING_NULLS[seed % len(CHANGING_NULLS)] if name == "mixed" else name
    adata, options = course(scenario, seed, n_genes)
    tables = [
        detect(adata, d, **options, **SIMULATED_OPTIONS.get(d.split()[0], {})) for d in detectors
    ]
    table = pd.concat(tables).assign(course=name, seed=seed, genes=adata.n_vars)
    if name in TIPPING:
        table["true"] = table["stage"] == true_stage(adata)
    if name in EFFECTS and "soft_mode" in detectors:
        top = adata.varm["soft_mode"][true_stage(adata)].nlargest(60).index
        table["top_genes"] = adata.var.loc[top, "module"].mean()
    return table


def planning_run(cells, effect, seed):
    """Two stages of one size, tested at the level that each of five comparisons would get."""
    adata = cl.sim.time_course("fold", sizes=(cells, cells), at=1, effect=effect, rng=seed)
    last = detect(adata, "soft_mode").tail(1)
    found = last["critical"] & (last["pvalue"] < ALPHA / 5)
    return last.assign(cells=cells, effect=effect, found=found)


def run_task(task):
    """A task is a part, a setting and a first seed. Its result is cached."""
    part, setting, first = task
    path = CACHE / ("_".join(map(str, [part, *setting, first])) + ".csv")
    if not path.exists():
        seeds = range(first, first + CHUNK)
        with threadpool_limits(1):
            if part == "planning":
                tables = [planning_run(*setting, seed) for seed in seeds]
            else:
                n_genes = 1500 if setting[0] in MANY_GENES else 300
                tables = [one_run(*setting, seed, n_genes, PARTS[part][0]) for seed in seeds]
        pd.concat(tables).to_csv(path.with_suffix(".part"), index=False)
        path.with_suffix(".part").replace(path)
    return pd.read_csv(path, dtype={"stage": str})


def rate(hits):
    """A share of runs, with its exact (Clopper-Pearson) 95% interval."""
    count, runs = int(np.sum(hits)), len(hits)
    low, high = stats.binomtest(count, runs).proportion_ci()
    return {"runs": runs, "count": count, "rate": count / runs, "ci_low": low, "ci_high": high}


def by_stage(runs, column):
    """Runs by stages."""
    return np.array([run[column].to_numpy() for _, run in runs.groupby("seed")])


def false_alarms(runs):
    """An alarm is a stage called "critical". `split` counts the runs with a fork, as falsely."""
    rows = []
    for (name, detector), part in runs.groupby(["course", "detector"], sort=False):
        if name not in TIPPING:
            peak = np.nan_to_num(by_stage(part, "score"), nan=-np.inf).argmax(axis=1)
            verdicts = by_stage(part, "verdict")
            rows.append(
                {"course": name, "detector": detector, "genes": part["genes"].iloc[0]}
                | rate((verdicts == "critical").any(axis=1))
                | {"peak_at_smallest": np.mean(peak == by_stage(part, "n_cells")[0].argmin())}
                | {"split": (verdicts == "split").any(axis=1).mean()}
            )
    return pd.DataFrame(rows)


def is_above_5_percent(share, runs, n_tests=1):
    """One-sided binomial test, with Bonferroni's correction for `n_tests`."""
    return stats.binom.sf(np.rint(share * runs) - 1, runs, ALPHA) < ALPHA / n_tests


def power(runs):
    """By each detector's own verdicts: the true stage is called, and no other."""
    rows = []
    for (name, detector), part in runs.groupby(["course", "detector"], sort=False):
        if name in TIPPING:
            called, true = by_stage(part, "critical"), by_stage(part, "true").astype(bool)
            row = {"course": name, "detector": detector} | rate((called == true).all(axis=1))
            if detector == "soft_mode":
                row["median_score"] = np.nanmedian(by_stage(part, "score")[true])
                row["top_genes"] = part["top_genes"].mean() if name in EFFECTS else np.nan
                after = by_stage(part, "verdict")[np.roll(true, 1, axis=1)]
                row["next_split"] = np.mean(after == "split")
            rows.append(row)
    return pd.DataFrame(rows)


def statistics(runs):
    """Ways to rank a detector's stages. critlab's two get one; the others, the best of three."""
    score, detector = by_stage(runs, "score"), runs["detector"].iloc[0]
    evidence = -np.log(np.maximum(by_stage(runs, "pvalue"), 1e-300))
    rise = np.diff(score, axis=1, prepend=np.nan)
    if detector in ("soft_mode", "ccne"):
        found = {"p-value": evidence}
    else:
        is_directed = "biotip" in detector or "published" not in detector
        found = {
            "p-value": evidence if is_directed else np.where(rise > 0, evidence, np.nan),
            "rise": rise,
            "excess over median": score - np.median(score, axis=1, keepdims=True),
        }
    return {name: np.nan_to_num(values, nan=-np.inf) for name, values in found.items()}


def equal_false_alarms(runs):
    """Power when each detector's threshold lets through 5% of the runs with no change."""
    parts, rows = runs.groupby(["detector", "course"], sort=False), []
    for (detector, name), part in parts:
        if name in ("doubled", "tripled"):
            nulls, tried = statistics(parts.get_group((detector, "no_change"))), []
            for statistic, values in statistics(part).items():
                alarms = nulls[statistic].max(axis=1)
                threshold = np.sort(alarms)[-1 - int(ALPHA * len(alarms))]
                own = values[by_stage(part, "true").astype(bool)]
                right = (own == values.max(axis=1)) & (own > threshold)
                about = {"statistic": statistic, "false_alarms": np.mean(alarms > threshold)}
                tried.append(about | rate(right))
            best = max(tried, key=lambda row: row["rate"])
            rows.append({"course": name, "detector": detector} | best)
    return pd.DataFrame(rows)


def planning(runs):
    return pd.DataFrame(
        {"cells": cells, "effect": effect, "median_score": part["score"].median()}
        | rate(part["found"])
        for (cells, effect), part in runs.groupby(["cells", "effect"])
    )


def store(name, table, keys):
    """Write these rows, and keep the stored ones that have other keys."""
    path = FOLDER / f"detectors_{name}.csv"
    if len(table):
        both = pd.concat([pd.read_csv(path), table]) if path.exists() else table
        table = both.drop_duplicates(keys, keep="last")
        table.to_csv(path, index=False, float_format="%.4g", lineterminator="\n")


def main():
    parts = [*PARTS, "planning"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="number of processes")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="parts to run")
    arguments = parser.parse_args()
    grid = [(cells, effect) for cells, effects in GRID.items() for effect in effects]
    CACHE.mkdir(exist_ok=True)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for part in arguments.only:
            settings = grid if part == "planning" else [(name,) for name in PARTS[part][1]]
            firsts = range(FIRST_SEED, FIRST_SEED + RUNS, CHUNK)
            tasks = [(part, setting, first) for setting in settings for first in firsts]
            runs = pd.concat(tqdm(pool.map(run_task, tasks), part, len(tasks)), ignore_index=True)
            if part == "planning":
                store("planning", planning(runs), ["cells", "effect"])
                continue
            summaries = {"false_alarms": false_alarms, "power": power, "equal": equal_false_alarms}
            for name, summarise in summaries.items():
                store(name, summarise(runs), ["course", "detector"])


if __name__ == "__main__":
    main()
