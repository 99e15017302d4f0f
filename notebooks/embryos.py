# ---
# jupyter:
#   critlab:
#     datasets: [deng2014, goolam2016]
#     deposits: [gse112294]
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Embryos
#
# **Does it matter *which* genes a cell expresses, or only how many?**
#
# The outputs on this page come from {term}`stand-ins <stand-in>`: `goolam2016`, 124 cells of mouse embryos, and in one exercise `deng2014`, a subset of 72 cells.
# Both are third-party copies, and neither is the SCTC paper's zebrafish (ZEB) data.
# Set `dataset = "gse112294"` to run the chapter on those; the text describes the stand-ins.
#
# ```{admonition} In this chapter
# You will learn to
#
# - read a diversity-complexity diagram, and put a number on it;
# - test whether complex genes are the early genes;
# - make a gene list that is not led by noise.
#
# Allow 35 minutes. It builds on [Neuron differentiation](neuron_differentiation.ipynb).
# ```

# %% tags=["parameters"]
dataset = "goolam2016"  # or "gse112294", the paper's data
n_markers = 10  # for each stage

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import critlab as cl
from critlab import gate

cl.pl.use_style()

# %% [markdown]
# ## The first divisions
#
# An embryo starts with the RNA that its mother put into the egg.
# Over the first divisions it destroys that store and switches on its own genome.
# The stage of each cell is known for certain, which makes embryos a good test of a {term}`potency <potential>` score.

# %%
adata = cl.datasets.load(dataset)
adata.var_names = gate.symbols(adata.var)  # symbols for Ensembl ids, where they are known
adata.var_names_make_unique()
stages = list(adata.obs["stage"].cat.categories)
cl.tl.sctc(adata)
print(adata.uns["sctc"]["summary"])
print(adata.uns["sctc"]["evidence"]["vote"].nlargest(4).round(2).to_string())
if not adata.uns["sctc"]["decided"]:
    cl.tl.sctc(adata, early_stage=stages[0])

# %% [markdown]
# As in [the cortex](neuron_differentiation.ipynb), the {term}`references <reference>` decide which end is early, and the one made from this study has no vote.
# The best votes come from another study of mouse embryos ({n}`0.96 <Deng>`) and from one of human embryos ({n}`0.34 <Yan>`).
# With so close a match the support is strong, but this is an easy case, and a tissue unlike any reference gets less help.
# We check the order against the stages, beside two simpler scores.

# %%
cl.tl.gene_count(adata)
cl.tl.cytotrace(adata)
keys = ["gene_count", "cytotrace", "sctc"]
correlations = pd.Series({key: cl.tl.stage_correlation(adata, "stage", key) for key in keys})
print(correlations.round(2).to_string())

# %% mystnb={"figure": {"caption": "All three scores run the right way, and only SCTC rises at every stage.", "name": "embryos-scores"}, "image": {"alt": "Pseudotime by stage for gene count, CytoTRACE and SCTC."}}
fig, axes = plt.subplots(1, 3, figsize=(9, 3.4))
for key, ax in zip(keys, axes, strict=True):
    cl.pl.pseudotime(adata, "stage", key, ax=ax)
plt.show()

# %% [markdown]
# The paper's Fig. 2B {cite:p}`sctc` looks different in one respect.
# Its earliest zebrafish cells express *fewer* genes than later ones, which misleads {term}`CytoTRACE`.
# In these mouse embryos the earliest cells express the most, so the simple scores do well too.
#
# ## Diversity against complexity
#
# Let $G_c$ be the set of genes detected in cell $c$.
# The cell's *gene complexity* is their mean {term}`GCI`:
#
# $$
# \bar{g}_c = \frac{1}{|G_c|} \sum_{g \in G_c} \mathrm{GCI}_g.
# $$ (embryos-mean)
#
# So $|G_c|$ says how many genes there are, the cell's {term}`diversity`, and $\bar{g}_c$ says of what kind.
# An odd {term}`order <method of reflections>` $k_{g,N}$ can take the place of GCI.

