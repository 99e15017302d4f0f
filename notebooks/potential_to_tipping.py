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
# **With no clock at all, can one snapshot of a tissue show where its cells tip?**
#
# The outputs on this page come from `pancreas2019`, 739 cells of the embryonic mouse pancreas in a third-party copy of 7,192 genes, and from simulations.
# Neither paper analyses these data: joining the two methods is this book's own step.
#
# ```{admonition} In this chapter
# You will learn to
#
# - turn a pseudotime into stages that a detector can search;
# - explain how the cut itself can fake an early warning;
# - say which findings survive that circularity, and what to measure next.
#
# Allow 40 minutes. It builds on [Neuron differentiation](neuron_differentiation.ipynb), [Colorectal epithelium](colorectal.ipynb) and [Detectors compared](detectors_compared.ipynb).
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
colours = cl.pl.COLOURS

# %% [markdown]
# ## Order the cells
#
# A developing tissue holds cells of every age at once.
# In the pancreas, duct cells switch on the gene *Neurog3* (Ngn3), become endocrine progenitors (EP), and then choose a hormone.
# The study's clusters, in a [model-labelled](../book/datasets.md#pinned-copies) order, are in `obs["stage"]`.
# We use them only to name what we find.

# %%
adata = cl.datasets.load(dataset)
cl.tl.sctc(adata)
print(adata.uns["sctc"]["summary"])
print(f"correlation with the clusters: {cl.tl.stage_correlation(adata, 'stage'):.2f}")

# %% mystnb={"figure": {"caption": "SCTC runs from duct to endocrine cells, and the Ngn3-high cluster spans much of the way.", "name": "potential_to_tipping-order"}, "image": {"alt": "Pseudotime for each of five clusters, rising from ductal to endocrine."}}
cl.pl.pseudotime(adata, "stage").set_xlabel("Cluster")
plt.show()

# %% [markdown]
# The {term}`references <reference>` that orient these cells come from other tissues, since the one made from this study has no vote.
# The direction matters more here than anywhere, because a {term}`detector` compares each stage with the ones *before* it.
# The published rule runs these cells backwards, and the first exercise shows what follows from that.
#
# ## Cut the order into stages
#
# Detectors need groups of cells.
# As in [the colorectal case study](colorectal.ipynb), `cl.tl.cut_stages` cuts the {term}`pseudotime` into stages with equal numbers of cells.
# It also compares each stage's width along the path with that of the one before, and marks a stage `uneven` if the cut could have made a rise there.

# %%
cl.tl.cut_stages(adata, "sctc_pseudotime", n_stages=n_stages)
cuts = adata.uns["cut_stage"]["cuts"]
print(cuts.round(2).to_string())
print(pd.crosstab(adata.obs["cut_stage"], adata.obs["stage"]).to_string())

# %% mystnb={"figure": {"caption": "Equally full stages are far from equally wide.", "name": "potential_to_tipping-cuts"}, "image": {"alt": "Histogram of pseudotime with peaks near both ends, and vertical lines at the cuts. The third stage, in the sparse middle, is much the widest."}}
fig, ax = plt.subplots()
ax.hist(adata.obs["sctc_pseudotime"], bins=50, color=colours["sky"])
for edge in cuts["end"].iloc[:-1]:
    ax.axvline(edge, color=colours["black"], lw=0.8)
middles = (cuts["start"] + cuts["end"]) / 2
ax.secondary_xaxis("top").set_xticks(middles, cuts.index)
ax.set(xlabel="SCTC pseudotime", ylabel="Cells")
plt.show()

# %% [markdown]
# Cells pile up at the two ends, and few lie between.
# So stage C3 has to stretch from {n}`0.36 <C3>` to {n}`0.77 <C3>` to collect its share.
#
# That is the trap of [the colorectal chapter](colorectal.ipynb), equation {eq}`colorectal-width`: where cells have the density $p$, one of $K$ equally full stages has a width of about $\Delta t = 1/(K p)$.
# If a gene changes along the path with slope $x'$, and fluctuates about the path with variance $V$, then its variance within the stage is
#
# $$
# \operatorname{Var}(x) \approx V + \frac{(x' \Delta t)^2}{12} = V + \frac{x'^2}{12 K^2 p^2}.
# $$ (potential_to_tipping-variance)
#
# An early warning is a rise in $V$, the first term.
# But the second term rises wherever cells are scarce, and it does so for all changing genes *together*.
# Wide, correlated fluctuations are just what the detectors look for.
#
# ## A control with no tipping point
#
# We simulate, eight times, a population that drifts steadily and never tips, and keep fewer cells from the middle of its course.
# Each time we cut its pseudotime into five bins by hand, so that the detector is told nothing of how they were made.
# The table gives the SD of the middle bin over that of the one before, along the middle bin's mode, and then each bin's verdict.

# %%
rows = []
for run in range(8):
    control = cl.sim.time_course("drift", sizes=(200, 50, 30, 30, 50, 200), rng=seed + run)
    cl.tl.sctc(control, early_stage="t0")
    control.obs["bin"] = pd.qcut(control.obs["sctc_pseudotime"], 5, labels=False)
    cl.tl.soft_mode(control, "bin", n_plantings=0)
    width = control.obsm["soft_mode"]["2"].groupby(control.obs["bin"]).std()
    verdicts = control.uns["soft_mode"]["stages"]["verdict"]
    rows.append({"middle over second": width[2] / width[1], **verdicts.iloc[1:]})
print(pd.DataFrame(rows).rename_axis("run").round(1).to_string())

# %% [markdown]
# Nothing tipped, yet the middle bin is more than twice as wide in every run.
# The soft mode is not misled, because the population's mean has moved further than that along the same direction.
# Its verdict is *{term}`in transit`*.
#
# ## Search the pancreas
#
# Now we run both detectors on the real stages.

