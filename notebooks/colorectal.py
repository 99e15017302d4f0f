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
# The outputs on this page come from a **{term}`stand-in`**, `colorectal`: 900 normal and tumour epithelial cells from a study that we could not identify, which are not the paper's data.
# The rest come from simulations.
# Set `dataset = "gse161277"` to start from the study's own 10x files, on which this page has not been run.
# The chapter follows Fig. 3D and 3I of the CCNE paper {cite:p}`ccne`.
#
# ```{admonition} In this chapter
# You will learn to
#
# - go from tissue samples to a pseudotime, and cut it into stages;
# - explain how the cut itself sets a stage's width;
# - say which transitions a pseudotime can reveal.
#
# Allow 40 minutes.
# It builds on [The soft mode](soft_mode.ipynb) and the trajectory in [iPSC to hepatocyte](ipsc_to_hepatocyte.ipynb).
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
# Nobody can sample one tumour through those years, so the study's deposit, GSE161277, holds 13 samples of normal tissue, adenoma, carcinoma and blood from four patients.
# The CCNE paper orders the epithelial cells by {term}`pseudotime`, groups them into six clusters, and calls the fourth a state just before deterioration ($p = 8.91 \times 10^{-7}$).
#
# The deposit holds every kind of cell, so the folded code keeps its undamaged epithelial cells, normal or tumour, by a simple rule of our own.
# The stand-in is epithelium already.

# %%
adata = cl.datasets.load(dataset)

# %% tags=["hide-input"]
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

# %% [markdown]
# First, what separates the tissues?
# *CA1*, *CA2* and *SLC26A3* serve the mature colon's work of absorbing salt and water.
# Here is the share of cells in which each is detected.

# %%
mature = adata.var_names.intersection(["CA1", "CA2", "SLC26A3"])
(adata[:, mature].to_df() > 0).groupby(adata.obs["stage"], observed=True).mean().round(2)

# %% [markdown]
# Tumour cells have partly lost that programme: *CA2* falls from {n}`28%` of cells to {n}`13%`, although they have more detected genes overall.
# To look for steps on the way, we start a diffusion pseudotime among the normal cells, and cut it into six equally full stages.

# %%
tissues = adata.obs["stage"].cat.categories
path = cl.tl.trajectory(adata, "stage", root=tissues[tissues.str.lower() == "normal"][0])
adata.obs["pseudotime"] = path["pseudotime"]
cl.tl.cut_stages(adata, "pseudotime", n_stages=n_stages)
cuts = adata.uns["cut_stage"]["cuts"]
cuts[["start", "end"]].round(2).join(pd.crosstab(adata.obs["cut_stage"], adata.obs["stage"]))

# %% mystnb={"figure": {"caption": "The stand-in is a cloud more than a path, yet it gets a pseudotime and six stages like any other data.", "name": "colorectal-path"}, "image": {"alt": "A triangular diffusion map with normal and tumour cells mixed, and a histogram of pseudotime cut into six stages, four of them hatched."}} tags=["hide-input"]
fig, axes = plt.subplot_mosaic("ab;cc", figsize=(8, 5.6))
cl.pl.trajectory(path, ax=[axes["a"], axes["b"]])
cl.pl.cut_stages(adata, ax=axes["c"])
plt.show()

# %% [markdown]
# Tumour cells go from {n}`76 <C1>` of the 150 in the first stage to {n}`113 <C6>` in the last.
# So the order runs from normal to tumour, but only weakly.
#
# ## The calls

# %%
cl.tl.ccne(adata, "cut_stage", method="published", key_added="published")
cl.tl.ccne(adata, "cut_stage", rng=seed)
cl.tl.soft_mode(adata, "cut_stage", n_plantings=0, rng=seed)
runs = {key: adata.uns[key]["stages"] for key in ["published", "ccne", "soft_mode"]}
print(adata.uns["soft_mode"]["summary"].splitlines()[0])
pd.DataFrame({key: run["verdict"] for key, run in runs.items()})

# %% mystnb={"figure": {"caption": "The published procedure calls three of the five stages that it tests. The default calls none.", "name": "colorectal-curves"}, "image": {"alt": "The published stage curve, with stars at C2, C4 and C6, beside the default's rise, which stays under 1."}} tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7.6, 3.6))
cl.pl.stages(adata, "published", cells=False, ax=left).set_title("Published")
cl.pl.stages(adata, "ccne", rise=True, ax=right).set_title("Default")
plt.show()

# %% [markdown]
# Neither default {term}`detector` calls a stage critical, which is a sensible answer for cells with no clear path.
# The soft mode does report a fork in the last stage, but that stage collects whatever lies far out, and its two groups may be two patients.
# The published procedure calls C4, as the paper does, but on other cells that is a coincidence; an exercise finds the cause of its three calls.
# The paper's Fig. 3I clusters the cells on their {term}`local scores <local score>`.

# %%
clusters = cl.tl.cluster_scores(adata, "published", rng=seed)
clusters.agreement.round(2) + 0

# %% mystnb={"figure": {"caption": "Expression follows the cut stages better than local scores do. It should, since the stages were made from it.", "name": "colorectal-clusters"}, "image": {"alt": "Three t-SNE plots coloured by stage. Expression shows a gradient of colours, scores a weaker one, and shuffled scores none."}} tags=["hide-input"]
cl.pl.cluster_scores(clusters)
plt.show()

