# ---
# jupyter:
#   critlab:
#     datasets: []
#     deposits: []
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The SCTC toy model
#
# **How can a table of expression values, and nothing else, rank cells by their potential?**
#
# The outputs on this page come from the four cells and four genes of Fig. 1 of the {term}`SCTC` paper {cite:p}`sctc`, few enough to check by hand.
#
# ```{admonition} In this chapter
# You will learn to
#
# - compute diversity, ubiquity and their higher orders;
# - show that the recursion ends in an eigenvector, and say how fast;
# - name what that eigenvector cannot tell you.
#
# Allow 40 minutes. It builds on [A first analysis](first_analysis.ipynb).
# ```

# %% tags=["parameters"]
max_order = 100

# %%
import warnings

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import critlab as cl
from critlab.errors import CritlabWarning

cl.pl.use_style()
colours = cl.pl.COLOURS
# We print SCTC's verdict ourselves, so its warnings would only repeat it.
warnings.simplefilter("ignore", CritlabWarning)

# %% [markdown]
# ## Cells and genes as a network
#
# Stem cells tend to express more genes than their descendants {cite:p}`gulati2020`.
# But a count treats all genes alike, and it rises with sequencing {term}`depth`.
#
# Economists met the same problem when they ranked countries by the number of products that they export.
# Their answer was to ask also *who else* exports each product {cite:p}`hidalgo2009`.
# Single-cell transcriptional complexity (SCTC) borrows it, with cells for countries and genes for products.
#
# Write $M_{cg}$ for the expression of gene $g$ in cell $c$.
# (This part follows the SCTC paper's letters, so $M$ and $k$ no longer count cells, as they did for CCNE.)
# Real data are normalised and logged first, but the toy values are used as they are.

# %%
M = pd.DataFrame(
    [[5, 2, 0, 0], [0, 4, 0, 0], [4, 5, 0, 2], [0, 6, 6, 0]],
    index=["c0", "c1", "c2", "c3"],
    columns=["g0", "g1", "g2", "g3"],
    dtype=float,
)
print(M.astype(int).to_string())

# %% mystnb={"figure": {"caption": "The matrix is a network that links cells only to genes. Each line carries one entry of the table.", "name": "sctc_toy_model-network"}, "image": {"alt": "Four cells on the left joined to four genes on the right, by lines as thick as the expression."}}
fig, ax = plt.subplots(figsize=(4.8, 3.2))
for c, g in zip(*np.nonzero(M.to_numpy()), strict=True):
    ax.plot([0, 1], [-c, -g], color=colours["grey"], lw=M.iat[c, g], zorder=0)
    ax.text(0.17, -c + 0.17 * (c - g), f"{M.iat[c, g]:.0f}", va="center", backgroundcolor="white")
for x, names, colour in [(0, M.index, "sky"), (1, M.columns, "orange")]:
    ax.scatter([x] * 4, -np.arange(4), s=700, color=colours[colour], clip_on=False)
    for row, name in enumerate(names):
        ax.text(x, -row, name, ha="center", va="center")
ax.set_axis_off()
plt.show()

# %% [markdown]
# Gene g1 is a housekeeping gene: every cell has it.
# Genes g2 and g3 each belong to one cell.
# Cells c0 and c2 resemble each other, through g0.
#
# ## The method of reflections
#
# A cell's *{term}`diversity`* and a gene's *{term}`ubiquity`* are the sums of their links:
#
# $$
# k_{c,0} = \sum_g M_{cg}, \qquad k_{g,0} = \sum_c M_{cg}.
# $$ (sctc_toy_model-zero)
#
# These add up values, so they count genes and cells only if $M$ holds zeros and ones.
# Each further *{term}`order <method of reflections>`* $N$ is a weighted average over the other side of the network:
#
# $$
# k_{c,N} = \frac{1}{k_{c,0}} \sum_g M_{cg}\, k_{g,N-1}, \qquad
# k_{g,N} = \frac{1}{k_{g,0}} \sum_c M_{cg}\, k_{c,N-1}.
# $$ (sctc_toy_model-reflect)
#
# For example, c2 has diversity $4 + 5 + 2 = 11$, and its genes have ubiquities 9, 17 and 2.
# So $k_{c2,1} = (4 \cdot 9 + 5 \cdot 17 + 2 \cdot 2)/11 = 11.36$.

