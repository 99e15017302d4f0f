# ---
# jupyter:
#   critlab:
#     datasets: []
#     deposits: [gse102066]
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Gene space
#
# **Do cells of high potential express genes at the centre of a network?**
#
# The outputs on this page come from the bundled myoblast time course, with all of its 14,887 genes.
# They are not the human neuron differentiation (HND) data of the SCTC paper's Fig. 3.
# Set `dataset = "gse102066"` to run the chapter on those; the text describes the myoblasts.
#
# ```{admonition} In this chapter
# You will learn to
#
# - measure how close two genes are, from the cells that favour them;
# - reduce a hundred million such pairs to a tree, and draw a cell on it;
# - test a published explanation on other data.
#
# Allow 30 minutes. It builds on [The SCTC toy model](sctc_toy_model.ipynb).
# ```

# %% tags=["parameters"]
dataset = "myoblasts"  # or "gse102066", the paper's data
n_drawn = 700  # genes in the drawing
seed = 0

# %%
import warnings

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd

import critlab as cl
from critlab.errors import CritlabWarning

cl.pl.use_style()
# We print SCTC's verdict ourselves, so its warnings would only repeat it.
warnings.simplefilter("ignore", CritlabWarning)

# %% [markdown]
# ## Which genes does a cell favour?
#
# Economists draw a "product space", in which two products are close if the same countries export them {cite:p}`hidalgo2007`.
# Countries at its dense centre have many new products within reach.
# The SCTC paper {cite:p}`sctc` proposes the same picture for cells, to explain why complexity should mean {term}`potential`.
#
# A highly expressed gene is high in every cell, so we first ask where it is *unusually* high.
# The revealed comparative advantage (RCA) divides a gene's share of one cell by its share of all cells:
#
# $$
# \mathrm{RCA}_{cg} = \frac{M_{cg} / k_{c,0}}{k_{g,0} / \sum_{c'g'} M_{c'g'}}.
# $$ (gene_space-rca)
#
# A cell *favours* a gene when this is at least 1.
# If $n_i$ cells favour gene $i$, and $n_{ij}$ favour both $i$ and $j$, their *proximity* is
#
# $$
# \phi_{ij} = \frac{n_{ij}}{\max(n_i, n_j)}.
# $$ (gene_space-proximity)
#
# Dividing by the larger count keeps a rare gene from seeming close to every common one.
# We try it on three genes of cell division and three of muscle.

# %%
adata = cl.datasets.load(dataset)
known = pd.Index(["CDK1", "CCNB1", "TOP2A", "MYOG", "MYH3", "TNNT2"]).intersection(adata.var_names)
proximity = cl.tl.proximity(adata, known)
print(proximity.round(2).to_string())

# %% [markdown]
# Genes of one programme are close, and genes of different programmes are far apart.
# CDK1 has a proximity of {n}`0.61` to TOP2A, but of only {n}`0.09` to MYOG, since a myoblast stops dividing before it makes muscle.
#
# ## A tree of all genes
#
# With 14,887 genes there are 111 million pairs.
# Gene space keeps only the *maximum spanning tree*: the set of links, without a loop, that joins all genes with the greatest total proximity.
# `cl.tl.gene_space` grows it one gene at a time, and never stores the table of pairs.

# %%
tree = cl.tl.gene_space(adata)
degree = pd.Series(dict(tree.degree))
print(f"{tree.number_of_nodes()} genes, {tree.number_of_edges()} links")
print(f"mean degree {degree.mean():.2f}; {(degree == 1).mean():.0%} of the genes are leaves")
print("neighbours of", known[0], sorted(tree[known[0]]))

# %% [markdown]
# A gene's *degree* is its number of links.
# The result is an ordinary networkx graph.
#
# To place cells on it, we need their {term}`CCI`.
# We compute both critlab's default and the paper's version, which [Neuron differentiation](neuron_differentiation.ipynb) compares.

