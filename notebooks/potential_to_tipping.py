# ---
# jupyter:
#   critlab:
#     datasets: [pancreas2019]
#     deposits: []
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From potential to tipping point
#
# **With no clock and no starting cell, what can one snapshot of a tissue show?**
#
# The outputs on this page come from `pancreas2019`, 739 cells of the embryonic mouse pancreas {cite:p}`bastidas2019` in a third-party copy of 7,192 genes.
# Neither paper analyses these data: joining the two methods is this book's own step.
#
# ```{admonition} In this chapter
# You will learn to
#
# - order a tissue with SCTC, and search that order with the soft mode;
# - tell a thinly filled stretch of the path from a choice between fates;
# - check that the result survives another cut.
#
# Allow 30 minutes.
# It builds on [Neuron differentiation](neuron_differentiation.ipynb), [The soft mode](soft_mode.ipynb) and [Colorectal epithelium](colorectal.ipynb).
# ```

# %% tags=["parameters"]
dataset = "pancreas2019"
n_stages = 6
seed = 0

# %%
import warnings

import matplotlib.pyplot as plt
import pandas as pd

import critlab as cl

cl.pl.use_style()

# %% [markdown]
# ## Order the cells
#
# In [the pancreas](lineage.ipynb), duct cells become endocrine progenitors (EP) by switching on *Neurog3* (Ngn3), and then choose a hormone.
# The study's clusters, two of them named for low and high Ngn3, are in `obs["stage"]`, in a [model-labelled](../book/datasets.md#pinned-copies) order.
# SCTC is not given them.

# %%
adata = cl.datasets.load(dataset)
cl.tl.sctc(adata)
print(adata.uns["sctc"]["summary"])
print(f"correlation with the clusters: {cl.tl.stage_correlation(adata, 'stage'):.2f}")

# %% mystnb={"figure": {"caption": "SCTC runs from duct to endocrine cells, and the Ngn3-high cluster spans much of the way.", "name": "potential_to_tipping-order"}, "image": {"alt": "Pseudotime for each of five clusters, rising from ductal to endocrine."}}
cl.pl.pseudotime(adata, "stage").set_xlabel("Cluster")
plt.show()

# %% [markdown]
# SCTC finds both the path and its direction, from {term}`references <reference>` made in other tissues.
# The direction matters, because a {term}`detector` compares each stage with the ones *before* it.
#
# ## A stretch with few cells
#
# We cut the {term}`pseudotime` into equally full stages, and run the {term}`soft mode`.

# %%
cl.tl.cut_stages(adata, "sctc_pseudotime", n_stages=n_stages)
cl.tl.soft_mode(adata, "cut_stage", n_plantings=0, rng=seed)
print(adata.uns["soft_mode"]["summary"])
cuts = adata.uns["cut_stage"]["cuts"][["start", "end"]].round(2)
commonest = pd.crosstab(adata.obs["cut_stage"], adata.obs["stage"]).idxmax(axis=1)
cuts.assign(cluster=commonest, explanation=adata.uns["soft_mode"]["stages"]["explanation"])

# %% mystnb={"figure": {"caption": "Cells pile up at both ends of the path. The thin stretch between them is the Ngn3-high cluster. Lines mark the cuts.", "name": "potential_to_tipping-cuts"}, "image": {"alt": "A histogram of pseudotime, coloured by cluster, with peaks near both ends. The third stage, in the sparse middle, is much the longest."}} tags=["hide-input"]
times = dict(list(adata.obs.groupby("stage", observed=True)["sctc_pseudotime"]))
colours = cl.pl.stage_colours(len(times))
fig, ax = plt.subplots()
ax.hist(list(times.values()), bins=50, stacked=True, color=colours, label=list(times))
for edge in cuts["end"].iloc[:-1]:
    ax.axvline(edge, color=cl.pl.COLOURS["black"], lw=0.8)
ax.secondary_xaxis("top").set_xticks((cuts["start"] + cuts["end"]) / 2, cuts.index, size=8)
ax.set(xlabel="SCTC pseudotime", ylabel="Cells")
ax.legend(loc="upper center", bbox_to_anchor=(0.56, 1))
plt.show()

# %% [markdown]
# The soft mode reports a jump between C2 and C3, and that is where the Ngn3-high cluster begins.
# Few cells are caught there, as we would expect if they cross quickly.
#
# C3 must stretch from {n}`0.36 <C3>` to {n}`0.77 <C3>` to collect its share of cells, so it holds early and late ones, and every changing gene varies widely in it.
# That looks like an early warning, but [the cut alone would make it](colorectal.ipynb), and critlab rightly puts it down to {term}`movement`.
# A snapshot cannot show whether the cells waver before this step.
# It does tell you where to sample, with a real clock, to find out.
#
# ## A choice across the path
#
# Stages C4 to C6 are short in pseudotime, yet they too are wider than the earlier stages, which suggests a spread *across* the path.
# Here are the strongest genes of C6's axis.

# %%
last = cuts.index[-1]
adata.varm["soft_mode_loading"][last].sort_values(key=abs).tail(4).round(2).to_frame("loading")

# %% [markdown]
# With no labels, the soft mode has found the two main hormones at opposite ends: insulin (*Ins2*) of beta cells, and glucagon (*Gcg*) of alpha cells.
# It sees a second population there, but no {term}`fork`, which needs clear signs that both groups have left their start.
# But we can name the two fates, using the study's cell types, and ask when they begin to differ.

# %%
fates = {"fates": ["Alpha", "Beta"], "fate_key": "cell_type"}
cl.tl.soft_mode(adata, "cut_stage", **fates, key_added="choice", n_plantings=0, rng=seed)
adata.uns["choice"]["stages"][["score", "ci_low", "ci_high", "verdict"]].round(2)