# %%
cells, genes = {0: M.sum(axis=1)}, {0: M.sum(axis=0)}
for order in range(1, 9):
    cells[order] = M @ genes[order - 1] / cells[0]
    genes[order] = M.T @ cells[order - 1] / genes[0]
cells, genes = pd.DataFrame(cells), pd.DataFrame(genes)
print(pd.concat([cells, genes]).rename_axis(columns="order").round(2).to_string())

# %% [markdown]
# The first orders can be put into words, as in the paper's Table 1.
#
# | Order | For a cell | For a gene |
# |---|---|---|
# | 0 | How much does it express? | How widely is it expressed? |
# | 1 | How common are its genes? | How diverse are its cells? |
# | 2 | How diverse are the cells that share its genes? | How common are the genes that it is found with? |
#
# Follow one chain of averages: cells at order 0, genes at order 1, cells at order 2, and so on.
# All of these are averages of diversity.
# That is why we read **cells at even orders and genes at odd ones**.

# %% mystnb={"figure": {"caption": "Ranks change in the first few orders and then settle.", "name": "sctc_toy_model-ranks"}, "image": {"alt": "Rank of each cell at even orders and of each gene at odd orders, as crossing lines."}}
fig, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
cl.pl.rank_flow(cells[[0, 2, 4, 6, 8]], ax=left).set_title("Cells")
cl.pl.rank_flow(genes[[1, 3, 5, 7]], ax=right).set_title("Genes")
plt.show()

# %% [markdown]
# Cell c1 has the lowest diversity, yet it climbs to second place.
# Its only gene is shared with the most diverse cell, c3.
# Cell c2 falls from second to third, because it keeps company with c0.
# A cell is now judged by its neighbours rather than by itself.
#
# ## Where the recursion ends
#
# Put the second half of equation {eq}`sctc_toy_model-reflect` into the first, and two orders become one matrix:
#
# $$
# k_{c,N} = \sum_{c'} W_{cc'}\, k_{c',N-2}, \qquad
# W_{cc'} = \sum_g \frac{M_{cg}}{k_{c,0}} \frac{M_{c'g}}{k_{g,0}}.
# $$ (sctc_toy_model-walk)
#
# $W_{cc'}$ is the chance of a two-step walk.
# Start at cell $c$, pick one of its genes in proportion to its expression, and then pick one of that gene's cells in the same way.
#
# An *{term}`eigenvector`* $v$ of $W$ is a set of cell scores that averaging only shrinks, by a factor $\lambda$ called its *eigenvalue*: $Wv = \lambda v$.

# %%
W = M.div(cells[0], axis=0) @ (M / genes[0]).T
eigenvalues, eigenvectors = np.linalg.eig(W)
largest_first = np.argsort(-eigenvalues)
eigenvalues, eigenvectors = eigenvalues[largest_first], eigenvectors[:, largest_first]
print(W.round(2).to_string())
print("eigenvalues:", eigenvalues.round(3))

# %% [markdown]
# Each row of $W$ adds up to 1, so a constant is an eigenvector, with $\lambda_1 = 1$.
# Write diversity as a sum of the eigenvectors $v_i$, with coefficients $a_i$.
# After $N$ orders,
#
# $$
# k_{c,N} = a_1 + a_2\, \lambda_2^{N/2}\, v_{2,c} + a_3\, \lambda_3^{N/2}\, v_{3,c} + \dots
# $$ (sctc_toy_model-expansion)
#
# The constant ranks nobody.
# Of the other terms the second fades most slowly, so it decides the final ranking.
# Rescaled to run from 0 to 1, $v_2$ is the paper's **cell complexity index** ({term}`CCI`), and {term}`pseudotime` is $1 - \mathrm{CCI}$.
# One more average, rescaled, gives the **gene complexity index** ({term}`GCI`):
#
# $$
# \mathrm{CCI}_c = \frac{v_{2,c} - \min v_2}{\max v_2 - \min v_2}, \qquad
# \mathrm{GCI}_g \propto \frac{1}{k_{g,0}} \sum_c M_{cg}\, \mathrm{CCI}_c + \text{constant}.
# $$ (sctc_toy_model-indices)

