# ---
# jupyter:
#   critlab:
#     datasets: [camp2017]
#     deposits: [gse81252]
#     extras: [liana]
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # iPSC to hepatocyte
#
# **How far can we get from a stage to a pathway, and what does each step assume?**
#
# The outputs on this page come from `camp2017`, a third-party copy of GSE81252 {cite:p}`camp2017` with 801 genes that were chosen for changing over time.
# It lacks the receptor that the paper highlights, so ligands and receptors are shown on the bundled myoblasts.
# Set `dataset = "gse81252"` for the full deposit, on which this page has not been run.
# The chapter covers Fig. 3E, 3J and 5 of the CCNE paper {cite:p}`ccne`, and needs the [`liana` extra](../book/setup.md#extras).
#
# ```{admonition} In this chapter
# You will learn to
#
# - draw a trajectory, and genes along it;
# - go from signalling genes to their neighbours and to enriched pathways;
# - choose the right background for an enrichment test;
# - read a ligand–receptor chord plot.
#
# Allow an hour.
# It builds on [Fibroblast to neuron](fibroblast_to_neuron.ipynb).
# ```

# %% tags=["parameters"]
dataset = "camp2017"  # or "gse81252", the full deposit
seed = 0

# %%
import matplotlib.pyplot as plt
import pandas as pd

import critlab as cl

cl.pl.use_style()

# %% [markdown]
# ## Five steps in a dish
#
# Camp and colleagues led human induced pluripotent stem cells (iPSC) through definitive endoderm (DE), hepatic endoderm (HE) and immature hepatocytes (IH) to mature hepatocytes (MH).
# The CCNE paper calls DE critical ($p = 0.0027$), and then builds its fullest account of a mechanism.
# We follow that account step by step.
#
# It begins with a trajectory (Fig. 5A), drawn there by Monocle and here by diffusion {term}`pseudotime`, which is the distance from a starting cell by a random walk between similar cells.
# The stages are far apart, so the walk needs large neighbourhoods to cross the gaps.

