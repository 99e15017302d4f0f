# ---
# jupyter:
#   critlab:
#     datasets: [colorectal]
#     deposits: [gse161277]
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Colorectal epithelium
#
# **Can we find a tipping point in data that have no time points?**
#
# The outputs on this page come from a **{term}`stand-in`**, `colorectal`: 900 normal and tumour epithelial cells of unknown accession, which are not the paper's data.
# The rest come from simulations.
# Set `dataset = "gse161277"` to start from the study's own 10x files, on which this page has not been run.
# The chapter follows Fig. 3D and 3I of the CCNE paper {cite:p}`ccne`.
#
# ```{admonition} In this chapter
# You will learn to
#
# - go from tissue samples to a pseudotime, and cut it into stages;
# - explain how the cut itself can make a stage look critical;
# - say which transitions a pseudotime can reveal, and which it cannot.
#
# Allow 50 minutes.
# It builds on [Can the peak be trusted?](trusting_the_peak.ipynb) and the trajectory in [iPSC to hepatocyte](ipsc_to_hepatocyte.ipynb).
# ```

# %% tags=["parameters"]
dataset = "colorectal"  # the stand-in; or "gse161277", the study's own 10x files
seed = 0
n_stages = 6

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import critlab as cl

cl.pl.use_style()

# %% [markdown]
# ## From tissue to stages
#
# Many colorectal cancers grow from normal epithelium by way of a benign adenoma.
# Nobody can sample one tumour through those years, so GSE161277 holds 13 samples of normal tissue, adenoma, carcinoma and blood from four patients.
# The CCNE paper orders the epithelial cells by {term}`pseudotime`, groups them into six clusters, and calls the fourth a state just before deterioration ($p = 8.91 \times 10^{-7}$).
#
# The deposit holds every kind of cell, so for it we first keep the healthy, well-measured cells in which epithelial markers outweigh immune and stromal ones.
# That simple rule is ours; the paper's own steps are in its supplement, and our six stages will not be its six clusters.
# The stand-in is epithelium already.

# %%
adata = cl.datasets.load(dataset)
print(adata.uns["critlab"]["note"])
if dataset == "gse161277":

    def per_cell(genes):
        return np.ravel(adata[:, genes].X.sum(axis=1))

    names = adata.var_names
    epithelial = per_cell(names.isin(["EPCAM", "KRT8", "KRT18", "KRT19"]))
    other = per_cell(names.isin(["PTPRC", "CD3D", "CD79A", "CD68", "COL1A1", "DCN", "PECAM1"]))
    healthy = per_cell(names.str.startswith("MT-")) < 0.25 * per_cell(slice(None))
    deep = np.ravel((adata.X > 0).sum(axis=1)) >= 200
    adata = adata[
        (epithelial > 2 * other) & healthy & deep & (adata.obs["stage"] != "blood")
    ].copy()
print(adata.obs["stage"].value_counts(sort=False).to_string())

# %% [markdown]
# We start a diffusion pseudotime among the normal cells, and cut it into six equally full stages.

# %%
tissues = adata.obs["stage"].cat.categories
path = cl.tl.trajectory(adata, "stage", root=tissues[tissues.str.lower() == "normal"][0])
adata.obs["pseudotime"] = path["pseudotime"]
cl.tl.cut_stages(adata, "pseudotime", n_stages=n_stages)
cuts = adata.uns["cut_stage"]["cuts"]
print(cuts.join(pd.crosstab(adata.obs["cut_stage"], adata.obs["stage"])).round(2).to_string())

# %% mystnb={"figure": {"caption": "The stand-in is a cloud more than a path, yet it gets a pseudotime and six stages like any other data.", "name": "colorectal-path"}, "image": {"alt": "A triangular diffusion map with normal and tumour cells mixed, and a histogram of pseudotime cut into six stages, four of them hatched."}}
fig, axes = plt.subplot_mosaic("ab;cc", figsize=(9, 5.6))
cl.pl.trajectory(path, ax=[axes["a"], axes["b"]])
cl.pl.cut_stages(adata, ax=axes["c"])
plt.show()

# %% [markdown]
# Tumour cells go from {n}`76 <C1>` of the 150 in the first stage to {n}`113 <C6>` in the last.
# That is a weak trend, and a warning: a pseudotime algorithm always returns an order.
# We come to the `uneven` column below.
#
# ## The calls

# %%
cl.tl.ccne(adata, "cut_stage", method="published", key_added="published")
cl.tl.ccne(adata, "cut_stage", rng=seed)
cl.tl.soft_mode(adata, "cut_stage", n_plantings=0, rng=seed)
runs = {key: adata.uns[key]["stages"] for key in ["published", "ccne", "soft_mode"]}
calls = pd.concat({key: run[["score", "padj", "verdict"]] for key, run in runs.items()}, axis=1)
print(calls.round(3).to_string())