# %%
toy = anndata.AnnData(M)
cl.tl.sctc(toy, method="published", scale="log")  # "log": use the values as they are
cl.tl.complexity(toy, max_order)
comparison = pd.DataFrame(toy.obsm["sctc_orders"][:, [0, 2, 4, 8, 16]], M.index, [0, 2, 4, 8, 16])
print(comparison.assign(CCI=toy.obs["sctc_cci"]).round(3).to_string())
print(toy.var["sctc_gci"].round(3).to_string())

# %% [markdown]
# By order 16 the rescaled recursion has reached CCI.
# Statisticians know $v_2$ as the first axis of *correspondence analysis*: the scores that best separate cells by the genes they use.
# `cl.tl.sctc` finds it from products with the sparse matrix $M$, and never builds $W$, which for 100,000 cells would take 80 GB.
#
# ```{play} toy-orders
# ```
#
# ## The collapse
#
# The paper reports that beyond a threshold $N_\mathrm{th}$ all cells get the same complexity.
# Equation {eq}`sctc_toy_model-expansion` says why: the differences shrink by $\lambda_2$ every two orders, and a computer keeps only about 16 digits.

# %%
cl.tl.complexity(toy, 2 * max_order, method="published")
plain = toy.uns["sctc_orders"]["orders"]["spread"]
cl.tl.complexity(toy, 2 * max_order)
centred, threshold = toy.uns["sctc_orders"]["orders"]["spread"], toy.uns["sctc_orders"]["collapse"]
print(f"spread at order 22 over spread at order 20: {centred[22] / centred[20]:.3f}")
print(f"N_th: {threshold:.0f}")
print("last order:", toy.obsm["sctc_orders"][:, -1].round(3))

# %% mystnb={"figure": {"caption": "The collapse is rounding error, and centring avoids it.", "name": "sctc_toy_model-collapse"}, "image": {"alt": "Spread between cells against order on a log scale. The plain recursion stops near 1e-16, and the centred one carries on in a straight line."}}
fig, ax = plt.subplots()
ax.semilogy(centred, color=colours["blue"], label="centred at each step")
ax.semilogy(plain[plain > 0], "o", ms=3, color=colours["orange"], label="plain recursion")
ax.axvline(threshold, color=colours["red"], ls=":", label=r"$N_\mathrm{th}$")
ax.set(xlabel="Order N", ylabel="Spread between cells / mean")
ax.legend()
plt.show()

# %% [markdown]
# The spread falls by the factor {n}`0.562`, which is $\lambda_2$, until the plain recursion runs out of digits.
# Taking out the mean at each step removes the constant $a_1$ that swamps the rest, and order 200 still gives CCI.
# So $N_\mathrm{th}$ tells us about $\lambda_2$ and the computer, and nothing more about the cells.
#
# ## What an eigenvector cannot say
#
# If $v_2$ is an eigenvector, so is $-v_2$.
# The mathematics gives a line through the cells, but not which end is early.
# The paper picks the sign that correlates with diversity, and [Neuron differentiation](neuron_differentiation.ipynb) shows that rule failing.
#
# Nor need the strongest pattern be development.
# So critlab's default, `method="oriented"`, goes beyond the paper.
# It calls $v_2$ the first *axis*, takes up to seven more ($v_3$, $v_4$ and so on), and lets known hierarchies, the {term}`references <reference>`, choose and orient a mixture of them.
#
# Every matrix also *has* a second eigenvector, even a matrix of noise.
# So the default checks that its ordering means something.

# %%
cl.tl.sctc(toy, scale="log", key_added="default")
print(toy.uns["default"]["summary"])