# %% mystnb={"figure": {"caption": "Stages that overlap in the number of genes come apart in their complexity.", "name": "embryos-diagram"}, "image": {"alt": "Mean gene complexity against detected genes, at order 1 and by GCI, coloured by stage."}}
cl.tl.complexity(adata, 11)
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6))
cl.pl.diversity_complexity(adata, "stage", 1, ax=left).get_legend().remove()
cl.pl.diversity_complexity(adata, "stage", ax=right)
plt.show()

# %% [markdown]
# Project the dots onto the horizontal axis, and all but the first stage mix.
# Project them onto the vertical one, and the first three form bands, as in the paper's Fig. 5.
#
# The *silhouette* measures this.
# With $a$ a cell's mean distance to its own stage, and $b$ its mean distance to the nearest other stage,
#
# $$
# s = \frac{b - a}{\max(a, b)}.
# $$ (embryos-silhouette)
#
# Its mean over cells is near 1 for separate stages, and near 0 for stages that overlap.

# %%
silhouettes = cl.tl.silhouettes(adata, "stage", others=["cytotrace"])
print(silhouettes.round(2).to_string())

# %% mystnb={"figure": {"caption": "One reflection does most of the work.", "name": "embryos-silhouette"}, "image": {"alt": "Bars of silhouette for diversity, each odd order, GCI and CytoTRACE."}}
cl.pl.by_order(silhouettes)
plt.show()

# %% [markdown]
# Order 1, at {n}`0.35`, already beats both diversity ({n}`0.06`) and CytoTRACE ({n}`0.25`), and the higher orders add a little more.
# The paper finds the same in zebrafish.
# The orders converge to the first axis, the paper's eigenvector, and level off at {n}`0.47`.
# GCI reaches {n}`0.54 <GCI>`, because the default lets the references mix in further axes.
#
# ## Are complex genes early genes?
#
# We take each stage's best *markers*, the genes that a Wilcoxon test finds most clearly raised in it, and rank them by complexity.
# If complexity follows development, the markers should line up by stage (the paper's Fig. 6A and B).

# %%
markers, agreement = cl.tl.marker_complexity(adata, "stage", n=n_markers)
print(agreement.round(2).to_string())

# %% mystnb={"figure": {"caption": "Markers of the first two stages rank highest, and the later ones mix.", "name": "embryos-markers"}, "image": {"alt": "Left, ranks of marker genes through the orders, coloured by stage. Right, each ranking's correlation with stage."}}
fig, (left, right) = plt.subplots(1, 2, figsize=(9.5, 4), width_ratios=[3, 2])
cl.pl.rank_flow(markers.drop(columns="stage"), markers["stage"], ax=left)
cl.pl.by_order(agreement, ax=right)
plt.show()

# %% [markdown]
# The correlation rises from {n}`0.69` at order 1 to {n}`0.82 <GCI>` for GCI.
# It stays well short of 1 because the last three stages lie close together in {term}`CCI`, and their markers mix.
#
# ## The genes at the two ends
#
# A gene's GCI is the mean CCI of its cells.
# A gene seen once, in the top cell, therefore beats every gene that is really typical of early cells.

# %%
lists = {
    "all genes": cl.tl.complex_genes(adata, 100, min_share=0),
    "default": cl.tl.complex_genes(adata, 100),
}
for name, top in lists.items():
    print(f"{name}: the top 100 are seen in a median of {top['cells'].median():.0f} cell(s)")

# %% [markdown]
# So `cl.tl.complex_genes` lists only genes that a tenth of the cells express, and its top 100 are seen in a median of {n}`17` cells.

# %% mystnb={"figure": {"caption": "The most complex genes are gone after the first stage, and the least complex come late.", "name": "embryos-ends"}, "image": {"alt": "Heat maps of expression by stage for the six and the hundred highest and lowest genes."}}
fig, axes = plt.subplots(2, 2, figsize=(9.5, 6))
for row, n in zip(axes, [6, 100], strict=True):
    for ax, end in zip(row, ["high", "low"], strict=True):
        genes = cl.tl.complex_genes(adata, n, end=end).index
        cl.pl.genes_by_stage(cl.tl.genes_by_stage(adata, genes, "stage"), ax=ax)
        ax.set_title(f"The {n} genes of {end}est GCI")
plt.show()

