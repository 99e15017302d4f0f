# ---
# jupyter:
#   critlab:
#     datasets: [treutlein2016, treutlein2016_tf]
#     deposits: [gse67310]
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Fibroblast to neuron
#
# **Which genes belong to a decision, and how sure can we be of the list?**
#
# The outputs on this page come from one simulation, and from two partial copies that others made of GSE67310 {cite:p}`treutlein2016`: `treutlein2016` with 290 genes, and `treutlein2016_tf` with 100 transcription factors.
# Set `dataset = "gse67310"` for the full deposit, on which this page has not been run.
# The chapter covers Fig. 3B, 3G, 4B and 4D and half of Table 2 of the CCNE paper {cite:p}`ccne`.
#
# ```{admonition} In this chapter
# You will learn to
#
# - find the fate that competes with the one you wanted, and its genes;
# - list signalling genes with their stability, and draw the network among them;
# - test for dark genes, and tell "unchanged" from "not shown to change".
#
# Allow 45 minutes.
# It builds on [The soft mode](soft_mode.ipynb) and [Hepatoblasts](hepatoblasts.ipynb).
# ```

# %% tags=["parameters"]
dataset = "treutlein2016_tf"  # or "treutlein2016", or "gse67310", the full deposit
seed = 0

# %%
import matplotlib.pyplot as plt
import pandas as pd

import critlab as cl

cl.pl.use_style()

# %% [markdown]
# ## Neuron, or muscle?
#
# Forcing the transcription factor Ascl1 on mouse embryonic fibroblasts can turn them straight into neurons.
# Many cells never get there.
# We ask the {term}`soft mode` where they go, using the copy that includes the finished neurons.

# %%
adata = cl.datasets.load(dataset)
course = cl.datasets.treutlein2016() if dataset == "treutlein2016_tf" else adata.copy()
cl.tl.soft_mode(course, "stage", n_plantings=0, rng=seed)
genes = cl.tl.event_genes(course)
genes.groupby("direction").head(4)[["loading", "stability", "correlation"]].round(2)

# %% mystnb={"figure": {"caption": "The cells widen at day 5, and by day 22 have parted into neurons (above) and muscle-like cells (below). This copy's day 20 holds only muscle-like cells.", "name": "fibroblast_to_neuron-fork"}, "image": {"alt": "Cells of five days along an axis from Acta1 to Snap25. Day 5 is wider than the days before, day 20 lies at the muscle end, and day 22 has two separate groups."}}
cl.pl.soft_mode(course)
plt.show()

# %% [markdown]
# It finds a {term}`fork` between neuronal genes (*Snap25*, *Stmn3*) and those of muscle (*Acta1*, *Tnni1*).
# That is the study's own finding: a competing muscle programme is one of the main limits on the conversion.
# At day 5, *Snap25* already takes sides (`correlation` {n}`0.50 <Snap25>`), and *Tnni1* does not.

# %%
fork = course.uns["soft_mode"]["events"].query("kind == 'fork'")
fork[["stage", "score", "verdict", "parted"]].round(1)

# %% [markdown]
# Day 5 is critical, at {n}`2.1` times the expected width.
# The cells' names suggest that all the neurons come from one batch, which could set them apart, though that batch holds muscle-like cells too.
# The course has no cells between days 5 and 20, which is where a new experiment should look.
#
# ## What CCNE calls
#
# The paper calls day 20 critical ($p = 2.77 \times 10^{-5}$), as a warning of the neurons of day 22.
# From here on we use the copy of transcription factors, which keeps the failed cells and leaves out the neurons.

# %%
cl.tl.ccne(adata, "stage", method="published", key_added="published")
cl.tl.ccne(adata, "stage", rng=seed)
runs = {key: adata.uns[key]["stages"] for key in ["published", "ccne"]}
pd.concat({key: run[["score", "verdict"]] for key, run in runs.items()}, axis=1).round(2)

# %% mystnb={"figure": {"caption": "Day 20 is the highest stage under both methods, and the large step is the one to day 5.", "name": "fibroblast_to_neuron-curves"}, "image": {"alt": "Two similar stage curves that rise between day 2 and day 5 and peak at day 20."}} tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7.6, 3.6))
cl.pl.stages(adata, "published", cells=False, ax=left).set_title("Published")
cl.pl.stages(adata, "ccne", cells=False, ax=right).set_title("Default")
plt.show()

# %%
at_day_20 = adata.obs.query("stage == 'd20'")["cell_type"]
at_day_20.astype(str).value_counts().to_frame("cells at day 20")