# %% mystnb={"figure": {"caption": "The published procedure calls three of the five stages that it tests. The default calls none.", "name": "colorectal-curves"}, "image": {"alt": "The published stage curve, with stars at C2, C4 and C6, beside the default's rise, which stays under 1."}}
fig, axes = plt.subplots(1, 2, figsize=(9.5, 3.5))
for ax, key, title in zip(axes, ["published", "ccne"], ["Published", "Default"], strict=True):
    cl.pl.stages(adata, key, cells=False, rise=key == "ccne", ax=ax).set_title(title)
plt.show()

# %% [markdown]
# The published procedure calls C4, as the paper does, but on other cells that is a coincidence, and it calls C2 and C6 too.
# The stages are equal in size here, so size is not the cause; an exercise looks at {term}`depth`.
# Neither default {term}`detector` calls a stage.
#
# The paper's Fig. 3I clusters the cells on their local scores.

# %%
clusters = cl.tl.cluster_scores(adata, "published", embedding="pca", rng=seed)
print((clusters.agreement.round(2) + 0).to_string())

# %% [markdown]
# Expression agrees with the stages better than the scores do, and it should: the stages were made from it.
# That circle is the real difficulty of this case study.
#
# ## The cut sets the width
#
# A detector asks whether a stage is wider than the ones before.
# With real time points, the experiment decides which cells are in a stage.
# With a pseudotime, their own expression decides.
# Suppose that the cells lie along one axis with density $p(t)$, and that we cut them into $K$ equally full stages.
# The stage at $t$ then has a length of about
#
# $$
# \Delta t \approx \frac{1}{K\,p(t)}.
# $$ (colorectal-width)
#
# By equation {eq}`colorectal-width`, a stage is wide wherever cells are scarce, as they are in the tails of any population.
#
# To see it, we simulate **one population in which nothing ever changes**.
# A {term}`module` of genes fluctuates about a fixed mean, and the pseudotime duly sorts the cells by that fluctuation, their `state`.

# %%
still = cl.sim.time_course("fold", sizes=[900], at=0, n_genes=500, rng=seed)
still.obs["side"] = np.where(still.obs["state"] < -1, "low", "rest")
still.obs["pseudotime"] = cl.tl.trajectory(still, "side", root="low")["pseudotime"]
cl.tl.cut_stages(still, "pseudotime")
cl.tl.soft_mode(still, "cut_stage", n_plantings=0, rng=seed)
cl.tl.ccne(still, "cut_stage", network=still.uns["network"], rng=seed)
state = still.obs.groupby("cut_stage", observed=True)["state"].agg(["mean", "std"])
verdicts = {key: still.uns[key]["stages"]["verdict"] for key in ["soft_mode", "ccne"]}
uneven = still.uns["cut_stage"]["cuts"]["uneven"]
print(state.round(2).assign(uneven=uneven, **verdicts).to_string())

# %% [markdown]
# The end stages have an SD of {n}`0.42 <C6>`, against {n}`0.14 <C4>` in the middle.
# Yet the {term}`soft mode` says only "{term}`in transit`", because the mean has moved further than the stage is wide.
# It and CCNE also look for the mark of cells that were sorted by their distance from the start: a stage that curves around it like a shell.
# Both checks use the cells alone, so they hold for clusters and for any bins, whatever the column is called.
#
# The comparison detectors have no such checks.
# For them, `cut_stages` records which stages are *{term}`uneven <uneven stage>`*, and their defaults call a rise there {term}`confounded`.
# A stage is uneven if
#
# 1. its width along the path differs from that of the stage before, at least 1.25-fold and beyond chance;
# 2. it is so wide that lying two SDs to the side would move a cell a whole stage further from the start; or
# 3. it is the last, which collects the cells that lie far out in any direction.
#
# ## How often does it go wrong?
#
# The script `tests/benchmarks/cut_stages.py` simulates 600 cells and 500 genes, finds a pseudotime, cuts six stages at plain quantiles, and runs both default detectors.
# It does so twenty times for each scenario, with seeds that played no part in choosing the rules.
# None of these five has a tipping point.

# %%
results = pd.read_csv("../data/benchmarks/cut_stages.csv")
has_event = results["scenario"].str.startswith("widening")
alarms = results[~has_event].query("clock == 'pseudotime'")
print(f"runs with a false alarm, of {results['runs'].max()}")
print(
    alarms.pivot_table(["any_call", "split"], "scenario", "detector", "sum", sort=False).to_string()
)

# %% [markdown]
# Each detector raises one {term}`false alarm` in these hundred runs, and the soft mode sees one fork that is not there.
#
# Safety has a price.
# Here a module doubles its fluctuation in one stage, and we count the runs in which each detector finds that stage.
# The rows marked `time` cut the cells by their true order.

# %%
power = results[has_event]
print(power.pivot_table("found", ["detector", "clock"], "scenario", "sum", sort=False).to_string())

