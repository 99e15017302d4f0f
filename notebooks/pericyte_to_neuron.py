# ---
# jupyter:
#   critlab:
#     datasets: []
#     deposits: [gse113036]
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Pericyte to neuron
#
# **How much of a case study can its stage sizes alone produce?**
#
# The outputs on this page come from a **stand-in, with no pericytes in it**: bundled human myoblasts, drawn at random into stages of the sizes that the pericyte study has.
# They say nothing about pericytes, only about the procedure.
# Set `dataset = "gse113036"` to run the same code on the study's own cells, which we have not been able to do.
# The chapter follows Fig. 3A, 3F, 4A and 4C and half of Table 2 of the CCNE paper {cite:p}`ccne`.
#
# ```{admonition} In this chapter
# You will learn to
#
# - build a negative control that copies a study's design;
# - follow one bias through a curve, a network, a gene list and a t-SNE;
# - see why four agreeing figures need not be four pieces of evidence.
#
# Allow 40 minutes.
# It builds on [Can the peak be trusted?](trusting_the_peak.ipynb) and [Fibroblast to neuron](fibroblast_to_neuron.ipynb).
# ```

# %% tags=["parameters"]
dataset = "myoblasts"  # the stand-in; or "gse113036", the study's own cells
seed = 0

# %%
import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import critlab as cl

cl.pl.use_style()

# %% [markdown]
# ## The study, and a copy of its design
#
# Pericytes wrap the small blood vessels of the brain.
# Karow and colleagues turned adult human pericytes into neurons with the factors Ascl1 and Sox2, and found that the cells pass through a state like a neural stem cell before they split into kinds of neuron {cite:p}`karow2018`.
# That is a good place to look for a tipping point.
# The CCNE paper finds one at day 7, with its smallest p-value, $7.98 \times 10^{-20}$, and supports it with a changing network, {term}`dark genes <dark gene>` and a t-SNE.
#
# Day 7 also has the fewest cells: the six days have 76, 86, 48, 283, 61 and 69.
# So we build a course that has those sizes and no biology.
# Every "day" is a random draw from the same 271 myoblasts, whatever their true time, on the genes that most of them express.
# Day 14 takes them all, and a cell can appear on several days; an exercise removes that overlap.

# %%
source = cl.datasets.load(dataset)
if dataset == "myoblasts":  # to be quick, only the genes detected in most cells
    source = source[:, np.ravel((source.X > 0).mean(axis=0)) > 0.5].copy()
study = {"d0": 76, "d2": 86, "d7": 48, "d14": 283, "d21": 61, "d22": 69}


def drawn(sizes, seed):
    """Stages of these sizes, each a random draw from all the cells."""
    rng = np.random.default_rng(seed)
    parts = {day: source[rng.permutation(source.n_obs)[:size]] for day, size in sizes.items()}
    return anndata.concat(parts, label="stage", index_unique="-", uns_merge="same")


adata = drawn(study, seed) if dataset == "myoblasts" else source
print(adata.obs["stage"].value_counts(sort=False).to_string())

# %% [markdown]
# ## The curve

# %%
cl.tl.ccne(adata, "stage", method="published", key_added="published")
cl.tl.ccne(adata, "stage", rng=seed)
cl.tl.soft_mode(adata, "stage", n_plantings=0, rng=seed)  # skips measuring its power
runs = {key: adata.uns[key]["stages"] for key in ["published", "ccne", "soft_mode"]}
calls = pd.concat({key: run[["score", "padj", "verdict"]] for key, run in runs.items()}, axis=1)
print(calls.round(3).to_string())

# %%
p = runs["published"].loc["d7", "pvalue"]
print(f"published p at d7: {p:.0e}")

# %% mystnb={"figure": {"caption": "The published procedure calls \"day 7\" critical in random myoblasts. In equal groups the curve is flat.", "name": "pericyte_to_neuron-curves"}, "image": {"alt": "The published curve has a sharp starred peak at day 7 and a trough at day 14. The default curve is level."}}
fig, axes = plt.subplots(1, 2, figsize=(9.5, 3.5))
for ax, key, title in zip(axes, ["published", "ccne"], ["Published", "Default"], strict=True):
    cl.pl.stages(adata, key, ax=ax).set_title(title)
plt.show()

# %% [markdown]
# The {term}`published procedure <published method>` makes the paper's call on cells among which nothing happens, and with an even smaller p-value, {n}`4e-37`.
# It calls day 21 as well.
# The default and the {term}`soft mode` find nothing, which is the right answer.
#
# The cause is [the effect of group size](trusting_the_peak.ipynb).
# For a stage of $M$ cells, and some constant $c$,
#
# $$
# \text{score} \approx \frac{c}{\sqrt{M}}.
# $$ (pericyte_to_neuron-size)