# %% [markdown]
# Day 20 has the top score, as in the paper, and keeps it in the default's groups of equal size.
# By the study's own labels, its cells are muscle-like cells, fibroblasts and failed conversions, so it is a mixture of outcomes.
# The published test calls the step up to day 5, the same day as the soft mode.
# The default calls no stage critical, which says little here: it tests only genes whose mean has stayed put, and this copy has hardly any.
#
# Sorting the cells into stages by their {term}`local scores <local score>` (the paper's Fig. 3G) also needs more genes than this copy has.

# %%
clusters = cl.tl.cluster_scores(adata, "published", rng=seed)
print(f"{adata.var['ccne_scored'].sum()} genes scored")
clusters.agreement.round(2) + 0

# %% mystnb={"figure": {"caption": "With so few genes, expression sorts the cells by day and the local scores hardly do.", "name": "fibroblast_to_neuron-clusters"}, "image": {"alt": "Three t-SNE plots coloured by day. Expression forms separate groups, and the colours are largely mixed for scores and shuffled scores."}} tags=["hide-input"]
cl.pl.cluster_scores(clusters)
plt.show()

# %% [markdown]
# ## Signalling genes
#
# The paper's *{term}`signalling genes <signalling gene>`* are the 5% with the highest mean local score at the critical stage.
# We take the paper's day 20, and twelve genes, since 5% of the 57 scored would be only two.
#
# Even noise has top genes, so each gene also gets a *{term}`stability`*: how often it is picked again when a random half of the stage's cells is scored afresh.

# %%
peak = runs["published"]["score"].iloc[1:].idxmax()
fraction = max(0.05, 12 / adata.var["ccne_scored"].sum())
signalling = cl.tl.signalling_genes(
    adata, stage=peak, top_fraction=fraction, n_resamples=100, rng=seed
)
signalling[["score", "stability"]].head(12).round(2)

# %% [markdown]
# *Jun* and *Trp53* are picked in over nine draws in ten, but *Egr1* in only {n}`34% <Egr1>`, where chance would give about one in five (12 of 57).
# Stable need not mean special, though.
# *Jun*, *Junb*, *Fos*, *Egr1* and *Atf3* respond to almost any stress, including the handling of cells.
#
# The paper's Fig. 4B joins the signalling genes by their known interactions, and weights each edge by the cells' own networks.
# Here is the mean weight.

# %%
networks = {key: cl.tl.subnetwork(adata, key, genes=signalling) for key in runs}
edges = pd.concat(networks, names=["method"])
edges.pivot_table("weight", "stage", "method", observed=True).round(4)

# %% mystnb={"figure": {"caption": "The network around Fos and Jun, in equal groups. Darker edges have a larger weight. They are weakest at day 2, and much the same from day 5.", "name": "fibroblast_to_neuron-network"}, "image": {"alt": "Five drawings of a network around Fos and Jun. The edges are faintest at day 2, and day 20 resembles day 5 and day 22."}} tags=["hide-input"]
fig = plt.figure(figsize=(7, 8))
axes = [fig.add_subplot(3, 2, place + 1) for place in range(len(runs["ccne"]))]
cl.pl.subnetwork(networks["ccne"], ax=axes)
plt.show()

# %% [markdown]
# With the published procedure, the weight is largest at day 20, {n}`0.0078 <d20>`.
# In equal groups (`ccne`) it is largest at day 5.
#
# ## Dark genes
#
# A *{term}`dark gene`* is a signalling gene whose score rises while its mean expression stays the same, so that differential expression would miss it.
# The test has two traps to avoid.
#
# **The genes were picked for scoring high**, so they will score high.
# critlab therefore shuffles the cells between the stage and the one before, rescores them and picks the top 5% again, forty times.
# The winners of a shuffle rise by luck alone, and a gene counts only if it rises by more than they do.
#
# **"Not significant" is not "unchanged".**
# critlab measures the change in the mean in SDs, and asks that its whole 90% interval lie between −0.5 and 0.5.
# An interval from −0.2 to 0.3 passes; one from −0.2 to 0.8 leaves the gene *undecided*.
#
# Our copies are too small for this search.
# So we simulate a stage of 100 cells in which a {term}`module` of 60 genes fluctuates five times as widely about the same mean.
# Those genes are dark by construction.

# %%
known = cl.sim.time_course("fold", effect=5, sizes=[100] * 3, at=1, rng=seed)
cl.tl.ccne(known, "stage", network=known.uns["network"], rng=seed)
found = cl.tl.dark_genes(known, stage="t1", network=known.uns["network"], rng=seed)
pd.crosstab(found["verdict"], known.var["module"][found.index].rename("in the true module"))