# %%
cl.tl.sctc(adata)
if not adata.uns["sctc"]["decided"]:
    cl.tl.sctc(adata, early_stage=adata.obs["stage"].cat.categories[0])
cl.tl.sctc(adata, method="published", key_added="published")
print(adata.uns["sctc"]["summary"], adata.uns["sctc"]["notes"], sep="\n")
for key in ["sctc", "published"]:
    print(f"{key}: correlation with stage {cl.tl.stage_correlation(adata, 'stage', key):.2f}")

# %% [markdown]
# The default's support is weak, and cell division plays a part in its ordering.
# But its pseudotime does run with the hours, at a rank correlation of {n}`0.49 <sctc>`, against {n}`0.32 <published>` for the paper's version.
# Below, CCI means the default.
#
# The tree is too large to draw, so like the paper we build a second one on a random sample of the genes, and mark what the two most extreme cells express.

# %% mystnb={"figure": {"caption": "The cells of highest and lowest CCI differ in some branches, but both express the centre of the tree.", "name": "gene_space-cells"}, "image": {"alt": "Two drawings of one tree of genes, with the genes that each cell expresses in dark orange."}}
rng = np.random.default_rng(seed)
sample = cl.tl.gene_space(adata, rng.permutation(adata.var_names)[:n_drawn], key_added="sample")
cci = adata.obs["sctc_cci"]
fig, (left, right) = plt.subplots(1, 2, figsize=(9, 4.8))
cl.pl.gene_space(adata, sample, cci.idxmax(), ax=left).set_title("Highest CCI")
cl.pl.gene_space(adata, sample, cci.idxmin(), ax=right).set_title("Lowest CCI")
plt.show()

# %% [markdown]
# The cell of highest CCI expresses more of the genes, most visibly in the branch on the right, though fewer in the one at the top.
# But both cells fill the centre of the tree and thin out towards its tips.
# The paper sees a much sharper contrast, and a drawing is easy to read as one wishes, so we need a number.
#
# ## From a picture to a number
#
# The paper's measure is the mean degree of the genes that a cell expresses, in the tree of all genes.
# It compares that with CCI, with the cell's summed expression, and with {term}`CytoTRACE`.

# %%
cl.tl.cytotrace(adata)
values = adata.to_df()
totals = values.sum(axis=1)
adata.obs["expression"] = np.log1p(values.mul(totals.median() / totals, axis=0)).sum(axis=1)
measures = {"sctc_cci": "CCI", "expression": "Summed log expression", "cytotrace": "CytoTRACE"}
found = adata.obs[list(measures)].corrwith(adata.obs["gene_space_degree"]).rename(measures)
table = pd.DataFrame({"here": found, "paper, on HND": [0.844, 0.390, 0.733]})
print(table.round(2).to_string())
print(f"published CCI: {adata.obs['published_cci'].corr(adata.obs['gene_space_degree']):.2f}")

# %% mystnb={"figure": {"caption": "In the myoblasts, mean degree has little to do with CCI.", "name": "gene_space-degree"}, "image": {"alt": "Three scatter plots of mean degree against CCI, summed expression and CytoTRACE, coloured by stage."}}
fig, axes = plt.subplots(1, 3, figsize=(10, 3.3), sharey=True)
for (column, label), ax in zip(measures.items(), axes, strict=True):
    cl.pl.degree_against(adata, column, "stage", ax=ax).set_xlabel(label)
for ax in axes[:-1]:
    ax.get_legend().remove()
for ax in axes[1:]:
    ax.set_ylabel("")
plt.show()