# %% [markdown]
# A doubling is too little for CCNE.
# The soft mode finds a widening *across* a long path, as before a branching, in {n}`15` of 20 runs from the pseudotime, about as often as with a real clock.
# A widening *along* the path, as before a {term}`fold`, is mostly lost.
# The pseudotime sorts the fluctuating cells into earlier and later stages, so it is found only {n}`6` times, against all {n}`20` with a clock.
# [From potential to tipping point](potential_to_tipping.ipynb) applies all this to a tissue that really is developing.
#
# ```{quiz}
# Cells are scarce along one stretch of a pseudotime, and the stage that covers it is the most variable. What can you conclude?
#
# - [ ] The cells are near a tipping point there.
#   An equally full stage must reach further where cells are scarce, so it is wider whatever the dynamics.
# - [ ] The cells move fast there.
#   They may, but they may also be hard to capture, or the two sides may be unrelated populations.
# - [x] Little, without a real clock.
#   The width is what the cut would produce anyway. Sampling that stretch in real time would tell.
# ```
#
# ## Takeaways
#
# - A pseudotime gives stages to any data, whether or not the cells are going anywhere.
# - Stages cut from expression have widths set by the cut, which imitate a warning.
# - The soft mode and default CCNE allow for that, but they cannot know of patients or cell types that you do not name.
# - A pseudotime can show a widening across the path, but seldom one along it.
#
# ## Exercises
#
# ```{exercise} Five stages, or seven
# :label: colorectal-vary
#
# Nothing in the biology says six.
# Cut the stand-in into five and into seven stages, and list the calls of both CCNE methods.
# Would you report any of them?
# ```
#
# ```{solution-start} colorectal-vary
# :class: dropdown
# ```

# %%
for count in [5, 7]:
    cl.tl.cut_stages(adata, "pseudotime", n_stages=count, key_added="other")
    for method in ["published", "matched"]:
        cl.tl.ccne(adata, "other", method=method, key_added="trial", rng=seed)
        called = adata.uns["trial"]["stages"].query("critical").index.tolist()
        print(f"{count} stages, {method}: {called}")

# %% [markdown]
# The published procedure makes three calls each time.
# Only C2 is always among them, and it holds other cells each time; the default calls nothing.
# A call that comes and goes with the number of stages should not be reported, least of all from a sample that may pool several patients.
# With the deposit, `batch_key="patient"` keeps them apart.
#
# ```{solution-end}
# ```
#
# ```{exercise} Hold genes out
# :label: colorectal-code
#
# A common cure for using data twice is to split it.
# In the unchanging population, find the pseudotime from half of the genes, and cut it at plain quantiles.
# In the other half, weigh the module's log counts by `var["loading"]`, and take the SD of their sum at each stage.
# Are the stages equally wide now?
# ```
#
# ```{self-check}
# The last stage is {n}`1.78 <C6>` times as wide as the fourth.
# ```
#
# ```{solution-start} colorectal-code
# :class: dropdown
# ```

# %%
finder, keeper = still[:, ::2].copy(), still[:, 1::2].copy()
times = cl.tl.trajectory(finder, "side", root="low")["pseudotime"]
keeper.obs["plain"] = pd.qcut(times, 6, labels=[f"C{i}" for i in range(1, 7)])
module = np.log1p(keeper[:, keeper.var["module"]].to_df()) @ keeper.var.query("module")["loading"]
widths = module.groupby(keeper.obs["plain"], observed=True).std()
print((widths / widths["C4"]).round(2).to_string())

# %% [markdown]
# They are not.
# Splitting removes the noise that is private to each gene, but the module's fluctuation is shared by both halves, and that is what the cells were sorted by.
#
# ```{solution-end}
# ```
#
# ```{exercise} What else changes along the path?
# :label: colorectal-judge
#
# Compare the stand-in's published scores with the median number of genes detected in each stage and tissue.
# What would you tell someone who reads the three calls as three transitions?
# ```
#
# ```{solution-start} colorectal-judge
# :class: dropdown
# ```

# %%
detected = pd.Series(np.ravel((adata.X > 0).sum(axis=1)), adata.obs_names)
table = detected.groupby(adata.obs["cut_stage"], observed=True).median().to_frame("genes")
table["published"] = runs["published"]["score"]
print(table.round(2).to_string())
print(detected.groupby(adata.obs["stage"], observed=True).median().to_string())

# %% [markdown]
# Every call is at a stage with more detected genes than the one before, and the two lowest scores belong to the two shallowest stages.
# Tumour cells have more detected genes than normal ones, and the pseudotime has partly sorted the cells by depth.
# The default thins all stages to one depth and uses a stricter test, and the calls go.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "dataset": dataset,
    "published_calls": ", ".join(runs["published"].query("critical").index),
    "default_calls": ", ".join(runs["ccne"].query("critical").index),
    "uneven_stages": int(cuts["uneven"].sum()),
}