# %% mystnb={"figure": {"caption": "In a simulated tipping point, the dark genes lie high, with their whole interval inside the grey margin.", "name": "fibroblast_to_neuron-dark"}, "image": {"alt": "Rise in score against change in expression, with a cluster of black points at the top."}}
cl.pl.dark_genes(found)
plt.show()

# %% [markdown]
# The test calls {n}`43` of the module's 60 genes dark (column `True`), and only {n}`1` gene outside it.
# This signal is strong, and a weaker one can be missed, so finding no dark genes does not show that there are none.
#
# The paper's Table 2 names four dark genes for the fibroblasts.
# Neither copy measures them; with the full deposit, the code below gives their verdicts.

# %%
named = adata.var_names.intersection(["Ccnd2", "Dctn2", "Fars2", "Ripk1"])
print(f"{len(named)} of the four are measured")
if len(named):
    verdicts = cl.tl.dark_genes(adata, stage=peak, rng=seed)["verdict"]
    print(verdicts.reindex(named).fillna("not a signalling gene").to_dict())

# %% [markdown]
# ```{quiz}
# A gene's score rises significantly. Its expression changes by 0.3 SD, with a 90% interval from −0.1 to 0.7. Is it dark?
#
# - [ ] Yes, because the interval includes zero.
#   It also includes a change of 0.7 SD. Failing to show a change does not show that there is none.
# - [ ] No, its expression changes.
#   That has not been shown either, since zero is inside the interval.
# - [x] These cells cannot tell.
#   The verdict is "undecided". More cells would narrow the interval.
# ```
#
# ## Takeaways
#
# - The soft mode recovers the study's finding, a fork between neuron and muscle. It and the published test both point to day 5.
# - Day 20 has the highest CCNE score, as in the paper. It holds a mixture of outcomes.
# - Give a gene list with its stability, and ask what else could put those genes on it.
# - A dark gene needs a test that allows for how it was picked, and a bound on its change in expression.
#
# ## Exercises
#
# ```{exercise} Remove the failures
# :label: fibroblast_to_neuron-code
#
# If a mixture of fates makes day 20 score high, removing the failed cells and fibroblasts should lower it.
# Try that with the published procedure, and explain what you see.
# ```
#
# ```{solution-start} fibroblast_to_neuron-code
# :class: dropdown
# ```

# %%
failed = adata.obs["cell_type"].str.contains("failed|Fibroblast")
trimmed = cl.tl.ccne(adata[~failed], "stage", method="published", copy=True)
trimmed.uns["ccne"]["stages"][["n_cells", "score"]].round(2)

# %% [markdown]
# The score goes up, to {n}`0.38 <d20>`.
# Day 20 is now purer, but also half the size, which raises the published score.
# With this procedure, any filter on cells changes two things at once.
#
# ```{solution-end}
# ```
#
# ```{exercise} Change the margin
# :label: fibroblast_to_neuron-vary
#
# Count the simulated dark genes with margins of 0.2 and 1 SD.
# Why does one of them give none, although the true change is almost zero?
# ```
#
# ```{self-check}
# The wide margin gives {n}`50` dark genes.
# ```
#
# ```{solution-start} fibroblast_to_neuron-vary
# :class: dropdown
# ```

# %%
for margin in [0.2, 1.0]:
    table = cl.tl.dark_genes(
        known, stage="t1", margin=margin, network=known.uns["network"], rng=seed
    )
    print(
        f"margin {margin}: {table['dark'].sum()} dark, {(table['verdict'] == 'undecided').sum()} undecided"
    )

# %% [markdown]
# With 100 cells a stage, the 90% interval reaches $1.645\sqrt{2/100} = 0.23$ SD to either side, so it cannot fit within 0.2.
# Choose the margin from the biology before looking, and then collect enough cells to test it.
#
# ```{solution-end}
# ```
#
# ```{exercise} The other copy
# :label: fibroblast_to_neuron-judge
#
# Run both forms of CCNE on `course`, the copy with the neurons.
# Which findings would you report from the two copies together?
# ```
#
# ```{solution-start} fibroblast_to_neuron-judge
# :class: dropdown
# ```

# %%
both = {}
for name, method in {"published": "published", "ccne": "matched"}.items():
    cl.tl.ccne(course, "stage", method=method, rng=seed)
    both[name] = course.uns["ccne"]["stages"][["score", "verdict"]]
pd.concat(both, axis=1).round(2)

# %% [markdown]
# In both copies the published score peaks at day 20, the smallest stage, and its significant rise is at day 5.
# The default's peak moves to day 22, which here holds both fates.
# That peak depends on which cells and genes were kept, so do not report it.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "dataset": dataset,
    "published_peak": peak,
    "default_calls": int(runs["ccne"]["critical"].sum()),
    "median_stability": round(float(signalling["stability"].median()), 2),
}