# %% [markdown]
# This matches the paper's Fig. 6C to E, but it is no independent test.
# GCI is *defined* to be high for genes of high-CCI cells, so once CCI follows stage, the picture must look like this.
# A high GCI says "expressed early in these data", and not that a gene confers potency.
#
# ```{quiz}
# A gene has a GCI of 1, the highest possible. What do you check first?
#
# - [x] How many cells express it.
#   A gene detected only in the cell of highest CCI gets exactly this score.
# - [ ] Whether it is a transcription factor.
#   GCI knows nothing of function. First make sure that the score is not one cell's accident.
# - [ ] Whether it is highly expressed.
#   GCI is an average over the gene's cells, so the gene's overall level cancels.
# ```
#
# ## Takeaways
#
# - Which genes a cell expresses separates the stages much better than how many.
# - GCI places each gene on the same axis as the cells.
# - Rare genes crowd both ends of that axis, so filter before you read a list.
# - CCI measures change in expression, which need not keep pace with the clock.
#
# ## Exercises
#
# ```{exercise} Gene complexity by hand
# :label: embryos-code
#
# Compute equation {eq}`embryos-mean` for the first cell, and compare it with `obsm["sctc_gene_complexity"]`.
# ```
#
# ```{self-check}
# The two numbers agree. If yours differs, check that you averaged over the detected genes only, without weights.
# ```
#
# ```{solution-start} embryos-code
# :class: dropdown
# ```

# %%
expressed = adata[0].to_df().iloc[0] > 0
by_hand = adata.var.loc[expressed, "sctc_gci"].mean()
print(np.isclose(by_hand, adata.obsm["sctc_gene_complexity"]["GCI"].iloc[0]))

# %% [markdown]
# The mean is unweighted: a gene with one read counts as much as a gene with thousands.
# CCI is the same mean weighted by expression, and rescaled.
#
# ```{solution-end}
# ```
#
# ```{exercise} How strict a filter?
# :label: embryos-vary
#
# Raise `min_share` from 0 to 0.5, and follow the GCI and the number of cells of the top 20 genes.
# What does a strict filter cost?
# ```
#
# ```{self-check}
# With `min_share=0.5`, the median GCI of the top 20 is {n}`0.64`.
# ```
#
# ```{solution-start} embryos-vary
# :class: dropdown
# ```

# %%
shares = [0, 0.1, 0.25, 0.5]
medians = {share: cl.tl.complex_genes(adata, min_share=share).median() for share in shares}
print(pd.DataFrame(medians).rename_axis(columns="min_share").round(2).to_string())

# %% [markdown]
# The first stage holds about an eighth of the cells.
# A filter above that share removes every gene that is specific to it.
# Keep `min_share` below the share of the smallest population that you care about.
#
# ```{solution-end}
# ```
#
# ```{exercise} Is pseudotime a clock?
# :label: embryos-judge
#
# Run SCTC on `deng2014`, which has ten stages from zygote to late blastocyst.
# Someone concludes from the result that development stops at eight cells.
# What has really happened?
# ```
#
# ```{solution-start} embryos-judge
# :class: dropdown
# ```

# %%
deng = cl.datasets.deng2014()
cl.tl.sctc(deng)
print(deng.obs.groupby("stage", observed=True)["sctc_pseudotime"].median().round(2).to_string())
later = deng[deng.obs["stage"] >= "8-cell"].copy()
with warnings.catch_warnings(action="ignore"):  # we count the outliers ourselves
    cl.tl.sctc(later)
print("outlying cells set aside:", later.obs["sctc_outlier"].sum())
print(f"from eight cells on, scored alone: {cl.tl.stage_correlation(later, 'stage'):.2f}")

# %% [markdown]
# Pseudotime has reached {n}`0.81 <8-cell>` by the eight-cell stage, because the largest change in the data comes before it: the embryo's own RNA replaces its mother's.
# Later changes involve other genes, which lie along weaker axes and count for little in the mixture.
# Development does go on: scored alone, and with one outlier set aside, the cells from that stage onwards follow their stages with a correlation of {n}`0.95 <alone>`.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {"dataset": dataset, **correlations.round(2).to_dict()}