# %% mystnb={"figure": {"caption": "Stage size puts the six published scores in order.", "name": "pericyte_to_neuron-law"}, "image": {"alt": "Score against number of cells. Six labelled points lie near a falling curve, with day 7 at the top and day 14 at the bottom."}}
sizes, scores = runs["published"]["n_cells"], runs["published"]["score"]
grid = np.linspace(0.8 * sizes.min(), 1.1 * sizes.max())
fig, ax = plt.subplots(figsize=(5.5, 3.3))
ax.plot(grid, (scores * np.sqrt(sizes)).mean() / np.sqrt(grid), color="grey", label=r"$c/\sqrt{M}$")
ax.plot(sizes, scores, "o", color=cl.pl.COLOURS["orange"], label="published")
for day in sizes.index:
    ax.annotate(day, (sizes[day], scores[day]), (5, 3), textcoords="offset points")
ax.set(xlabel="Cells in the stage, $M$", ylabel="CCNE score")
ax.legend()
plt.show()

# %% [markdown]
# The points scatter about equation {eq}`pericyte_to_neuron-size`, since the neighbourhood size moves in whole steps and the cells differ from draw to draw.
#
# ## The network
#
# The paper's Fig. 4A shows a shift in the network of {term}`signalling genes <signalling gene>` at day 7.
# We draw ours in the same way, after printing the mean edge weight by each method.

# %%
networks = {key: cl.tl.subnetwork(adata, key, stage="d7") for key in ["published", "ccne"]}
weights = {key: t.groupby("stage", observed=True)["weight"].mean() for key, t in networks.items()}
print(pd.DataFrame(weights).round(4).to_string())

# %% mystnb={"figure": {"caption": "As published, the network of the signalling genes lights up at \"day 7\" and goes dim at \"day 14\". The population is the same throughout.", "name": "pericyte_to_neuron-network"}, "image": {"alt": "Six drawings of a small network. Its genes are brightest and its edges darkest at day 7."}}
cl.pl.subnetwork(networks["published"])
plt.show()

# %% [markdown]
# The published weights are {n}`0.0078 <d7>` at day 7 and {n}`0.0028 <d14>` at day 14.
# In a small group, a chance overlap of two neighbourhoods is a larger share of the cells, and so makes a heavier edge.
# In equal groups the weights hardly differ.
#
# ## The dark genes
#
# The paper's Fig. 4C shows genes whose score jumps at day 7 while their expression is flat.

# %%
loose = cl.tl.dark_genes(adata, "published", stage="d7", method="published")
strict = cl.tl.dark_genes(adata, stage="d7", rng=seed)
print(f"published: {loose['dark'].sum()} dark of {len(loose)}; default: {strict['dark'].sum()}")

# %% mystnb={"figure": {"caption": "Four published \"dark genes\" of the stand-in: a spike in score over flat expression.", "name": "pericyte_to_neuron-dark"}, "image": {"alt": "Left, four gene scores that all spike at day 7. Right, four flat expression curves."}}
cl.pl.gene_profiles(cl.tl.gene_profiles(adata, loose.query("dark").head(4), "published"))
plt.show()

# %% [markdown]
# The published rule finds {n}`209` dark genes among {n}`248` signalling genes, and the default finds none.
# A small stage raises every gene's score and leaves its mean alone, which is exactly the definition of a dark gene.
#
# Table 2 of the paper names four dark genes for this experiment.
# Myoblasts express them all, so we can look at their published scores.

# %%
named = cl.tl.gene_profiles(adata, ["ITGA7", "MMP2", "LAMTOR1", "UPF3A"], "published")
table = named.pivot(index="gene", columns="stage", values="score").round(3)
table["published"] = loose["verdict"].reindex(table.index).fillna("not in top 5%")
table["default"] = strict["verdict"].reindex(table.index).fillna("not in top 5%")
print(table.to_string())

# %% [markdown]
# None is in the top 5% here, but each has its highest score at "day 7", about twice that of the days before.
# Almost any gene would.
# So a peak in these genes' scores is no evidence of a role in reprogramming, although they may have one.
#
# ## The t-SNE
#
# The paper's Fig. 3F shows that cells group by day in a t-SNE of their {term}`local scores <local score>`.

# %%
clusters = cl.tl.cluster_scores(adata, "published", rng=seed)
print((clusters.agreement.round(1) + 0).to_string())

