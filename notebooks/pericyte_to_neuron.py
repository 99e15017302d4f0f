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
# **Before you trust a study's design, can you rehearse it?**
#
# The outputs on this page come from a **stand-in, with no pericytes in it**: bundled human myoblasts, drawn at random into stages of the sizes that the pericyte study has.
# Set `dataset = "gse113036"` to run the same code on the study's own cells, which we have not been able to do.
# The chapter follows Fig. 3A, 3F, 4A and 4C and half of Table 2 of the CCNE paper {cite:p}`ccne`.
#
# ```{admonition} In this chapter
# You will learn to
#
# - build a negative and a positive control that copy a study's design;
# - use them to choose a detector, and to learn what it could miss;
# - see why several agreeing figures need not be several pieces of evidence.
#
# Allow 35 minutes.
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
# The CCNE paper finds a tipping point at day 7, with $p = 7.98 \times 10^{-20}$.
#
# The six days have 76, 86, 48, 283, 61 and 69 cells.
# Could 48 cells show a tipping point, and could such uneven stages fake one?
# As at the bench, two controls will tell us.
#
# For the **negative control**, every "day" is a random draw from the same 271 myoblasts, whatever their true time.
# Day 14 needs 283, so it gets all 271, and a cell can appear on several days.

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

# %% [markdown]
# ## Does it stay silent when nothing happens?
#
# We try the {term}`soft mode`, and both forms of CCNE.

# %%
cl.tl.soft_mode(adata, "stage", n_plantings=0, rng=seed)
cl.tl.ccne(adata, "stage", rng=seed)
cl.tl.ccne(adata, "stage", method="published", key_added="published")
runs = {key: adata.uns[key]["stages"] for key in ["soft_mode", "ccne", "published"]}
print(f"published p at d7: {runs['published'].loc['d7', 'pvalue']:.0e}")
pd.DataFrame({key: run["verdict"] for key, run in runs.items()})

# %% mystnb={"figure": {"caption": "The negative control. The published score follows the stage sizes in reverse. In equal groups the curve is flat.", "name": "pericyte_to_neuron-curves"}, "image": {"alt": "The published curve has a sharp starred peak at day 7 and a trough at day 14. The default curve is level."}} tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7.6, 3.6))
cl.pl.stages(adata, "published", cells=False, ax=left).set_title("Published")
cl.pl.stages(adata, "ccne", cells=False, ax=right).set_title("Default")
plt.show()

# %% [markdown]
# Both of critlab's defaults pass.
# The {term}`published procedure <published method>` calls day 7, with a p-value of {n}`4e-37`, and day 21 too: they are [the smallest stages](trusting_the_peak.ipynb).
#
# ## Does it speak when something does?
#
# For the **positive control**, we plant a warning on day 7.
# In each of its cells, we multiply the same 300 genes by one random factor: with `fold = 4`, a typical cell has them all four times higher, or all four times lower.
# We try three doses of `fold`.

# %%
doses = {}
for fold in [2, 4, 8]:
    rng = np.random.default_rng(seed)
    planted = drawn(study, seed)
    values = planted.to_df().astype(float)
    module = rng.choice(planted.var_names, 300, replace=False)
    is_day_7 = planted.obs["stage"] == "d7"
    values.loc[is_day_7, module] *= fold ** rng.normal(size=(is_day_7.sum(), 1))
    planted.X = values.to_numpy()
    cl.tl.soft_mode(planted, "stage", n_plantings=0, rng=seed)
    doses[fold] = planted.uns["soft_mode"]["stages"].loc[["d7"], ["score", "verdict"]]
pd.concat(doses, names=["fold"]).round(2)

# %% mystnb={"figure": {"caption": "The positive control at its highest dose. The soft mode finds the planted widening in the 48 cells of day 7.", "name": "pericyte_to_neuron-planted"}, "image": {"alt": "Cells of six days along one axis. Day 7 is about three times as wide as the others."}}
cl.pl.soft_mode(planted, "d7")
plt.show()

# %% [markdown]
# The soft mode finds the eightfold warning, and misses the weaker ones.
# These genes already differ about fourfold from cell to cell, and a warning has to stand out from that.
# So in cells as noisy as these, a verdict of "critical" on day 7 would mean something, while "no rise" would rule out only a very strong warning.
# [Designing the experiment](designing.ipynb) shows how to plan for weaker ones.
#
# ## One bias, several figures
#
# The paper supports its call with a network, dark genes, their pathways and a t-SNE.
# We draw each for the negative control, to learn what it looks like when nothing happens.
#
# **The network** of {term}`signalling genes <signalling gene>` (Fig. 4A) lights up on day 7.
# CCNE links two genes in a cell if the same cells lie near it in both, and in a small stage a few chance matches make a stronger link.

# %% mystnb={"figure": {"caption": "As published, the network of the signalling genes lights up at \"day 7\" and goes dim at \"day 14\". The population is the same throughout.", "name": "pericyte_to_neuron-network"}, "image": {"alt": "Six drawings of a small network. Its genes are brightest and its edges darkest at day 7."}} tags=["hide-input"]
network = cl.tl.subnetwork(adata, "published", stage="d7")
cl.pl.subnetwork(network, ax=plt.subplots(3, 2, figsize=(7, 8))[1])
plt.show()

# %% [markdown]
# **{term}`Dark genes <dark gene>`** (Fig. 4C) have a score that jumps while their expression is flat.
# A small stage does exactly that to every gene.

