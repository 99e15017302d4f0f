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
# **Which genes make a stage score high, and would other cells name the same ones?**
#
# The outputs on this page come from two third-party copies of GSE67310 {cite:p}`treutlein2016`, `treutlein2016_tf` and `treutlein2016`, which hold 100 and 290 genes.
# That is too few for the paper's search for "dark genes", so we show it on the bundled myoblasts and on a simulation.
# Set `dataset = "gse67310"` for the full deposit, on which this page has not been run.
# The chapter covers Fig. 3B, 3G, 4B and 4D and half of Table 2 of the CCNE paper {cite:p}`ccne`.
#
# ```{admonition} In this chapter
# You will learn to
#
# - ask what the cells of a "critical" stage are;
# - list signalling genes with their stability, and draw the network among them;
# - test for dark genes, and tell "unchanged" from "not shown to change".
#
# Allow an hour.
# It builds on [Hepatoblasts](hepatoblasts.ipynb).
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
# ## A conversion that often goes astray
#
# Forcing the transcription factor Ascl1 on mouse embryonic fibroblasts (MEFs) can turn them straight into neurons.
# Treutlein and colleagues sequenced cells on the way, and gave each a type.
# The CCNE paper calls day 20 critical ($p = 2.77 \times 10^{-5}$), as a warning of the neurons of day 22.

# %%
adata = cl.datasets.load(dataset)
print(adata.uns["critlab"]["note"])
print(pd.crosstab(adata.obs["cell_type"], adata.obs["stage"], margins=True).to_string())

# %% [markdown]
# Read the column for day 20.
# None of its {n}`33` cells is on its way to a neuron by the study's own labels: they are muscle-like cells, fibroblasts and failed conversions.
# The early induced neurons (`d5_earlyiN`) are there by day 5, and this copy leaves out the finished ones.
# A mixture of fates that were settled earlier will be variable, with no tipping point ahead.
#
# ## The calls
#
# As for the hepatoblasts, we run both forms of CCNE and the {term}`soft mode`.

# %%
cl.tl.ccne(adata, "stage", method="published", key_added="published")
cl.tl.ccne(adata, "stage", rng=seed)
runs = {key: adata.uns[key]["stages"] for key in ["published", "ccne"]}
calls = pd.concat({key: run[["score", "padj", "verdict"]] for key, run in runs.items()}, axis=1)
print(calls.round(3).to_string())
print("genes in the module:", adata.varm["ccne_module"].iloc[:, 1:].sum().round().to_dict())
cl.tl.soft_mode(adata, "stage", rng=seed)
print(adata.uns["soft_mode"]["summary"])

# %% mystnb={"figure": {"caption": "Day 20 is the highest stage under both methods, but the large step is the one to day 5.", "name": "fibroblast_to_neuron-curves"}, "image": {"alt": "Two similar stage curves that rise between day 2 and day 5 and peak at day 20."}}
fig, axes = plt.subplots(1, 2, figsize=(9.5, 3.5))
for ax, key, title in zip(axes, ["published", "ccne"], ["Published", "Default"], strict=True):
    cl.pl.stages(adata, key, cells=False, ax=ax).set_title(title)
plt.show()

# %% [markdown]
# Day 20 has the top score, as in the paper, and here the peak is not merely one of size: it is still highest in equal groups, at {n}`0.354 <d20>`.
# But the published test calls the step up to day 5, and not day 20.
# The default calls nothing, which says little here: it tests a {term}`module` of genes whose mean has stayed put, and this copy has only {n}`2 <genes in the module>` such genes at day 20 and none at day 22.
# The soft mode finds cells {term}`in transit`, as at day 2, when the table above shows MEFs, intermediate and induced cells side by side.
# It too calls nothing, and warns that it could have missed much.
#
# The second copy has other genes, keeps the neurons and drops the failed cells.

