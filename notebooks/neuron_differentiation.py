# ---
# jupyter:
#   critlab:
#     datasets: [camp2015]
#     deposits: [gse102066]
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Neuron differentiation
#
# **SCTC draws a line through the cells, but which way does time run along it?**
#
# The outputs on this page come from a {term}`stand-in`: `camp2015`, 220 cells of the human fetal cortex, in a third-party copy of 12,694 genes.
# They are not the SCTC paper's human neuron differentiation (HND) data.
# Set `dataset = "gse102066"` to run the chapter on those; the text describes the stand-in.
#
# ```{admonition} In this chapter
# You will learn to
#
# - recognise a pseudotime that runs backwards;
# - read how known hierarchies vote on an ordering, and settle it yourself;
# - choose an order of complexity by its agreement with the eigenvector.
#
# Allow 40 minutes. It builds on [The SCTC toy model](sctc_toy_model.ipynb).
# ```

# %% tags=["parameters"]
dataset = "camp2015"  # or "gse102066", the paper's data
max_order = 30
seed = 0

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc

import critlab as cl
from critlab.errors import CritlabWarning

cl.pl.use_style()
# We print SCTC's verdict ourselves, so its warnings would only repeat it.
warnings.simplefilter("ignore", CritlabWarning)

# %% [markdown]
# ## From progenitor to neuron
#
# Apical progenitors (AP) divide to make basal progenitors (BP), which make neurons of rising maturity (N1 to N3).
# These "stages" are the study's cell types, in a [model-labelled](../book/datasets.md#pinned-copies) order, and not sampling times.
# We use them only to mark the answers: no score below sees them.

# %%
adata = cl.datasets.load(dataset)
stages = list(adata.obs["stage"].cat.categories)
print(adata.uns["critlab"]["note"])
print(adata.obs["stage"].value_counts(sort=False).to_string())

# %% mystnb={"figure": {"caption": "Progenitors and neurons lie apart on the first principal component.", "name": "neuron_differentiation-pca"}, "image": {"alt": "Cells on two principal components, coloured by stage."}}
logged = sc.pp.log1p(sc.pp.normalize_total(adata, copy=True), copy=True)
sc.pp.pca(logged, n_comps=2)
sc.pl.pca(logged, color="stage", palette=cl.pl.stage_colours(len(stages)), title="", show=False)
plt.show()

# %% [markdown]
# The difference between progenitors and neurons is the strongest pattern in the data, so any sensible axis should find it.
#
# ## Three scores
#
# As in the paper's Fig. 2A {cite:p}`sctc`, we compare the number of detected genes, {term}`CytoTRACE` {cite:p}`gulati2020` and SCTC.
# CytoTRACE is a smoothed form of the gene count, which [Potency scores compared](potency_compared.ipynb) describes in full.
# Each score becomes a {term}`pseudotime` from 0 to 1, which should rise from stage to stage.

# %%
cl.tl.gene_count(adata)
cl.tl.cytotrace(adata)
cl.tl.sctc(adata, method="published", key_added="published")
cl.tl.sctc(adata)
keys = ["gene_count", "cytotrace", "published", "sctc"]
correlations = pd.Series({key: cl.tl.stage_correlation(adata, "stage", key) for key in keys})
print(correlations.round(2).to_string())

# %% mystnb={"figure": {"caption": "The published rule finds the right axis and reads it backwards.", "name": "neuron_differentiation-scores"}, "image": {"alt": "Four panels of pseudotime by stage. Only the default SCTC rises with stage."}}
fig, axes = plt.subplots(2, 2, figsize=(8, 5.6), sharey=True)
titles = ["Gene count", "CytoTRACE", "SCTC, published rule", "SCTC, default"]
for key, title, ax in zip(keys, titles, axes.flat, strict=True):
    cl.pl.pseudotime(adata, "stage", key, ax=ax).set(title=title, ylabel="Pseudotime")
plt.show()