# %% mystnb={"figure": {"caption": "Expression cannot tell the random stages apart, but the published local scores can.", "name": "pericyte_to_neuron-clusters"}, "image": {"alt": "Three t-SNE plots. Colours are mixed for expression, and form bands for scores and for shuffled scores."}}
cl.pl.cluster_scores(clusters)
plt.show()

# %% [markdown]
# On the local scores a cell's neighbours share its "day" far more often than chance, {n}`0.6` on a scale from 0 to 1.
# Each cell's scores are scaled by the size of the stage that it was put in, so the t-SNE reads back the labels that we gave it.
# The shuffled control does just as well, which is how you would notice this in real data.
#
# ## What this does and does not show
#
# The curve, the network, the dark genes and the t-SNE all appear without any biology.
# They agree with one another because all four are computed from the same local scores.
# This does not show that day 7 is wrong for pericytes, and the stem-cell-like state gives independent reason to expect a transition somewhere.
# It shows that the published procedure would probably have named day 7 either way.
# Running this page on the deposit, and reading the default's results, is the test that remains to be done.
#
# ```{quiz}
# The real pericytes are rescored in equal groups, and day 7 still rises significantly over the days before. What follows?
#
# - [x] Stage size does not explain that rise.
#   That is all that equal groups rule out. Depth, batches and a mixture of cell types remain to be checked.
# - [ ] Day 7 is a tipping point.
#   A high score means that cells differ from one another, for whatever reason.
# - [ ] The stand-in was a poor control.
#   The stand-in shows what the published procedure does when nothing happens, and that stays true.
# ```
#
# ## Takeaways
#
# - A negative control should copy the study's design, including its stage sizes.
# - With the pericyte study's sizes, random myoblasts give the paper's call, a changing network, {n}`209 <published:>` dark genes and a t-SNE sorted by day.
# - Analyses that share one biased input do not confirm each other.
# - Whether pericytes tip at day 7 remains open.
#
# ## Exercises
#
# ```{exercise} Move the tipping point
# :label: pericyte_to_neuron-code
#
# Without touching any expression value, make the published score peak at day 21.
# ```
#
# ```{solution-start} pericyte_to_neuron-code
# :class: dropdown
# ```

# %%
moved = drawn(study | {"d7": 61, "d21": 48}, seed)
cl.tl.ccne(moved, "stage", method="published")
print(moved.uns["ccne"]["stages"][["n_cells", "score", "verdict"]].round(1).to_string())

# %% [markdown]
# Swapping the sizes of day 7 and day 21 moves the peak with them.
#
# ```{solution-end}
# ```
#
# ```{exercise} No cell twice
# :label: pericyte_to_neuron-vary
#
# Our stages share cells.
# Split the cells instead into six separate stages with the study's proportions.
# Does day 7 still come top?
# ```
#
# ```{self-check}
# Day 7 now has {n}`21` cells.
# ```
#
# ```{solution-start} pericyte_to_neuron-vary
# :class: dropdown
# ```

# %%
small = source.copy()
shares = np.array(list(study.values())) / sum(study.values())
counts = np.diff(np.round(source.n_obs * shares.cumsum()), prepend=0).astype(int)
small.obs["stage"] = np.random.default_rng(seed).permutation(np.repeat(list(study), counts))
cl.tl.ccne(small, "stage", method="published")
print(small.uns["ccne"]["stages"][["n_cells", "score", "verdict"]].round(1).to_string())

# %% [markdown]
# It does, narrowly, and the same two days are called.
# The overlap was not the cause.
#
# ```{solution-end}
# ```
#
# ```{exercise} But the pathways make sense
# :label: pericyte_to_neuron-judge
#
# A reviewer accepts a critical stage because its signalling genes are significantly enriched for plausible pathways.
# Run the enrichment on the stand-in's day 7, and write a reply.
# ```
#
# ```{solution-start} pericyte_to_neuron-judge
# :class: dropdown
# ```

# %%
terms = cl.tl.enrichment(adata, loose, "published")
print(f"{(terms['padj'] < 0.05).sum()} significant sets")
print(terms[["term", "overlap", "size"]].head(4).to_string(index=False))

# %% [markdown]
# There are {n}`14` significant sets, and a story about oxidative stress during reprogramming would be easy to tell.
# The enrichment is real, in that variable and connected genes are no random draw.
# But it would be found in any group of these cells, so it says nothing about the stage.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "dataset": dataset,
    "published_peak": runs["published"]["score"].idxmax(),
    "default_calls": int(runs["ccne"]["critical"].sum()),
    "published_dark_genes": int(loose["dark"].sum()),
    "default_dark_genes": int(strict["dark"].sum()),
}