# %% [markdown]
# Four cells are enough to learn the arithmetic, and no more.
# On larger data it also tests the ordering against noise, sequencing depth, batches and the cell cycle.
#
# ## The paper's method in one file
#
# This file builds $W$ just as we did, and cites this chapter's equations by number.
# The solver for large data is tested against it.
#
# ````{dropdown} critlab/methods/sctc.py
# ```{literalinclude} ../critlab/methods/sctc.py
# ```
# ````
#
# ```{quiz}
# In one dataset the plain recursion collapses after order 16, and in another after order 60. What does that tell you?
#
# - [ ] The cells of the second have more potential.
#   $N_\mathrm{th}$ belongs to the whole matrix, and rescaled scores cannot be compared between datasets.
# - [x] The second has the larger $\lambda_2$.
#   Its differences shrink more slowly, so they last longer before rounding swallows them.
# - [ ] CCI is unreliable in the first.
#   CCI is computed as an eigenvector, which the collapse does not touch.
# ```
#
# ## Takeaways
#
# - SCTC scores a cell by its genes and a gene by its cells, over and over.
# - Once rescaled, the recursion ends in the second eigenvector of a random walk between cells, which is the paper's CCI.
# - Differences shrink by $\lambda_2$ every two orders, and the collapse at $N_\mathrm{th}$ is only rounding.
# - The eigenvector has no direction, and it exists whether or not the cells are developing.
#
# ## Exercises
#
# ```{exercise} CCI from the eigenvector
# :label: sctc_toy_model-code
#
# Compute CCI from `eigenvectors`, with the paper's sign rule and equation {eq}`sctc_toy_model-indices`.
# How much evidence does the rule have here?
# ```
#
# ```{self-check}
# Cell c1 has a CCI of {n}`0.593`.
# ```
#
# ```{solution-start} sctc_toy_model-code
# :class: dropdown
# ```

# %%
v = pd.Series(eigenvectors[:, 1], M.index)
rho = v.corr(cells[0], method="spearman")
v *= np.sign(rho)
print(((v - v.min()) / (v.max() - v.min())).round(3).to_string())
print(f"rank correlation with diversity: {abs(rho):.1f}")

# %% [markdown]
# The values are those of `cl.tl.sctc` with `method="published"`.
# Their direction rests on a rank correlation of {n}`0.4` among four cells.
#
# ```{solution-end}
# ```
#
# ```{exercise} Turn time around
# :label: sctc_toy_model-vary
#
# Raise the expression of g0 in c0 from 5 to 8, and then to 12.
# What happens to the published CCI?
# ```
#
# ```{self-check}
# At 8, cell c1 has a CCI of {n}`0.66`; at 12, of {n}`0.30`.
# ```
#
# ```{solution-start} sctc_toy_model-vary
# :class: dropdown
# ```

# %%
varied = {}
for value in [5, 8, 12]:
    changed = anndata.AnnData(M.copy())
    changed.X[0, 0] = value
    cl.tl.sctc(changed, method="published", scale="log")
    varied[value] = changed.obs["sctc_cci"]
print(pd.DataFrame(varied).rename_axis(columns="g0 in c0").round(2).to_string())

# %% [markdown]
# At 12, c0 becomes the most diverse cell, and the published rule turns the whole ordering round.
# Yet the axis has hardly changed: c0 and c2 still lie at one end, and c3 at the other.
# The axis comes from the pattern of genes, and its sign from a single, fragile correlation.
#
# ```{solution-end}
# ```
#
# ```{exercise} Two islands
# :label: sctc_toy_model-judge
#
# Remove the housekeeping gene g1, and give c1 the gene g2 instead.
# CCI now separates the cells perfectly.
# Is that a better result?
# ```
#
# ```{solution-start} sctc_toy_model-judge
# :class: dropdown
# ```

# %%
islands = M.drop(columns="g1")
islands.loc["c1", "g2"] = 4
islands = anndata.AnnData(islands)
cl.tl.sctc(islands, method="published", scale="log")
print(f"second eigenvalue: {islands.uns['sctc']['eigenvalues'][0]:.2f}")
print(f"distinct values of CCI: {islands.obs['sctc_cci'].round(6).nunique()}")
print(islands.uns["sctc"]["summary"])

# %% [markdown]
# No.
# The walk can never cross from one pair of cells to the other, so $\lambda_2 = 1$ and CCI is only a label for the two groups.
# Nothing in the data says that one of them turns into the other.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {"second_eigenvalue": round(float(eigenvalues[1]), 3), "collapse": threshold}