# %% [markdown]
# Mature neurons here express as many genes as progenitors do, or more, so the gene count and CytoTRACE fail.
# SCTC orders the cells very well, but the published rule makes the neurons the ancestors: its {term}`rank correlation` with stage is {n}`−0.92 <published>`.
# The default finds almost the same ordering, turned round.
#
# On HND the authors' tutorial reports 0.85 for SCTC and 0.62 for CytoTRACE, so there the rule points the right way.
# It is not always wrong; the trouble is that it answers just as firmly when it has nothing to go on.
# Its only evidence is the rank correlation of {term}`CCI` with {term}`diversity`, a cell's summed log expression.

# %%
diversity = np.asarray(logged.X.sum(axis=1)).ravel()
rho = adata.obs["published_cci"].corr(pd.Series(diversity, adata.obs_names), method="spearman")
print(f"the published rule's evidence: {rho:.2f}")
print(adata.uns["published"]["summary"])

# %% [markdown]
# A correlation of just {n}`0.16` decided the direction of time.
#
# ## Known hierarchies vote
#
# The paper's method ends here: the walk $W$, its second eigenvector, and a sign from diversity.
# Everything in this section is critlab's own.
#
# We call that eigenvector the first *axis*.
# Development need not be the strongest pattern in a dataset, so the default takes the first eight axes and looks for a *mixture* of them, a weighted sum, that puts the early cells high.
# It learns what is early from {term}`references <reference>`, which `cl.datasets.potency_references()` lists.
# Each is a known hierarchy, given as the genes that are high at its early end and those that are high at its late end.
# A dataset from `cl.datasets` is never judged by a reference from its own study, so this cortex does not vote for itself.
#
# **The vote.**
# A gene's *trend* $t_g$ says how far its expression leans to the high end of a mixture, compared with genes of similar expression, in standard deviations of all genes' trends.
# A reference's $n_E$ early genes should lean up, and its $n_L$ late genes down:
#
# $$
# \begin{aligned}
# E &= \frac{\sum_{g\ \text{early}} t_g}{n_E + 40}, \\
# L &= -\frac{\sum_{g\ \text{late}} t_g}{n_L + 40}, \\
# \text{vote} &= \operatorname{median}(E, L, 0).
# \end{aligned}
# $$ (neuron_differentiation-vote)
#
# So the vote is the weaker of the two ends, or 0 if they disagree.
# The 40 keeps a handful of genes from agreeing by luck.
# References that only contrast mature blood cell types have no early end, and any likeness to them counts against the mixture.
#
# **The mixture.**
# Each axis has a *say* from 0 to 1, which falls with its eigenvalue.
# Each reference proposes a mixture, in which an axis's weight is its say times the reference's $E + L$ along it.
# The proposals are put on one scale and added, each weighted by the square of the vote that its own reference gives it, so the most similar tissues prevail.
#
# **The support.**
# All references then vote on the result, and
#
# $$
# \text{support} = (V_+ - V_-)\, q^2,
# $$ (neuron_differentiation-support)
#
# where $V_+$ and $V_-$ are the sizes of the strongest votes for and against, and $q$ is the mean say of the axes, weighted by their squared weights.
# An answer needs a support of 0.1.
# From 0.5 it is called *strong*, and below that *weak*, which means uncertain.

# %%
result = adata.uns["sctc"]
votes = result["evidence"].sort_values(["vote", "early"], ascending=False)
examples = pd.concat([votes.head(4), votes.query("vote == 0").head(1), votes.tail(2)])
print(examples.filter(["early", "late", "vote"]).round(2).to_string())
print(result["axes"][["say", "weight"]].T.to_string(float_format="{:z.2f}".format))
print(result["summary"])

# %% mystnb={"figure": {"caption": "Three references from the nervous system lead the vote, and none objects much. A support inside the grey band would give no ordering.", "name": "neuron_differentiation-votes"}, "image": {"alt": "Horizontal bars for the four best votes, the two worst, and the support, which lies well beyond the grey band."}}
cl.pl.direction(adata)
plt.show()