# %% [markdown]
# ## The cut sets the width
#
# With real time points, the experiment decides which cells are in a stage.
# With a pseudotime, their own expression decides.
# Sort a school class by height into six equal groups: the middle groups span a centimetre or two, and the tallest spans ten.
# In general, with $K$ equally full stages, and a share $p$ of the cells in each unit of pseudotime, a stage has a length of about
#
# $$
# \Delta t \approx \frac{1}{K\,p}.
# $$ (colorectal-width)
#
# Where cells are half as dense, a stage must be twice as long.
# To see it, we simulate **one population in which nothing ever changes**.
# A {term}`module` of genes fluctuates about a fixed mean, and the pseudotime sorts the cells by that fluctuation, their `state`.

# %%
still = cl.sim.time_course("fold", sizes=[900], at=0, n_genes=500, rng=seed)
still.obs["side"] = np.where(still.obs["state"] < -1, "low", "rest")
still.obs["pseudotime"] = cl.tl.trajectory(still, "side", root="low")["pseudotime"]
cl.tl.cut_stages(still, "pseudotime")
cl.tl.soft_mode(still, "cut_stage", n_plantings=0, rng=seed)
cl.tl.ccne(still, "cut_stage", network=still.uns["network"], rng=seed)
state = still.obs.groupby("cut_stage", observed=True)["state"].std().round(2)
verdicts = {key: still.uns[key]["stages"]["verdict"] for key in ["soft_mode", "ccne"]}
pd.DataFrame({"SD of state": state, **verdicts})

# %% [markdown]
# The end stages have an SD of {n}`0.42 <C6>`, against {n}`0.14 <C4>` in the middle, as equation {eq}`colorectal-width` predicts.
# Neither default is fooled: the {term}`soft mode` sees that the last stage is wider than those in the middle, but does not call it critical.
#
# The other detectors, which [the next chapter](detectors_compared.ipynb) compares, have no such check.
# For their sake `cut_stages` marks a stage as *{term}`uneven <uneven stage>`* (hatched in this page's first figure), and they call a rise there {term}`confounded`.
# A stage is uneven in three cases.
#
# 1. Its SD differs from that of the stage before, at least 1.25-fold and beyond chance. This `width_ratio` is measured **in expression**, so it need not match the stages' lengths in pseudotime: the stand-in's C2 is a fifth as long as C1, yet a little wider.
# 2. Its cells spread so far to the side of the path that pseudotime, a distance from the start, takes this for progress. A cell 3 steps along and 4 to the side is 5 from the start, so it is put with cells that are 5 steps along.
# 3. It is the last, which collects the cells that lie far out in any direction.

# %%
cuts.assign(length=cuts["end"] - cuts["start"])[["length", "width_ratio", "uneven"]].round(2)

# %% [markdown]
# ## What a pseudotime can find
#
# A stored benchmark, `tests/benchmarks/cut_stages.py`, simulates 600 cells, finds a pseudotime and cuts six stages, twenty times for each scenario.
# Its seeds played no part in choosing the rules.
# Five scenarios have no tipping point, and the table counts their {term}`false alarms <false alarm>`.

# %% tags=["hide-input"]
results = pd.read_csv("../data/benchmarks/cut_stages.csv")
has_event = results["scenario"].str.startswith("widening")
alarms = results[~has_event].query("clock == 'pseudotime'")
print(f"false forks: {alarms['split'].sum()}")
alarms.pivot_table("any_call", "scenario", "detector", "sum", sort=False)

# %% [markdown]
# In 100 runs CCNE raises no false alarm and the soft mode eight, which is on the high side; it also sees five forks that are not there.
# Next, a module doubles its fluctuation in one stage, and we count the runs, of 20, that find it.
# The rows marked `time` cut the cells by their true time, as if we had a clock.

# %% tags=["hide-input"]
power = results[has_event].replace({"widening ": "", " the path": ""}, regex=True)
power.pivot_table("found", ["detector", "clock"], "scenario", "sum", sort=False)

# %% [markdown]
# A doubling is too little for CCNE.
# A widening *along* the path, as before a {term}`fold`, is mostly lost, because the pseudotime sorts the fluctuating cells into earlier and later stages: the soft mode finds it in {n}`1` run, against {n}`20` with a clock.
# But a widening *across* the path, as before a branching, is found in {n}`17` runs, about as often as with a clock.
# So a snapshot is a good place to look for forks, and [Where is the decision on my lineage?](lineage.ipynb) finds a real one.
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
# - A pseudotime seldom shows a widening along the path, but shows one across it nearly as well as a clock does.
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
# With the deposit, `batch_key="patient"` keeps the patients apart.
#
# ```{solution-end}
# ```
#
# ```{exercise} Hold genes out
# :label: colorectal-code
#
# A common cure for using data twice is to split it.
# In the unchanging population, find the pseudotime from half of the genes, and cut it into six equally full stages with `pd.qcut`.
# In the other half, multiply the log counts of the module's genes by `var["loading"]`, add them up in each cell, and take the SD of that sum at each stage.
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
(widths / widths["C4"]).round(2).to_frame("width")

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
print(detected.groupby(adata.obs["stage"], observed=True).median().to_dict())
table.round(2)

# %% [markdown]
# Every call is at a stage with more detected genes than the one before, and the two lowest scores belong to the two shallowest stages.
# So the pseudotime has partly sorted the cells by depth, which is greater in tumour cells.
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