# %%
other = cl.datasets.treutlein2016()
cl.tl.ccne(other, "stage", method="published", key_added="published")
cl.tl.ccne(other, "stage", rng=seed)
both = {
    key: other.uns[key]["stages"][["n_cells", "score", "verdict"]] for key in ["published", "ccne"]
}
print(pd.concat(both, axis=1).round(2).to_string())

# %% [markdown]
# The published peak is again at day 20, now a stage of {n}`17` cells.
# In equal groups the highest stage is day 22, which holds both neurons and muscle-like cells.
# So the default's peak depends on which genes and cells a copy kept, and neither copy can settle what the full data would show.
#
# With the neurons present, the soft mode has two fates to look back from.
# It marks its verdict on this copy as borderline, so we try five seeds.

# %%
trials = [
    cl.tl.soft_mode(other, "stage", n_plantings=0, rng=seed + turn, copy=True) for turn in range(5)
]
for turn, trial in enumerate(trials):
    for fork in trial.uns["soft_mode"]["events"].query("kind == 'fork'").itertuples():
        print(
            f"seed {seed + turn}: two groups at {fork.parted}, traced to {fork.stage},",
            f"score {fork.score:.1f} ({fork.ci_low:.1f} to {fork.ci_high:.1f}), {fork.verdict}",
        )

# %% mystnb={"figure": {"caption": "In the second copy, muscle-like cells and neurons have parted by day 22. With this seed the fork is traced to day 5; day 20 holds only muscle-like cells.", "name": "fibroblast_to_neuron-fork"}, "image": {"alt": "Cells of five days along an axis from Snap25 to Acta1. Day 5 is wider than the days before, day 20 lies at the muscle end, and day 22 has two separate groups."}}
cl.pl.soft_mode(trials[0])
plt.show()

# %% [markdown]
# Every seed finds the {term}`fork` between muscle genes (*Acta1*, *Tnni1*) and neuronal ones (*Snap25*, *Stmn3*).
# Three trace it to day 5, which is then critical, at {n}`2.4 <seed 0>` times the expected width.
# The other two trace it to day 20, and call nothing.
# Day 5 is the more plausible, since this copy's day 20 has already taken the muscle side, but no cells were collected in the fifteen days between.
# So the fork is firm, and its warning at day 5 is tentative.
#
# ## Signalling genes
#
# The paper's *{term}`signalling genes <signalling gene>`* are the 5% with the highest mean {term}`local score` at the critical stage.
# With no critical stage critlab returns an empty table, so we name the paper's stage ourselves.
# Five per cent of this copy would be two genes, and we take twelve.
#
# Any ranking has a top, so each gene also gets a *{term}`stability`*.
# Half of the stage's cells are drawn at random and scored afresh, and stability is the share of such draws in which the gene is picked again.

# %%
peak = runs["published"]["score"].iloc[1:].idxmax()
fraction = max(0.05, 12 / adata.var["ccne_scored"].sum())
signalling = cl.tl.signalling_genes(
    adata, stage=peak, top_fraction=fraction, n_resamples=100, rng=seed
)
print(f"{adata.var['ccne_scored'].sum()} genes scored, {len(signalling)} kept")
print(signalling[["stage", "score", "stability"]].head(12).round(2).to_string())

# %% mystnb={"figure": {"caption": "Left: the top genes at day 20, darker when more stable. Right: the landscape of their scores, several of which are as high at other stages.", "name": "fibroblast_to_neuron-signalling"}, "image": {"alt": "A bar chart of twelve genes, led by Jun and Trp53, and a heat map of the same genes over five stages."}}
fig, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.6))
cl.pl.signalling_genes(signalling, ax=left)
cl.pl.landscape(cl.tl.gene_profiles(adata, signalling.head(20)), ax=right)
plt.show()

