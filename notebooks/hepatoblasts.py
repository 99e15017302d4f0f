# ---
# jupyter:
#   critlab:
#     datasets: [yang2017]
#     deposits: [gse90047]
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Hepatoblasts
#
# **What does a decision look like when cells take it a few at a time?**
#
# The outputs on this page come from `yang2017`, a partial copy of the public dataset, or *deposit*, GSE90047 {cite:p}`yang2017`, with only the well-expressed genes.
# The CCNE paper's first author released this copy with the code of another method, so it is the nearest we can come to the data of the CCNE paper's Fig. 3C and 3H {cite:p}`ccne`.
# Set `dataset = "gse90047"` for the full deposit, on which this page has not been run.
#
# ```{admonition} In this chapter
# You will learn to
#
# - find a fork that gives no warning, and date its start;
# - set a detector's call beside what the experiment itself found;
# - vary a method's settings, and say what that can and cannot show.
#
# Allow 35 minutes.
# It builds on [The soft mode](soft_mode.ipynb) and [Can the peak be trusted?](trusting_the_peak.ipynb)
# ```

# %% tags=["parameters"]
dataset = "yang2017"  # or "gse90047", the full deposit
seed = 0

# %%
import matplotlib.pyplot as plt
import pandas as pd

import critlab as cl

cl.pl.use_style()

# %% [markdown]
# ## One progenitor, two fates
#
# A hepatoblast of the embryonic liver becomes either a hepatocyte, which does the liver's chemistry, or a cholangiocyte, which lines a bile duct.
# Yang and colleagues sorted these cells from mouse embryos between embryonic days E10.5 and E17.5.
# They found that hepatoblasts become hepatocytes gradually, between E13.5 and E15.5, and that cholangiocytes leave that path all through E11.5 to E14.5.
#
# We remove the ERCC spike-ins, synthetic RNAs that were added to every cell, and run the {term}`soft mode` with no marker genes.

# %%
adata = cl.datasets.load(dataset)
adata = adata[:, ~adata.var_names.str.startswith("ERCC-")].copy()
cl.tl.soft_mode(adata, "stage", rng=seed)
cl.tl.event_genes(adata).filter(["loading", "stability"]).head(6).round(2)

# %% mystnb={"figure": {"caption": "Until E12.5 the cells move down the axis together. From E13.5, a few at first and then more go the other way, towards the genes of the bile duct.", "name": "hepatoblasts-mode"}, "image": {"alt": "Cells of seven stages along one axis. The first three stages are tight, E13.5 has a thin tail towards Cldn6 and Epcam, and the later stages have two groups."}}
cl.pl.soft_mode(adata)
plt.show()

# %% [markdown]
# The axis is the choice between the two fates.
# *Cldn6*, *Epcam* and *Cd24a*, genes of cholangiocytes, lie at one end, and the hepatocytes' *Igfbp1* at the other.
# To date the branch, we count the cells that lie further towards the bile duct than any cell of the first three stages.

# %%
position, stage = adata.obs["soft_mode_position"], adata.obs["stage"]
has_left = position > position[stage.cat.codes < 3].max()
has_left.groupby(stage, observed=True).agg(cells="size", on_branch="sum")

# %% [markdown]
# The branch holds {n}`3 <E13.5>` cells at E13.5, {n}`10 <E14.5>` at E14.5 and {n}`27 <E15.5>` at E15.5.
# **This supports the CCNE paper's biology**, which is that the two fates part after E12.5.
# But our rule cannot count any cell before E13.5, and misses those that have only just left, which the study saw from E11.5.
# And since the cells were picked by a cell sorter, these counts do not give the branch's share of the liver.
#
# ## A tail is not a wide stage
#
# Unlike in [the embryo](embryo_decision.ipynb), most cells carry on together while a few peel off.

# %%
soft = adata.uns["soft_mode"]["stages"]
soft[["score", "ci_low", "ci_high", "verdict", "explanation"]].round(2)

# %% [markdown]
# The soft mode reports a {term}`fork` by E14.5, but no critical stage.
# E11.5 is wider along an axis of its own, which {term}`movement` explains.
# E13.5 is {n}`1.64 <E13.5>` times as wide as expected along the fork's axis.
# That may be the first cells leaving, but these values are TPM, and a change in the number of detected genes could explain it too.
#
# E12.5 gives no clear warning of what follows: its score is {n}`1.32 <E12.5>`, with an interval that includes 1.
# With 41 cells, a modest widening could have been missed.
#
# ## What CCNE calls
#
# The paper calls E12.5 critical, with $p = 0.012$.
# We run the {term}`published procedure <published method>`, and critlab's default (`ccne`).