# %% [markdown]
# The paper finds a Pearson correlation of 0.84 with CCI, and we find {n}`0.25`, or {n}`0.23 <published>` with the paper's own version.
# The clearest pattern is that the *latest* cells, at 72 hours, have the highest degree.
# They also [show the most genes](first_analysis.ipynb), so CytoTRACE mistakes them for the youngest.
#
# critlab's proximities match those of the authors' package on a test matrix.
# The myoblasts are a hard case, in which CCI itself follows the hours only loosely.
# So this does not refute the result on HND, but it shows that the link between complexity and centrality is no general law.
#
# ```{quiz}
# Gene A is favoured by 10 cells, and all of them are among the 100 cells that favour gene B. What is their proximity?
#
# - [ ] 1
#   That is the chance of B given A. Proximity takes the smaller of the two conditional chances.
# - [x] 0.1
#   The 10 shared cells are divided by the larger count, 100.
# - [ ] 0.55
#   That is the mean of the two conditional chances, which would put every rare gene near the common ones.
# ```
#
# ## Takeaways
#
# - Proximity says that two genes are favoured by the same cells, and not that they interact.
# - The spanning tree is a compact map of co-expression, on which any cell can be drawn.
# - A tree's mean degree is always just under 2, and a cell that expresses thousands of genes stays close to that.
# - The published link between CCI and degree is weak in the myoblasts.
#
# ## Exercises
#
# ```{exercise} Proximity by hand
# :label: gene_space-code
#
# Use `cl.tl.rca` and equation {eq}`gene_space-proximity` to compute the proximity of the first two genes in `known`.
# ```
#
# ```{self-check}
# The proximity is {n}`0.56`.
# ```
#
# ```{solution-start} gene_space-code
# :class: dropdown
# ```

# %%
favours = cl.tl.rca(adata, known[:2]) >= 1
both, each = favours.all(axis=1).sum(), favours.sum()
print(f"{both} / max{tuple(each.tolist())} = {both / each.max():.2f}")

# %% [markdown]
# This is the value in the table above.
#
# ```{solution-end}
# ```
#
# ```{exercise} Only well-measured genes
# :label: gene_space-vary
#
# Build the tree from the genes that at least a tenth, a quarter or a half of the cells express.
# Is the correlation with CCI stable?
# ```
#
# ```{solution-start} gene_space-vary
# :class: dropdown
# ```

# %%
for share in [0.1, 0.25, 0.5]:
    common = adata.var_names[adata.var["sctc_cells"] >= share * adata.n_obs]
    cl.tl.gene_space(adata, common, key_added="common")
    r = adata.obs["common_degree"].corr(cci)
    print(f"share {share}: {len(common)} genes, correlation with CCI {r:.2f}")

# %% [markdown]
# No: it is {n}`0.25` and {n}`0.24` under the two milder filters, and falls to {n}`0.03` under the strictest.
# It never rises, so rare genes are not what keeps it from the paper's value.
#
# ```{solution-end}
# ```
#
# ```{exercise} Hubs by chance
# :label: gene_space-judge
#
# Shuffle each gene's values among the cells, which destroys all co-expression, and build the tree again.
# Does a hub of gene space have to be an important regulator?
# ```
#
# ```{solution-start} gene_space-judge
# :class: dropdown
# ```

# %%
noise = adata.copy()
noise.X = rng.permuted(values.to_numpy(), axis=0)
for name, graph in {"real": tree, "shuffled": cl.tl.gene_space(noise)}.items():
    largest = max(count for _, count in graph.degree)
    weight = np.mean(list(nx.get_edge_attributes(graph, "weight").values()))
    print(f"{name}: largest degree {largest}, mean proximity of the links {weight:.2f}")

# %% [markdown]
# No.
# Pure noise gives a tree too, whose links have a mean proximity of {n}`0.45`, against {n}`0.50` for the real one: the best of thousands of partners always looks close.
# The largest real {term}`hub`, with {n}`52` links, is far beyond chance.
# But all it shows is that many genes are favoured by the same cells, which a shared batch or cell type would also bring about.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {"dataset": dataset, "degree_against_cci": round(float(found["CCI"]), 2)}