# %% [markdown]
# *Jun* and *Trp53* are picked in over nine draws in ten, but *Egr1* in only {n}`34% <Egr1>`.
# With twelve places for {n}`57` genes, chance alone gives about one in five.
# Much of the list (*Jun*, *Junb*, *Fos*, *Egr1*, *Atf3*) consists of immediate-early genes, which respond to almost any stress, including the handling of cells.
# The landscape shows that several score as high at other stages.
#
# ## The network among them
#
# The paper's Fig. 4B joins the signalling genes by their known interactions, keeps the largest connected part, and weights each edge by the cells' own networks.

# %%
network = cl.tl.subnetwork(adata, genes=signalling)
as_published = cl.tl.subnetwork(adata, "published", genes=signalling)
weights = {"published": as_published, "default": network}
weights = {name: t.groupby("stage", observed=True)["weight"].mean() for name, t in weights.items()}
print(pd.DataFrame(weights).round(4).to_string())

# %% mystnb={"figure": {"caption": "In equal groups, the network of day 20 resembles those of days 5 and 22. Darker edges have a larger mean weight.", "name": "fibroblast_to_neuron-network"}, "image": {"alt": "Five drawings of a network around Fos and Jun. The edges are faintest at day 2, and day 20 resembles day 5 and day 22."}}
cl.pl.subnetwork(network)
plt.show()

# %% [markdown]
# As published, the mean weight is largest at day 20, {n}`0.0078 <d20>`, and roughly follows the stage sizes in reverse.
# In equal groups day 20 lies between day 5 and day 22.
#
# ## Dark genes
#
# A *{term}`dark gene`* is a signalling gene whose score rises at the critical stage while its expression stays the same.
# Differential expression would miss it.
# The paper's Table 2 names four for this experiment.

# %%
named = ["Ccnd2", "Dctn2", "Fars2", "Ripk1"]
for data in [adata, other]:
    print(data.uns["critlab"]["dataset"], "measures:", list(data.var_names.intersection(named)))
if len(adata.var_names.intersection(named)):
    print(cl.tl.gene_profiles(adata, named).round(3).to_string())
    print(
        cl.tl.dark_genes(adata, stage=peak, rng=seed)
        .reindex(named)["verdict"]
        .fillna("not a signalling gene")
        .to_string()
    )

# %% [markdown]
# Neither copy measures any of them, so we cannot check them here; with the full deposit this cell does.
# We can still examine the definition, which hides two traps.
#
# **The genes were picked for scoring high.**
# Testing the same cells for a high score finds what was put in.
# Nor are the cells independent, since each local score is computed from the whole group.
# So critlab deals the cells of the two stages out again at random, rescores them and picks the top 5% again, forty times.
# A real gene must rise by more than the winners of those deals do.
#
# **"Not significant" is not "unchanged".**
# With few cells, nothing is significant.
# critlab measures the change in mean expression in units of the gene's standard deviation (SD) within a stage,
#
# $$
# d = \frac{\bar x_\text{now} - \bar x_\text{before}}{\mathrm{SD}},
# $$ (fibroblast_to_neuron-change)
#
# and asks for evidence that it is small.
# The whole 90% interval of equation {eq}`fibroblast_to_neuron-change` must lie within a margin,
#
# $$
# -0.5 < d_\text{low} \quad\text{and}\quad d_\text{high} < 0.5,
# $$ (fibroblast_to_neuron-margin)
#
# which is the same as passing two one-sided tests at 5%.
# A gene whose score rises, but which neither changes significantly nor meets equation {eq}`fibroblast_to_neuron-margin`, is *undecided*.
# All tests are corrected for the number of genes.
#
# Here are both methods on the myoblasts at 24 h, where their CCNE score rises.
# The paper names no tests, so `method="published"` is our reading: two uncorrected t tests.

