"""The detectors on data that we did not make.

`python tests/benchmarks/real_courses.py` rewrites four tables in data/benchmarks, in about ten
minutes, and downloads any dataset that is not cached:

- detectors_forks.csv: the soft mode on courses that are known to fork or not, in 20 seeds;
- detectors_known.csv: the same for other groups' simulations, and courses with a less clear answer;
- detectors_replicates.csv: calls among real replicates that pose as stages, where all are false;
- detectors_real.csv: every detector, in both forms, on the book's time courses.
"""

import sys

import fork_courses
import numpy as np
import outside_data as outside
import pandas as pd
from detectors import FIRST_SEED, FOLDER, PUBLISHED, RIVALS, detect
from sklearn.metrics import adjusted_rand_score

import critlab as cl
from critlab.errors import InputError

SEEDS = range(FIRST_SEED, FIRST_SEED + 20)
# Each loader gets the run's number. The soft mode's rules were chosen with these in view.
OTHERS = {
    "harissa_bn8": lambda run: outside.harissa("bn8", run),
    "calista_cns": lambda _: outside.calista_cns(),
    "larry2020": lambda _: cl.datasets.larry2020(),
    "zreika2022": lambda _: outside.zreika2022(),
    "semrau2017": lambda _: outside.semrau2017(),
    "harissa_trees20": lambda run: outside.harissa("trees20", run),
    "testis_mouse": lambda _: cl.datasets.testis_mouse(),
    "camp2015": lambda _: cl.datasets.camp2015(),
}
BOOK = (
    "myoblasts",
    "treutlein2016",
    "treutlein2016_tf",
    "yang2017",
    "camp2017",
    "colorectal",
    "bargaje2017",
    "guo2010",
)


def stages_called(table, verdict):
    return " ".join(table.loc[table["verdict"] == verdict, "stage"])


def calls(adata, seed):
    """The soft mode's first fork, its critical stages, and how its fates match the study's."""
    table = detect(adata, "soft_mode", rng=seed)
    forks = adata.uns["soft_mode"]["events"].query("kind == 'fork'")
    fates = adata.obs.reindex(columns=["fate", "soft_mode_fate"]).dropna()
    is_call = table["verdict"].isin(["critical", "split"])
    return {
        "n_forks": len(forks),
        "parted": " ".join(forks["parted"][:1]),
        "critical": stages_called(table, "critical"),
        "borderline": (table["borderline"] & (is_call | (not is_call.any()))).any(),
        "rand_index": adjusted_rand_score(*fates.T.to_numpy()) if len(fates) else np.nan,
        "samples": adata.uns["soft_mode"]["params"].get("batch_key", ""),
    }


def forks():
    for name in [*fork_courses.FORKS, *fork_courses.NO_FORK]:
        for seed in SEEDS:
            found = calls(fork_courses.load(name), seed)
            is_right = found["parted"] in fork_courses.FORKS.get(name, [""])
            yield {
                "dataset": name,
                "forks": name in fork_courses.FORKS,
                "seed": seed,
                "right": is_right,
            } | found


def known():
    for name, load in OTHERS.items():
        for run, seed in enumerate(SEEDS[:10], 1):
            if run == 1 or name.startswith("harissa"):
                adata = load(run)
            yield {"dataset": name, "run": run} | calls(adata, seed)


def replicates():
    """Each population's replicates, in four random orders."""
    for name, adata in outside.steady_populations().items():
        for seed in SEEDS[:4]:
            order = np.random.default_rng(seed).permutation(adata.obs["stage"].cat.categories)
            for detector in ("soft_mode", "ccne", "ic", "ccne published"):
                table = detect(adata, detector, order=order.tolist(), rng=seed)
                found = {
                    verdict: stages_called(table, verdict) for verdict in ("critical", "split")
                }
                yield {"population": name, "seed": seed, "detector": detector} | found


def real():
    """With BioTIP's authors' settings on panels of few genes."""
    columns = ["dataset", "detector", "stage", "n_cells", "score", "padj", "verdict", "explanation"]
    for dataset in BOOK:
        adata = cl.datasets.load(dataset)
        panel = {"preselect": 0.8, "fdr": 0.2, "min_module": 10} if adata.n_vars < 1000 else {}
        for detector in ("soft_mode", "ccne", *RIVALS, *PUBLISHED):
            try:
                table = detect(adata, detector, **(panel if "biotip" in detector else {}))
            except InputError:
                table = pd.DataFrame({"detector": [detector], "verdict": "cannot run"})
            yield from table.assign(dataset=dataset).reindex(columns=columns).to_dict("records")


if __name__ == "__main__":
    for part in (forks, known, replicates, real):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            path = FOLDER / f"detectors_{part.__name__}.csv"
            pd.DataFrame(part()).to_csv(path, index=False, float_format="%.4g", lineterminator="\n")