# %%
loose = cl.tl.dark_genes(adata, "published", stage="d7", method="published")
strict = cl.tl.dark_genes(adata, stage="d7", rng=seed)
print(f"published: {loose['dark'].sum()} dark of {len(loose)}; default: {strict['dark'].sum()}")

# %% mystnb={"figure": {"caption": "Four published \"dark genes\" of the stand-in: a spike in score over flat expression.", "name": "pericyte_to_neuron-dark"}, "image": {"alt": "Left, four gene scores that all spike at day 7. Right, four flat expression curves."}} tags=["hide-input"]
profiles = cl.tl.gene_profiles(adata, loose.query("dark").head(4), "published")
cl.pl.gene_profiles(profiles, ax=plt.subplots(1, 2, figsize=(7.6, 3.2))[1])
plt.show()

# %% [markdown]
# The published rule finds {n}`209` dark genes, and the default rightly finds none.
# Even the four that the paper's Table 2 names for pericytes score highest on our "day 7".
# They may well matter in reprogramming, but such a peak cannot show it.

# %%
named = cl.tl.gene_profiles(adata, ["ITGA7", "MMP2", "LAMTOR1", "UPF3A"], "published")
named.pivot(index="stage", columns="gene", values="score").round(3)

# %% [markdown]
# **Their pathways.**
# The paper tests its dark genes for Gene Ontology (GO) terms, and links them to microRNAs (miRNAs).
# We test ours for {term}`enrichment` in GO terms, and in the predicted targets of each miRNA.

# %%
dark = loose.query("dark")
terms = {sets: cl.tl.enrichment(adata, dark, "published", sets=sets) for sets in ["go_bp", "mirna"]}
tested = pd.concat(terms.values())
(tested[["pvalue", "padj"]] < 0.05).groupby(tested["collection"].to_numpy()).sum()

# %% mystnb={"figure": {"caption": "The top GO terms of the negative control's dark genes. Two are about development, but none passes the correction for testing thousands of terms.", "name": "pericyte_to_neuron-pathways"}, "image": {"alt": "Five grey bars that stop short of the line of significance, led by two terms about the development of the kidney."}} tags=["hide-input"]
cl.pl.enrichment(terms["go_bp"], n=5, ax=plt.subplots(figsize=(7.4, 2.8))[1])
plt.show()

# %% [markdown]
# The table counts the gene sets with a p-value below 0.05: nearly 300 before the correction for testing many sets (`pvalue`), and none after it (`padj`).
# So always read `padj`.
# Even a small `padj` is no proof of a transition, since variable genes can share a function in any group of cells.
#
# **The t-SNE** of {term}`local scores <local score>` (Fig. 3F) sorts the cells by day.
# The smaller a stage, the higher its cells' scores, so the map only shows which day we put each cell in.

# %% mystnb={"figure": {"caption": "Expression cannot tell the random stages apart, but the published local scores can.", "name": "pericyte_to_neuron-clusters"}, "image": {"alt": "Three t-SNE plots. Colours are mixed for expression, and form bands for scores and for shuffled scores."}} tags=["hide-input"]
clusters = cl.tl.cluster_scores(adata, "published", rng=seed)
cl.pl.cluster_scores(clusters)
plt.show()

# %%
clusters.agreement.round(1) + 0

# %% [markdown]
# In this table 0 is chance and 1 a perfect match with the days.
# Scores computed after shuffling the days match their false days just as well, which is how you would notice this fault in real data.
# The curve, the network, the dark genes and the t-SNE agree because all come from the same local scores.
#
# None of this says that day 7 is wrong for pericytes, whose stem-cell-like state is good reason to expect a transition.
# The rehearsal tells us how to find out: run this page on the study's own cells, and read the soft mode's verdict.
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
# - Rehearse a design with two controls that copy its stage sizes: one with nothing in it, and one with a planted warning.
# - The soft mode stays silent in the first. In the second, with 48 cells, it finds only the strongest warning.
# - The published procedure names day 7 when nothing happens, and so do the figures made from its scores.
#
# ## Exercises
#
# ```{exercise} A contaminant on one day
# :label: pericyte_to_neuron-judge
#
# The myoblasts' [contaminating cells](first_analysis.ipynb) have `monocle_state` 3.
# Our draws spread them over all days.
# Remove them from every day but day 14, as if one dish had been contaminated, and run the soft mode.
# Is it fooled, and where do the stray cells lie along the axis of day 14?
# ```
#
# ```{solution-start} pericyte_to_neuron-judge
# :class: dropdown
# ```

# %%
if dataset == "myoblasts":
    is_stray = adata.obs["monocle_state"] == 3
    dirty = adata[~is_stray | (adata.obs["stage"] == "d14")].copy()
    cl.tl.soft_mode(dirty, "stage", n_plantings=0, rng=seed)
    print(dirty.uns["soft_mode"]["summary"])
    position = dirty.obsm["soft_mode"]["d14"]
    print(f"stray cells: {position[is_stray].mean():.0f}, others: {position[~is_stray].mean():.0f}")

# %% [markdown]
# The stray cells lie well to one side, with a mean position of {n}`19` against {n}`1` for the others, but no stage is called.
# They are a minority, and the soft mode measures the width of the bulk.
#
# ```{solution-end}
# ```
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
moved.uns["ccne"]["stages"][["n_cells", "score", "verdict"]].round(1)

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
small.uns["ccne"]["stages"][["n_cells", "score", "verdict"]].round(1)

# %% [markdown]
# It does, narrowly, and the same two days are called.
# So the shared cells were not the cause.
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