# %%
muscle = cl.datasets.myoblasts()
cl.tl.ccne(muscle, "stage", rng=seed)
dark = {
    method: cl.tl.dark_genes(muscle, stage="24h", method=method, rng=seed)
    for method in ["published", "matched"]
}
verdicts = pd.DataFrame({method: table["verdict"].value_counts() for method, table in dark.items()})
print(verdicts.fillna(0).astype(int).to_string())

# %% [markdown]
# The published rule gives {n}`34` dark genes, and the default none.
# The default does find {n}`9` genes whose score rises, but their expression changes too.
#
# A test that finds nothing may just be blind.
# So we simulate a stage of 100 cells in which a {term}`module` of 60 genes fluctuates five times as widely about the same mean.
# Those genes are dark by construction.

# %%
known = cl.sim.time_course("fold", effect=5, sizes=[100] * 3, at=1, rng=seed)
cl.tl.ccne(known, "stage", network=known.uns["network"], rng=seed)
found = cl.tl.dark_genes(known, stage="t1", network=known.uns["network"], rng=seed)
print(pd.crosstab(found["verdict"], known.var["module"][found.index]).to_string())

# %% mystnb={"figure": {"caption": "Dark genes lie high, with their whole interval inside the grey margin. The myoblasts have none, and the simulation many.", "name": "fibroblast_to_neuron-dark"}, "image": {"alt": "Two scatter plots of rise in score against change in expression. Only the simulated one has a cluster of black points at the top."}}
fig, axes = plt.subplots(1, 2, figsize=(10.5, 3.5))
cl.pl.dark_genes(dark["matched"], ax=axes[0]).set_title("Myoblasts")
cl.pl.dark_genes(found, ax=axes[1]).set_title("Simulated tipping point")
plt.show()

# %% [markdown]
# The default finds {n}`43` of the module and {n}`1` other gene.
# So a gene's mean score can reveal a module of the kind that [the stage's score misses](trusting_the_peak.ipynb).
# But this signal is strong, and one gene's score responds little to a weaker one: finding no dark genes does not show that there are none.
#
# ## Clusters
#
# For Fig. 3G we return to the fibroblasts, and cluster them on their published local scores, as in [Hepatoblasts](hepatoblasts.ipynb).

# %%
clusters = cl.tl.cluster_scores(adata, "published", embedding="pca", rng=seed)
print((clusters.agreement.round(2) + 0).to_string())

# %% [markdown]
# The clusters of expression agree with the day, with an index of {n}`0.56`, and those of the scores do not.
# With so few scored genes, that is a weak test of the paper's figure.
#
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
# - Day 20 has the highest published score in both copies, as in the paper, but it is not significantly above day 5.
# - In the copy with neurons, the soft mode finds a fork between muscle and neuron. Whether day 5 is critical depends on the seed.
# - Look at what a stage contains. Day 20 is a mixture of cells that missed the neuronal fate.
# - Give a gene list with its stability, and check that its genes are special to the stage.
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
print(trimmed.uns["ccne"]["stages"][["n_cells", "score"]].round(2).to_string())

# %% [markdown]
# The score goes up, to {n}`0.38 <d20>`.
# Day 20 is now purer, but it is also half the size, and the published score rises as a stage shrinks.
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
# ```{exercise} "Expression was unchanged"
# :label: fibroblast_to_neuron-judge
#
# A draft says of the myoblasts' published dark genes that their expression was unchanged.
# For how many of them do the data allow a change of more than half an SD?
# How would you reword the sentence?
# ```
#
# ```{self-check}
# The count is {n}`13`.
# ```
#
# ```{solution-start} fibroblast_to_neuron-judge
# :class: dropdown
# ```

# %%
claimed = dark["published"].query("dark")
reach = claimed[["change_low", "change_high"]].abs().max(axis=1)
print(f"{(reach > 0.5).sum()} of {len(claimed)} could have changed by over half an SD")

# %% [markdown]
# For {n}`13` of them the data are compatible with a sizeable change.
# "No change in expression was detected" would be true, and the intervals should be given beside it.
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