# %%
adata = cl.datasets.load(dataset)
print(adata.uns["critlab"]["note"])
path = cl.tl.trajectory(adata, "stage", n_neighbours=min(150, adata.n_obs // 2))
adata.obs["pseudotime"] = path["pseudotime"]
print(
    path.groupby("stage", observed=True)["pseudotime"].agg(["size", "median"]).round(2).to_string()
)

# %% mystnb={"figure": {"caption": "The stages lie in order along one curve, with the stem cells apart at its start.", "name": "ipsc_to_hepatocyte-trajectory"}, "image": {"alt": "A V-shaped diffusion map coloured by stage and by pseudotime, running from iPSC to mature hepatocytes."}}
cl.pl.trajectory(path)
plt.show()

# %% [markdown]
# The labels only chose the starting cell, and the other four stages fall in the right order.
#
# ## The calls
#
# As for [the hepatoblasts](hepatoblasts.ipynb), we run both forms of CCNE and the {term}`soft mode`.

# %%
cl.tl.ccne(adata, "stage", method="published", key_added="published")
cl.tl.ccne(adata, "stage", rng=seed)
cl.tl.soft_mode(adata, "stage", rng=seed)
runs = {key: adata.uns[key]["stages"] for key in ["published", "ccne"]}
shown = {"published": ["score", "padj", "verdict"], "ccne": ["score", "rise", "padj", "verdict"]}
print(pd.concat({key: runs[key][shown[key]] for key in runs}, axis=1).round(3).to_string())
print("genes in the module:", adata.varm["ccne_module"].iloc[:, 1:].sum().round().to_dict())
print(adata.uns["soft_mode"]["stages"][["score", "verdict", "detectable"]].round(2).to_string())

# %% mystnb={"figure": {"caption": "On this copy no curve peaks at definitive endoderm. The default has no module to test at MH.", "name": "ipsc_to_hepatocyte-curves"}, "image": {"alt": "Three stage curves. The published one dips at HE and is starred at IH. The default's score is flat and then slightly higher, and every interval of its rise includes 1."}}
fig, axes = plt.subplots(1, 3, figsize=(11, 3.5))
cl.pl.stages(adata, "published", cells=False, ax=axes[0]).set_title("Published")
cl.pl.stages(adata, "ccne", cells=False, ax=axes[1]).set_title("Default: the score")
cl.pl.stages(adata, "ccne", rise=True, ax=axes[2]).set_title("Default: the rise that it tests")
plt.show()

# %% [markdown]
# We do not reproduce the paper's call.
# The published score does rise at DE, the smallest stage, but not significantly, and it peaks at MH.
# Its one call, IH, is the recovery from a dip at HE, the largest stage; in equal groups that dip is gone and no stage is critical.
# The soft mode calls none either: DE is {term}`confounded`, and the three later stages are {term}`in transit`.
# These are weak negatives, since every gene of this copy was chosen for moving.
# The default tests genes whose mean has stayed put, and has none left at MH; the soft mode often misses a planted sixfold widening at every stage (`detectable` is infinite).
# The difference from the paper may come from the genes: this copy has only one in twenty-four of them.
#
# The paper's clustering on {term}`local scores <local score>` (Fig. 3J) does reproduce.

# %%
clusters = cl.tl.cluster_scores(adata, "published", embedding="pca", rng=seed)
print((clusters.agreement.round(2) + 0).to_string())

# %% [markdown]
# The scores recover the stages with an index of {n}`0.73`, nearly as well as expression, at {n}`0.78`.
#
# ## From genes to their neighbours
#
# To follow the paper's Fig. 5B to 5E, we now take DE as given.
# The paper looks for {term}`dark genes <dark gene>` there, and then for their first neighbours in the network that are differentially expressed between the stages before and after.
# Genes chosen for changing over time make poor dark genes, so we start from all the {term}`signalling genes <signalling gene>`.

# %%
stage = adata.obs["stage"].cat.categories[1]  # DE, the paper's call
genes = cl.tl.dark_genes(adata, stage=stage, rng=seed)
loose = cl.tl.dark_genes(adata, "published", stage=stage, method="published")
neighbours = cl.tl.de_neighbours(adata, genes, stage=stage)
moved = neighbours[neighbours["de"]]
print(
    f"{len(genes)} signalling genes; dark: {genes['dark'].sum()}, as published: {loose['dark'].sum()}"
)
print(f"{len(neighbours)} neighbours, {len(moved)} change, {(moved['change'] > 0).sum()} upwards")

# %% mystnb={"figure": {"caption": "Nearly all of these genes are switched off as the cells leave pluripotency. Left: signalling genes and changed neighbours along pseudotime. Right: the neighbours that change most from iPSC to HE.", "name": "ipsc_to_hepatocyte-trends"}, "image": {"alt": "A heat map that runs from red to blue for most genes, and a dot plot led by falls in POU5F1 and NANOG."}}
fig, (left, right) = plt.subplots(1, 2, figsize=(10, 4))
cl.pl.gene_trends(cl.tl.gene_trends(adata, [*genes.index, *moved.index], "pseudotime"), ax=left)
cl.pl.de_neighbours(neighbours, ax=right)
plt.show()

# %% [markdown]
# Neither method finds a dark gene, so there are none to test for pathways, as the paper's Fig. 5C does.
# Of the {n}`127` neighbours, {n}`108` change, and only {n}`11` go up; the paper's Fig. 5D, which starts from other genes, shows a rise.
# The largest falls are in the pluripotency factors *POU5F1* and *NANOG*, which is reassuring, and no discovery.

# %% mystnb={"figure": {"caption": "The network of signalling genes and changed neighbours, coloured by expression. Its dense core fades as the cells mature.", "name": "ipsc_to_hepatocyte-network"}, "image": {"alt": "Five drawings of one network, mostly red at iPSC and mostly blue at MH."}}
network = cl.tl.subnetwork(adata, genes=[*genes.index, *moved.index])
cl.pl.subnetwork(network, colour="expression")
plt.show()

# %% [markdown]
# ## From neighbours to pathways
#
# Suppose that $N$ genes could have made our list, that $n$ did, and that a pathway holds $K$ of the $N$.
# If the list were a random draw, the chance of sharing $k$ or more genes with the pathway would be
#
# $$
# p = \sum_{i \ge k} \binom{K}{i}\binom{N-K}{n-i} \Big/ \binom{N}{n}.
# $$ (ipsc_to_hepatocyte-overlap)
#
# Everything in equation {eq}`ipsc_to_hepatocyte-overlap` hangs on the *background*, $N$.
# Only scored genes could have made the list, so they are the background, and not the genome.
# `cl.tl.enrichment` tests for {term}`enrichment` in Gene Ontology (GO), Reactome, WikiPathways, Hallmark and miRNA-target sets, and corrects over all of them together.
# The paper uses KEGG, which may not be redistributed: pass your own file as `sets="kegg.gmt"`.

# %%
terms = cl.tl.enrichment(adata, moved)
print(f"{adata.var['ccne_scored'].sum()} genes in the background, {len(terms)} sets tested")
print(
    f"{(terms['pvalue'] < 0.05).sum()} with p < 0.05, {(terms['padj'] < 0.05).sum()} after correction"
)

# %% mystnb={"figure": {"caption": "Many of the changed neighbours are cell-cycle genes. Each bar is labelled with the overlap and the size of the set.", "name": "ipsc_to_hepatocyte-enrichment"}, "image": {"alt": "Ten horizontal bars, all for terms about the cell cycle or chromosomes."}}
cl.pl.enrichment(terms)
plt.show()

# %% [markdown]
# The {n}`94` significant sets are not as many findings, since they share their genes: the top ten are all about dividing cells.
# The paper finds the cell cycle too.
# It tells us that the cells slow their division as they mature, which they would do with or without a tipping point.
#
# ## The IL6ST–JAK axis
#
# The paper's Fig. 5F proposes that the dark gene *IL6ST* switches on JAK signalling after DE: *JAK1* goes up, while *STAT3* and *PIM1* are held down.
# Its Fig. 5G adds a signal from the ligand *EFNA1* to the receptor *EPHA1*, between DE and MH.
# Here is their mean expression in log₂ units, with NaN for genes that were not measured.

# %%
named = cl.tl.gene_profiles(adata, ["IL6ST", "JAK1", "STAT3", "PIM1", "EFNA1", "EPHA1"])
print(named.pivot(index="gene", columns="stage", values="expression").round(1).to_string())
print("scored:", named.dropna()["gene"].unique().tolist())
print("dark:", [gene for gene in named["gene"].unique() if gene in genes.query("dark").index])

# %% [markdown]
# Only two of the six are in this copy, and neither has a neighbour here to be scored with.
# Still, we can check one half of the claim that *IL6ST* is dark, and in this copy it fails: its mean rises from {n}`1.1 <IL6ST>` to {n}`3.1 <IL6ST>` between iPSC and DE, about fourfold.
# A gene that changes so much is an ordinary marker of differentiation, and may well matter as one.
# *EFNA1* is low at DE and highest at MH, so MH would have to be the sender.
#
# ## Ligands and receptors
#
# `cl.tl.ligand_receptor` uses liana's version of the CellChat score.
# With $L$ the ligand's average in one stage and $R$ the receptor's in another, both scaled to at most 1, the strength is
#
# $$
# S = \frac{LR}{0.5 + LR},
# $$ (ipsc_to_hepatocyte-strength)
#
# and shuffling the stage labels gives equation {eq}`ipsc_to_hepatocyte-strength` its p-value.
# Without *EPHA1* we cannot test the paper's pair, so the next two outputs are of **myoblasts**.

# %%
talkers = adata if {"EFNA1", "EPHA1"} <= set(adata.var_names) else cl.datasets.myoblasts()
pairs = cl.tl.ligand_receptor(talkers, "stage", n_permutations=500, rng=seed)
significant = pairs[(pairs["padj"] < 0.05) & (pairs["strength"] > 0)]
print(f"{talkers.uns['critlab']['dataset']}: {len(significant)} of {len(pairs)} rows significant")
print(significant.iloc[:5, :5].round(2).to_string(index=False))
ephrin = significant.query("ligand == 'EFNA1' and receptor == 'EPHA1'")
print(
    "EFNA1 to EPHA1:",
    (ephrin["source"].astype(str) + " > " + ephrin["target"].astype(str)).tolist(),
)

# %% mystnb={"figure": {"caption": "Myoblasts, not liver cells: significant pairs summed between stages. A chord has the sender's colour and points at the receiver.", "name": "ipsc_to_hepatocyte-chords"}, "image": {"alt": "A chord diagram of four time points, with the widest arrows leaving 48 h and 72 h."}}
cl.pl.ligand_receptor(pairs)
plt.show()

# %% [markdown]
# The strongest signal runs from the cells at 72 h to the cells at 0 h, three days into the past.
# The score only says that one group expresses a ligand and another its receptor.
# Cells harvested on different days never met, and the same holds for DE and MH, unless both kinds share a dish at some time.
#
# ```{quiz}
# You test a list of signalling genes against the whole genome, and "cytoplasmic translation" comes top. What is the first thing to suspect?
#
# - [ ] Ribosomes drive the transition.
#   They might, but a duller cause has to be ruled out first.
# - [x] Ribosomal genes were more likely to be scored at all.
#   They are well expressed and richly connected. Any list of scored genes is enriched for them against the genome.
# - [ ] The correction for multiple testing was too weak.
#   No correction repairs p-values that were computed against the wrong background.
# ```
#
# ## Takeaways
#
# - On this copy no detector calls DE, though they have little power here, and there are no dark genes.
# - *IL6ST* rises strongly at DE, so it is not dark here. The rest of the JAK axis, and *EPHA1*, were not measured.
# - Test enrichment against the genes that could have been picked.
# - Neighbours, pathways and chords can be produced for any stage. They describe a call and do not confirm it.
#
# ## Exercises
#
# ```{exercise} The wrong background
# :label: ipsc_to_hepatocyte-code
#
# Recompute equation {eq}`ipsc_to_hepatocyte-overlap` for the same GO terms with every annotated gene as the background, using `scipy.stats.hypergeom`.
# How many terms are significant each way?
# ```
#
# ```{self-check}
# The whole genome gives {n}`291` terms.
# ```
#
# ```{solution-start} ipsc_to_hepatocyte-code
# :class: dropdown
# ```

# %%
from scipy import stats

whole = cl.datasets.gene_sets("go_bp")
everything = set().union(*whole.values())
tested = terms[terms["collection"] == "go_bp"]
sizes = tested["term"].map(lambda term: len(whole[term]))
against_genome = stats.hypergeom.sf(tested["overlap"] - 1, len(everything), sizes, len(moved))
for name, pvalues in {"scored genes": tested["pvalue"], "whole genome": against_genome}.items():
    print(f"{name}: {(stats.false_discovery_control(pvalues) < 0.05).sum()} of {len(tested)} terms")

# %% [markdown]
# The genome gives {n}`291` terms where the scored genes give {n}`64`.
# The extra ones describe how the genes of this copy were chosen, and which of them are in the network.
#
# ```{solution-end}
# ```
#
# ```{exercise} Smaller neighbourhoods
# :label: ipsc_to_hepatocyte-vary
#
# Repeat the trajectory with 15 and with 100 neighbours.
# What stays the same, and what does not?
# ```
#
# ```{solution-start} ipsc_to_hepatocyte-vary
# :class: dropdown
# ```

# %%
for n_neighbours in [15, 100]:
    times = cl.tl.trajectory(adata, "stage", n_neighbours=n_neighbours)["pseudotime"]
    medians = times.groupby(adata.obs["stage"], observed=True).median()
    print(f"{n_neighbours} neighbours:", medians.round(2).to_dict())

# %% [markdown]
# The order stays, but DE moves from {n}`0.95` to {n}`0.55`.
# With few neighbours the gap after iPSC is so hard to cross that it takes up nearly all of the pseudotime.
# Trust a pseudotime's order more than its distances.
#
# ```{solution-end}
# ```
#
# ```{exercise} Are these neighbours special?
# :label: ipsc_to_hepatocyte-judge
#
# Most neighbours of the signalling genes change across DE.
# Is that evidence that the signalling genes control them?
# Design a control, and run it.
# ```
#
# ```{solution-start} ipsc_to_hepatocyte-judge
# :class: dropdown
# ```

# %%
scored = adata.var_names[adata.var["ccne_scored"]].to_series()
for turn in range(3):
    chance = cl.tl.de_neighbours(
        adata, scored.sample(len(genes), random_state=seed + turn), stage=stage
    )
    print(f"random genes: {chance['de'].mean():.0%} of neighbours change")
print(f"signalling genes: {neighbours['de'].mean():.0%}")

# %% [markdown]
# The neighbours of random genes change almost as often, in up to {n}`84%` of cases against {n}`85%`.
# Nearly every gene of this copy changes, so the finding says nothing about the signalling genes.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "dataset": dataset,
    "published_peak": runs["published"]["score"].idxmax(),
    "default_calls": int(runs["ccne"]["critical"].sum()),
    "dark_genes": int(genes["dark"].sum()),
    "enriched_sets": int((terms["padj"] < 0.05).sum()),
}