# %% [markdown]
# Nobody told SCTC the tissue, yet the midbrain, cortex and retina lead.
# The best vote, {n}`0.77 <midbrain>`, and the worst, {n}`−0.05 <Goolam>`, leave a support of {n}`0.72 <support>`.
# The first axis has a weight of {n}`−1.00 <weight>`, so here the mixture is little more than the paper's axis reversed.
#
# The myoblast reference shows why a vote needs both ends.
# Its early genes fit very well ({n}`1.61 <myoblasts>`), since myoblasts and neural progenitors both divide.
# But its late genes do not ({n}`−0.13 <myoblasts>`), so it abstains.
#
# Support is a score, and not a probability.
# Where stem cells rest while their progeny divide, the ordering can come out backwards, with weak support.
# And this cortex is among the datasets on which the rule was tuned, so it is no test: [Potency scores compared](potency_compared.ipynb) reports on studies that were left out.
#
# Dividing progenitors raise one more worry: is the ordering *only* the cell cycle?

# %%
print(result["checks"].round(2).to_string())

# %% [markdown]
# Cell-cycle genes carry {n}`13% <cell cycle>` of the mixture, well under the limit of a third.
# The other rows ask whether the cells form islands ($\lambda_2$ near 1), whether the ordering is mere noise (the ratio of noise to signal), and whether it follows {term}`batch` or {term}`depth`.
# A tie between the first two axes ($\lambda_3/\lambda_2$) counts only when the first is used alone.
# A failed check gives a warning and, except for depth, no ordering unless you name early cells: pseudotime is then NaN for every cell.
# If a handful of outlying cells make the first axis, they are set aside, with a warning, and the rest are ordered without them.
#
# ## Order by order
#
# The paper's Fig. 4 follows the recursion on its way to the first axis, which is the paper's CCI.
# The correlations below are with that axis, turned the way of the default.

# %%
cl.tl.complexity(adata, max_order)
orders = adata.uns["sctc_orders"]
print(orders["orders"]["correlation"].head(9).round(2).to_string())
print(f"chosen order: {orders['chosen']}, N_th: {orders['collapse']:.0f}")

# %% mystnb={"figure": {"caption": "The stages fall into place only after a dozen orders.", "name": "neuron_differentiation-orders"}, "image": {"alt": "Left, mean complexity of each stage against order. Right, correlation with the first axis against order."}}
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4))
cl.pl.complexity(adata, "stage", ax=left)
cl.pl.order_agreement(adata, ax=right)
plt.show()

# %% mystnb={"figure": {"caption": "Cells that diversity leaves mixed are sorted by stage as the order rises. Each line is a cell.", "name": "neuron_differentiation-flow"}, "image": {"alt": "Ranks of all cells at even orders and by CCI. Mixed colours on the left sort into bands on the right."}}
shown = range(0, min(max_order, 16) + 1, 2)
ranks = pd.DataFrame(adata.obsm["sctc_orders"][:, shown], adata.obs_names, shown)
cl.pl.rank_flow(ranks.assign(CCI=adata.obs["sctc_cci"]), adata.obs["stage"])
plt.show()