# %%
cl.tl.ccne(adata, "cut_stage", rng=seed)
cl.tl.soft_mode(adata, "cut_stage", n_plantings=0, rng=seed)
for key in ["ccne", "soft_mode"]:
    tested = "rise" if key == "ccne" else "score"
    print(key)
    print(adata.uns[key]["stages"][[tested, "padj", "verdict"]].round(2).to_string())
print(adata.uns["soft_mode"]["summary"])

# %% mystnb={"figure": {"caption": "Neither detector finds a rise that the cells' movement does not explain.", "name": "potential_to_tipping-detectors"}, "image": {"alt": "Stage curves of CCNE and of the soft-mode detector over six cut stages."}}
fig, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.6))
cl.pl.stages(adata, "ccne", rise=True, ax=left)
cl.pl.stages(adata, "soft_mode", cells=False, ax=right)
plt.show()

# %% [markdown]
# {term}`CCNE` finds no significant rise.
# The cut made C3, among the Ngn3-high cells, {n}`3.20 <C3>` times as wide along the path as C2.
# It is tempting to call that the tipping point, since this is where cells commit to an endocrine fate.
# But its {term}`soft-mode <soft mode>` score is only {n}`0.41 <C3>`: the stage is far narrower than cells out of step could make it.
#
# The last stage is in transit too.
# The cut made it *narrower* along the path than the one before, and still it has the highest score, {n}`1.27 <C6>`, though not a significant one.
# Which genes and cells are behind that?

# %%
last = cuts.index[-1]
print(adata.varm["soft_mode"][last].nlargest(6).round(2).to_string())
by_type = adata.obs[adata.obs["cut_stage"] == last].groupby("cell_type", observed=True)
print(by_type["sctc_pseudotime"].agg(["size", "median"]).round(2).to_string())

# %% mystnb={"figure": {"caption": "The last stage spreads between two fates.", "name": "potential_to_tipping-split"}, "image": {"alt": "Cells of each stage along the last stage's soft mode, between insulin and glucagon. The cells fan out over the last three stages."}}
cl.pl.soft_mode(adata, last)
plt.show()

# %% [markdown]
# The mode runs from glucagon (*Gcg*) to insulin (*Ins2*).
# The stage consists mostly of beta and alpha cells, at the same median pseudotime: {n}`0.92 <Beta>` and {n}`0.92 <Alpha>`.
# So this spread lies *across* the path, where the cut could not have made it.
#
# Here the detector has found the right axis and **missed the fork**.
# It asks for two groups with a valley between them, and the course ends while the cells still form one fan.
# The genes and the picture say more than the verdict does.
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
# - SCTC supplies an order where there is no clock, and the detectors can search it.
# - Stages cut from expression are wide where cells are scarce, which mimics an early warning.
# - The soft mode lets the cells' movement explain such a rise, however the stages were made.
# - A snapshot can show the axis of a branching, and suggest where to sample; it cannot show slowing down along the path.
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
print(found.assign(cluster=commonest.to_numpy()).to_string())

# %% [markdown]
# Hormone-producing cells would seem to lose their identity and merge into duct cells.
# The spread between alpha and beta cells now lies in the first stage, which has nothing before it to be compared with, so no stage stands out.
# A wrong direction does not just mirror the result: it loses the one lead.
#
# ```{solution-end}
# ```
#
# ```{exercise} How many stages?
# :label: potential_to_tipping-vary
#
# Cut into 4 and into 8 stages.
# Which verdicts stay?
# ```
#
# ```{self-check}
# No stage is critical under either cut.
# ```
#
# ```{solution-start} potential_to_tipping-vary
# :class: dropdown
# ```

# %%
for count in [4, 8]:
    cl.tl.cut_stages(adata, "sctc_pseudotime", n_stages=count, key_added="recut")
    cl.tl.soft_mode(adata, "recut", key_added="again", n_plantings=0, rng=seed)
    print(count, "stages:", ", ".join(adata.uns["again"]["stages"]["verdict"]))
    print("  last mode:", ", ".join(adata.varm["again"].iloc[:, -1].nlargest(3).index))

# %% [markdown]
# Under both cuts the middle of the path is in transit, no stage is critical, and *Ins2* leads the mode of the last stage.
# The verdicts near the end do change.
# With four stages the last one is *{term}`confounded`*: it is wider than movement explains, but depth or the cut could account for that.
# Report what survives a change in the number of stages.
#
# ```{solution-end}
# ```
#
# ```{exercise} Use the clusters instead?
# :label: potential_to_tipping-judge
#
# A colleague avoids pseudotime, and gives the detector the study's five clusters as stages.
# Is their result safe from the trap?
# ```
#
# ```{solution-start} potential_to_tipping-judge
# :class: dropdown
# ```

# %%
cl.tl.soft_mode(adata, "stage", key_added="clusters", n_plantings=0, rng=seed)
found = adata.uns["clusters"]["stages"][["score", "verdict"]]
spread = adata.obs.groupby("stage", observed=True)["sctc_pseudotime"].std()
print(found.assign(pseudotime_sd=spread.to_numpy()).round(2).to_string())

# %% [markdown]
# The trap is the same: clusters are drawn from the same expression, and the Ngn3-high one covers the most of the path, with an SD of {n}`0.14 <Ngn3 high>` against {n}`0.09 <Ngn3 low>` for the one before.
# The soft mode judges by the cells and not by the column, so it says "in transit" here too.
# A detector that only compared widths would call that cluster.
# Ask of any stage label whether it was set before the cells were sequenced.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
table = adata.uns["soft_mode"]["stages"]
summary = {"dataset": dataset, "verdicts": ", ".join(table["verdict"])}