# %%
cl.tl.ccne(adata, "stage", method="published", key_added="published")
cl.tl.ccne(adata, "stage", rng=seed)
runs = {key: adata.uns[key]["stages"] for key in ["published", "ccne"]}
pd.concat({key: run[["score", "verdict"]] for key, run in runs.items()}, axis=1).round(2)

# %% mystnb={"figure": {"caption": "The published curve peaks at E12.5, the smallest stage. The default tests the rise of a module of genes, which peaks two days later, as the branch grows.", "name": "hepatoblasts-curves"}, "image": {"alt": "Two stage curves. The published one zigzags with its top at E12.5, and the default's rise is near 1 until E12.5 and highest at E14.5."}} tags=["hide-input"]
fig, (top, bottom) = plt.subplots(2, figsize=(6.4, 6.4))
cl.pl.stages(adata, "published", cells=False, ax=top).set_title("Published")
cl.pl.stages(adata, "ccne", rise=True, ax=bottom).set_title("Default")
plt.show()

# %% [markdown]
# The published procedure reproduces the paper's call, with a peak of {n}`13.99 <E12.5>` at E12.5.
# It also calls E17.5, and gives another p-value; the paper's test can be read in [two ways](trusting_the_peak.ipynb), and its network may differ from ours.
#
# In the default's equal groups the peak moves to E14.5, when Yang and colleagues saw both fates forming.
# That is a hint and no call, since the rise is barely significant and is {term}`confounded`: the second group of cells, or a change in detected genes, could explain it.
#
# ## Does the call survive other settings?
#
# The paper reports that its curves do not depend on the share of top genes in a cell's score, normally 5%.
# `cl.tl.sensitivity` repeats a run with other shares, with any networks that you give it, and with *{term}`rewired <rewiring>`* networks.
# Rewiring takes two edges, say a–b and c–d, and swaps their ends to give a–d and c–b.
# After many swaps every gene has as many neighbours as before, but they are strangers.
#
# The table gives each curve's peak, and the share of the original run's top 5% of genes that are still in the top 5% (`genes_kept`).

# %%
string = cl.datasets.network("mouse")
half = {"half of STRING": string.sample(frac=0.5, random_state=seed)}
varied = cl.tl.sensitivity(adata, "published", networks=half, n_rewired=2, rng=seed)
by_setting = varied.groupby("setting", sort=False)
peaks = varied.loc[by_setting["score"].idxmax()].set_index("setting")
peaks[["stage", "genes_kept"]].round(2)

# %% mystnb={"figure": {"caption": "The published zigzag keeps its shape under every setting, even on a network of strangers.", "name": "hepatoblasts-sensitivity"}, "image": {"alt": "Six nearly parallel zigzag curves over the stages, each starred at E12.5."}}
cl.pl.sensitivity(varied)
plt.show()

# %% [markdown]
# The paper is right that the curve is robust: only halving the network, STRING, puts another stage on top.
# But a sensitivity analysis tests only what it varies.
# Every setting keeps the stage sizes, and the first exercise varies those.
# And since a network of strangers gives the same curve, and keeps {n}`73% <rewired 1>` of the top genes, the curve is no evidence about which genes interact.
#
# ## Do the scores sort the cells?
#
# The paper's Fig. 3H draws a t-SNE, a flat map that keeps similar cells together, from the cells' {term}`local scores <local score>`.
# `cl.tl.cluster_scores` does so too, and adds two comparisons: plain expression, and scores computed after shuffling the stage labels.
# It groups similar cells into clusters, and gives how well those match the stages (`ari`, the {term}`adjusted Rand index`), and how often a cell's nearest `neighbours` share its stage.
# For both, 0 is chance and 1 is perfect.

# %%
clusters = cl.tl.cluster_scores(adata, "published", rng=seed)
clusters.agreement.round(2) + 0

# %% mystnb={"figure": {"caption": "Local scores order the stages roughly. Plain expression does it better.", "name": "hepatoblasts-clusters"}, "image": {"alt": "Three t-SNE plots coloured by stage, for expression, scores and shuffled scores."}} tags=["hide-input"]
cl.pl.cluster_scores(clusters)
plt.show()