# %% [markdown]
# Diversity contains very little of the developmental axis, so the other eigenvectors take a long time to fade.
# Order {n}`14 <chosen>` is the first whose correlation with the first axis reaches 0.99, and the plain recursion would collapse after order {n}`22 <chosen>`.
# On HND the paper finds orders below 8 inadequate, uses order 14, and sees the collapse at 16.
# The window can be narrow, which is a good reason to use the eigenvector itself.
#
# ```{quiz}
# SCTC reports strong support for its ordering. What has it shown?
#
# - [ ] That the cells form a lineage.
#   Progenitors from one tissue and neurons from another could fit a reference just as well.
# - [x] That the two ends of the ordering resemble the early and late ends of a known hierarchy.
#   The references compare genes at the two ends. That the cells develop from one to the other is your assumption.
# - [ ] That the direction is right with a probability above 95%.
#   The support is a difference between two effect sizes, and not a probability.
# ```
#
# ## Takeaways
#
# - A pseudotime can have the right axis and the wrong direction.
# - The paper takes the direction from diversity, which fails in these neurons.
# - critlab's default lets known hierarchies choose a mixture of axes, and each must fit at both ends.
# - Read `uns["sctc"]["summary"]` before you use the ordering: weak support means uncertain.
# - If you know some early cells, say so: they then choose the mixture.
#
# ## Exercises
#
# ```{exercise} Settle it yourself
# :label: neuron_differentiation-code
#
# Hide the gene names, as if the cells came from a species without annotation, and run SCTC.
# Then settle the direction by passing five early cells as `root`.
# ```
#
# ```{self-check}
# With the root cells, the correlation with stage is {n}`0.91`.
# ```
#
# ```{solution-start} neuron_differentiation-code
# :class: dropdown
# ```

# %%
nameless = adata.copy()
nameless.var = pd.DataFrame(index=[f"anonymous{i}" for i in range(adata.n_vars)])
cl.tl.sctc(nameless)
print(nameless.uns["sctc"]["summary"])
print("cells with a pseudotime:", nameless.obs["sctc_pseudotime"].notna().sum())
cl.tl.sctc(nameless, root=adata.obs_names[adata.obs["stage"] == stages[0]][:5])
print(f"with five root cells: {cl.tl.stage_correlation(nameless, 'stage'):.2f}")

# %% [markdown]
# Without gene names no reference can vote.
# With under 1,000 known genes SCTC then falls back on the {term}`marks of young cells`, but they favour neither end, so it returns no pseudotime rather than a guess.
# Five {term}`root cells` are enough to settle it: each axis counts by its say and by how far they lie out along it.
# `early_stage=stages[0]` would do the same with a whole stage.
#
# ```{solution-end}
# ```
#
# ```{exercise} Half the cells
# :label: neuron_differentiation-vary
#
# Draw ten random halves of the cells.
# How often does each rule get the direction right?
# ```
#
# ```{solution-start} neuron_differentiation-vary
# :class: dropdown
# ```

# %%
rng, draws = np.random.default_rng(seed), []
for _ in range(10):
    half = adata[rng.permutation(adata.n_obs)[: adata.n_obs // 2]].copy()
    cl.tl.sctc(half, method="published", key_added="published")
    cl.tl.sctc(half)
    draws.append({key: cl.tl.stage_correlation(half, "stage", key) for key in keys[2:]})
print(pd.DataFrame(draws).T.round(1).to_string())

# %% [markdown]
# The published rule is backwards in all ten halves, and the default is right in all ten.
# So the mistake is no accident of sampling, and more cells would not cure it: in these data the mature neurons are a little more diverse than their progenitors.
#
# ```{solution-end}
# ```
#
# ```{exercise} Is it development?
# :label: neuron_differentiation-judge
#
# A colleague runs SCTC on the first stage alone, and wants to report a hierarchy among the progenitors.
# What do you tell them?
# ```
#
# ```{solution-start} neuron_differentiation-judge
# :class: dropdown
# ```

# %%
first = adata[adata.obs["stage"] == stages[0]].copy()
cl.tl.sctc(first)
cl.tl.sctc(first, method="published", key_added="published")
checks = {key: first.uns[key]["checks"]["value"] for key in keys[2:]}
print(pd.DataFrame(checks).dropna().round(2).to_string())
print(first.uns["sctc"]["summary"])

# %% [markdown]
# SCTC gives an ordering, but its support is only {n}`0.17 <support>`, and noise alone could give {n}`91% <noise>` of its signal.
# The published rule's check shows that the second axis is {n}`97% <tie>` as strong as the first, so another sample of progenitors could well give another order.
# Root cells would not help: with them SCTC always answers, whether or not there is anything to find.
# There may be a hierarchy, but these 40 cells do not establish one.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {"dataset": dataset, "strength": result["strength"], **correlations.round(2).to_dict()}