# %% mystnb={"figure": {"caption": "Along the axis from beta (below) to alpha (above), the cells stay narrow through the Ngn3-high stage, and fan out after it.", "name": "potential_to_tipping-split"}, "image": {"alt": "Cells of six stages between insulin and glucagon. The first three are tight, and the last three ever wider."}}
cl.pl.soft_mode(adata, key="choice").set_ylabel("Position from beta to alpha")
plt.show()

# %% [markdown]
# On this axis C3 is no wider than the stages before it, with a score of {n}`0.92 <C3>`.
# From C4 on, each stage holds cells of both fates.
# So one snapshot gives an order of events: **cells first become endocrine, and only then differ as alpha or beta.**
# They may have chosen earlier, in ways that this axis does not show.
#
# [Palantir's pseudotime](lineage.ipynb) also puts the parting where labelled alpha and beta cells first appear.
# That chapter used fate probabilities, and the stage was called critical.
# Here the fates are cell types, and a stage that holds enough cells of both counts as already "split".
#
# ```{quiz}
# A stage cut from a pseudotime holds two groups. They have median pseudotimes of 0.3 and 0.7. What have you found?
#
# - [ ] A branching into two fates.
#   Two fates would lie side by side, at about the same pseudotime.
# - [x] Probably the early and the late cells of one path.
#   The stage straddles a stretch with few cells, so it holds a clump from each end.
# - [ ] A tipping point at 0.5.
#   Cells may be scarce there for many reasons, and only samples on a real clock could show a warning.
# ```
#
# ## Takeaways
#
# - SCTC supplies an order and a direction where there is no clock, and the soft mode can search it.
# - In the pancreas they show a large step through the Ngn3-high state, and then a fork between alpha and beta cells.
# - A snapshot shows a choice across the path. For a warning along it, sample in real time.
#
# ## Exercises
#
# ```{exercise} Backwards
# :label: potential_to_tipping-code
#
# Repeat the cut and the soft-mode search on the pseudotime of `method="published"`.
# What story would you have told?
# ```
#
# ```{solution-start} potential_to_tipping-code
# :class: dropdown
# ```

# %%
with warnings.catch_warnings(action="ignore"):  # it warns that it is probably backwards
    backwards = cl.tl.sctc(adata, method="published", copy=True)
cl.tl.cut_stages(backwards, "sctc_pseudotime", n_stages=n_stages)
cl.tl.soft_mode(backwards, "cut_stage", n_plantings=0, rng=seed)
commonest = pd.crosstab(backwards.obs["cut_stage"], backwards.obs["stage"]).idxmax(axis=1)
found = backwards.uns["soft_mode"]["stages"][["score", "verdict"]].round(1)
found.assign(cluster=commonest.to_numpy())

# %% [markdown]
# The published rule runs these cells backwards, so hormone-producing cells would seem to lose their identity and merge into duct cells.
# The spread between alpha and beta cells now lies in the first stage, which has nothing before it to be compared with, and every later stage is merely on the move.
# A wrong direction does not just mirror the result: it hides the spread that led us to the two fates.
#
# ```{solution-end}
# ```
#
# ```{exercise} How many stages?
# :label: potential_to_tipping-vary
#
# Cut into 4, 8 and 10 stages, and search with the two fates.
# At what pseudotime does the first stage with both fates start?
# ```
#
# ```{solution-start} potential_to_tipping-vary
# :class: dropdown
# ```

# %%
rows = {}
for count in [4, 8, 10]:
    cl.tl.cut_stages(adata, "sctc_pseudotime", n_stages=count, key_added="recut")
    cl.tl.soft_mode(adata, "recut", **fates, key_added="again", n_plantings=0, rng=seed)
    fork = adata.uns["again"]["events"].iloc[0]
    start = adata.uns["recut"]["cuts"].loc[fork["parted"], "start"]
    rows[count] = {"parted": fork["parted"], "start": round(start, 2), "before": fork["verdict"]}
pd.DataFrame(rows).transpose().rename_axis("stages")

# %% [markdown]
# It starts between {n}`0.77` and {n}`0.84`, always at or after the end of the Ngn3-high stretch, and the stage before never rises.
# The name of the stage changes with the cut, so report the pseudotime.
#
# ```{solution-end}
# ```
#
# ```{exercise} Use the clusters instead?
# :label: potential_to_tipping-judge
#
# A colleague avoids pseudotime, and gives the detector the study's five clusters as stages.
# Are their stages' widths any less of an artefact?
# ```
#
# ```{solution-start} potential_to_tipping-judge
# :class: dropdown
# ```

# %%
cl.tl.soft_mode(adata, "stage", key_added="clusters", n_plantings=0, rng=seed)
found = adata.uns["clusters"]["stages"][["score", "verdict"]]
spread = adata.obs.groupby("stage", observed=True)["sctc_pseudotime"].std()
found.assign(pseudotime_sd=spread.to_numpy()).round(2)

# %% [markdown]
# No: clusters are drawn from the same expression, and the Ngn3-high one covers the most of the path, with an SD of {n}`0.14 <Ngn3 high>` against {n}`0.09 <Ngn3 low>` for the one before.
# The soft mode allows for movement however the stages were made, so it calls none of them critical.
# A detector that only compared widths would call that cluster.
# Ask of any stage label whether it was set before the cells were sequenced.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
table = adata.uns["soft_mode"]["stages"]
summary = {"dataset": dataset, "verdicts": ", ".join(table["verdict"])}