# %% [markdown]
# The scores do carry the stage, as the paper says, with an index of {n}`0.18`; expression reaches {n}`0.28`.
# The shuffled control is above zero because cells with the same label are scored together, which makes their scores a little alike even when the label is random.
#
# ```{quiz}
# A call stays the same when the network is rewired at random. What have you learned?
#
# - [ ] The call is reliable.
#   A peak made by stage size or by depth survives rewiring just as well.
# - [x] The call does not rest on which genes interact.
#   The real edges were removed and nothing changed, so the curve is no evidence about regulation.
# - [ ] The network is wrong.
#   The network may be perfectly good. The score makes little use of it.
# ```
#
# ## Takeaways
#
# - Without markers, the soft mode finds the bile-duct branch. It is visible from E13.5, which agrees with the paper that the fates part after E12.5.
# - Cells that leave a few at a time make a fork without a critical stage. Plot them, and count them.
# - The published call of E12.5 is reproduced. In equal groups the peak is at E14.5.
# - A sensitivity analysis cannot expose a bias that all its settings share.
#
# ## Exercises
#
# ```{exercise} Equal stages by hand
# :label: hepatoblasts-code
#
# Cut every stage at random to the size of the smallest, five times over, and run the published procedure.
# Where does the peak fall?
# ```
#
# ```{self-check}
# The peak falls at the same stage in all {n}`5` draws.
# ```
#
# ```{solution-start} hepatoblasts-code
# :class: dropdown
# ```

# %%
by_stage = adata.obs.groupby("stage", observed=True)
winners = []
for turn in range(5):
    cells = by_stage.sample(soft["n_cells"].min(), random_state=seed + turn).index
    trial = cl.tl.ccne(adata[cells], "stage", method="published", copy=True)
    winners.append(trial.uns["ccne"]["stages"]["score"].idxmax())
pd.Series(winners, name="peak").value_counts().to_frame("draws")

# %% [markdown]
# The peak is at E14.5 every time.
# Nothing but the stage sizes has changed, so they are what put it at E12.5.
#
# ```{solution-end}
# ```
#
# ```{exercise} Is the default's answer fragile?
# :label: hepatoblasts-vary
#
# Run the sensitivity analysis on the default result, with the top 1% and the top 50% of the genes.
# Does the peak move, and does any stage become critical?
# ```
#
# ```{solution-start} hepatoblasts-vary
# :class: dropdown
# ```

# %%
varied = cl.tl.sensitivity(adata, top_fractions=[0.01, 0.5], n_rewired=0)
print("critical calls:", varied["critical"].sum())
varied.pivot(index="stage", columns="setting", values="relative").round(2)

# %% [markdown]
# The later stages are higher under every fraction, and none is critical.
# With half of the genes E17.5 draws level with E14.5, so "the scores rise after E12.5" is safer than naming a peak.
#
# ```{solution-end}
# ```
#
# ```{exercise} How much is network?
# :label: hepatoblasts-judge
#
# A colleague says that the stage curve may ignore the wiring, but single cells' scores surely reflect their own regulatory networks.
# Test this with `cl.tl.rewire`.
# ```
#
# ```{self-check}
# The two sets of cell scores correlate at {n}`0.995`.
# ```
#
# ```{solution-start} hepatoblasts-judge
# :class: dropdown
# ```

# %%
measured = string[string.isin(set(adata.var_names)).all(axis=1)]
rewired = cl.tl.rewire(measured, rng=seed)
old, new = ({frozenset(edge) for edge in table.to_numpy()} for table in [measured, rewired])
cl.tl.ccne(adata, "stage", network=rewired, key_added="rewired", rng=seed)
print(f"edges that STRING also has: {len(old & new) / len(new):.0%}")
print(f"correlation of cell scores: {adata.obs['ccne'].corr(adata.obs['rewired']):.3f}")

# %% [markdown]
# Only {n}`12%` of the real edges are left, and the cells keep their scores.
# A cell scores high when it lies far from its stage's mean in many genes, whatever those genes are linked to.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "dataset": dataset,
    "published_peak": runs["published"]["score"].idxmax(),
    "default_peak": runs["ccne"]["score"].idxmax(),
    "default_calls": int(runs["ccne"]["critical"].sum()),
    "soft_mode_calls": int(soft["critical"].sum()),
    "ari_of_scores": round(float(clusters.agreement.loc["scores", "ari"]), 2),
}
