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
# The last section uses the bundled myoblasts.
# Set `dataset = "gse81252"` for the full deposit, on which this page has not been run.
# The chapter covers Fig. 3E, 3J and 5 of the CCNE paper {cite:p}`ccne`, and needs the [`liana` extra](../book/setup.md#extras).
#
# ```{admonition} In this chapter
# You will learn to
#
# - draw a trajectory, and find the step at which cells are on the move;
# - go from genes to their neighbours and to pathways, with the right background;
# - look for signals between cells that share a dish.
#
# Allow 50 minutes.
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
# Camp and colleagues led human stem cells (iPSC) through definitive endoderm (DE), hepatic endoderm (HE) and immature hepatocytes (IH) to mature hepatocytes (MH).
# We start, like the paper's Fig. 5A, with a trajectory.
# Ours is a diffusion {term}`pseudotime`: a cell is late if it is hard to reach from a starting cell by random hops between similar cells.
# The stages are far apart, so we let each hop reach any of a cell's 150 nearest neighbours.

# %%
adata = cl.datasets.load(dataset)
path = cl.tl.trajectory(adata, "stage", n_neighbours=min(150, adata.n_obs // 2))
adata.obs["pseudotime"] = path["pseudotime"]
path.groupby("stage", observed=True)["pseudotime"].agg(["size", "median"]).round(2)

# %% mystnb={"figure": {"caption": "The stages lie in order along one curve, with the stem cells apart at its start.", "name": "ipsc_to_hepatocyte-trajectory"}, "image": {"alt": "A V-shaped diffusion map coloured by stage and by pseudotime, running from iPSC to mature hepatocytes."}}
cl.pl.trajectory(path, ax=plt.subplots(1, 2, figsize=(8, 3.2))[1])
plt.show()

# %% [markdown]
# The stage labels served only to pick a starting cell among the iPSC, and the other four stages fall in the right order.
# The {term}`soft mode` shows how the cells of each stage differ.
# `batch_key=""` pools the two experiments that some stages have, so that we see their whole spread.

# %% mystnb={"figure": {"caption": "Hepatic endoderm is caught on the move. Some of its cells are still like endoderm (*CER1*), and others already make the liver's proteins (*FGG*, *FGA*, *TTR*).", "name": "ipsc_to_hepatocyte-mode"}, "image": {"alt": "Cells of five stages along one axis. iPSC and DE are low and tight, HE stretches from low to high, and IH and MH are high."}}
cl.tl.soft_mode(adata, "stage", batch_key="", rng=seed)
cl.pl.soft_mode(adata, "HE")
plt.show()

# %%
adata.uns["soft_mode"]["stages"][["score", "verdict", "explanation"]].round(1)

# %% [markdown]
# HE stretches from one state to the next, and is {n}`3.2 <HE>` times as wide as expected.
# {term}`Movement <movement>` can explain that width, so it is not critical.
# So the liver's programme switches on just after DE, which is the step that the CCNE paper singles out.
#
# ## What CCNE calls
#
# The paper goes further, and calls DE itself critical ($p = 0.0027$).

# %%
cl.tl.ccne(adata, "stage", method="published", key_added="published")
cl.tl.ccne(adata, "stage", rng=seed)
runs = {key: adata.uns[key]["stages"] for key in ["published", "ccne"]}
pd.concat({key: run[["score", "verdict"]] for key, run in runs.items()}, axis=1).round(2)

# %% mystnb={"figure": {"caption": "The published curve dips at HE, the largest stage. In equal groups the dip is gone.", "name": "ipsc_to_hepatocyte-curves"}, "image": {"alt": "Two stage curves. The published one dips at HE and is starred at IH. The default is flat and then slightly higher."}} tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(7.6, 3.6))
cl.pl.stages(adata, "published", cells=False, ax=left).set_title("Published")
cl.pl.stages(adata, "ccne", cells=False, ax=right).set_title("Default")
plt.show()

# %% [markdown]
# On this copy the published score rises at DE, but not significantly, and its one call, IH, is only the recovery from the dip at HE.
# That is weak evidence against the paper: we have 801 of the deposit's 19,020 genes, all chosen because their means change, and among such genes default CCNE and the soft mode easily miss a tipping point.
# The paper's clustering on {term}`local scores <local score>` (Fig. 3J) does reproduce.

# %%
clusters = cl.tl.cluster_scores(adata, "published", rng=seed)
clusters.agreement.round(2) + 0

# %% mystnb={"figure": {"caption": "Local scores separate the stages nearly as well as expression does, and shuffled scores do not.", "name": "ipsc_to_hepatocyte-clusters"}, "image": {"alt": "Three t-SNE plots coloured by stage. The stages form separate groups for expression and for scores, and are mixed for shuffled scores."}} tags=["hide-input"]
cl.pl.cluster_scores(clusters)
plt.show()

# %% [markdown]
# ## From genes to their neighbours
#
# The paper's Fig. 5B to 5E start from the {term}`dark genes <dark gene>` of DE, and add the genes that are linked to them in the network, their *neighbours*, if those change between iPSC and HE.
# A copy of changing genes is a poor place to find dark ones, so we start from all the {term}`signalling genes <signalling gene>`.

# %%
stage = adata.obs["stage"].cat.categories[1]  # DE, the paper's call
genes = cl.tl.dark_genes(adata, stage=stage, rng=seed)
loose = cl.tl.dark_genes(adata, "published", stage=stage, method="published")
neighbours = cl.tl.de_neighbours(adata, genes, stage=stage)
moved = neighbours[neighbours["de"]]
print(f"{len(genes)} signalling genes")
print(f"dark: {genes['dark'].sum()}, or by the published rule {loose['dark'].sum()}")
print(f"{len(neighbours)} neighbours, {len(moved)} change, {(moved['change'] > 0).sum()} upwards")

# %% mystnb={"figure": {"caption": "Nearly all of these genes are switched off as the cells leave pluripotency. Top: signalling genes and changed neighbours along pseudotime. Bottom: the neighbours that change most from iPSC to HE.", "name": "ipsc_to_hepatocyte-trends"}, "image": {"alt": "A heat map that runs from red to blue for most genes, and a dot plot led by falls in POU5F1 and NANOG."}} tags=["hide-input"]
fig, (top, bottom) = plt.subplots(2, figsize=(6, 7.5))
cl.pl.gene_trends(cl.tl.gene_trends(adata, [*genes.index, *moved.index], "pseudotime"), ax=top)
cl.pl.de_neighbours(neighbours, ax=bottom)
plt.show()

# %% [markdown]
# Of the {n}`127` neighbours, {n}`108` change, and only {n}`11` go up; the paper, starting from other genes, finds a rise.
# The largest falls are in the pluripotency factors *POU5F1* and *NANOG*, as they should be.

# %% mystnb={"figure": {"caption": "The network of signalling genes and changed neighbours, coloured by expression. Most genes go from high (red) to low (blue) as the cells mature.", "name": "ipsc_to_hepatocyte-network"}, "image": {"alt": "Five drawings of one network, mostly red at iPSC and mostly blue at MH."}} tags=["hide-input"]
network = cl.tl.subnetwork(adata, genes=[*genes.index, *moved.index])
fig = plt.figure(figsize=(7, 8))
axes = [fig.add_subplot(3, 2, place + 1) for place in range(len(runs["ccne"]))]
cl.pl.subnetwork(network, colour="expression", ax=axes)
plt.show()

# %% [markdown]
# ## From genes to pathways
#
# A list is *{term}`enriched <enrichment>`* for a pathway if it holds more of that pathway's genes than a random list would.
# Say that 400 genes could have made the list, and 20 of them, or 5%, are in the pathway.
# A random list of 40 would hold about two, so finding ten is a surprise, which the hypergeometric test turns into a p-value.
# Everything hangs on the 400, the *background*: it must be the genes that were scored, and not the genome.
#
# `cl.tl.enrichment` tests the gene sets, or *terms*, of five collections together: Gene Ontology (GO, `go_bp`), Reactome, WikiPathways, Hallmark and microRNA (miRNA) targets.
# The paper uses another, KEGG, which may not be redistributed: pass your own file as `sets="kegg.gmt"`.
# Here are the numbers of significant sets, for the signalling genes (in place of the dark genes of Fig. 5C) and for their neighbours (Fig. 5E).

# %%
own_terms = cl.tl.enrichment(adata, genes)
terms = cl.tl.enrichment(adata, moved)
both = pd.concat({"signalling": own_terms, "neighbours": terms}, names=["list"])
both["significant"] = both["padj"] < 0.05
both.pivot_table("significant", "collection", "list", "sum")

# %% mystnb={"figure": {"caption": "The signalling genes (top) build ribosomes, and their neighbours (bottom) divide the cell. A label of 7/12 means that the list holds 7 of the set's 12 scored genes.", "name": "ipsc_to_hepatocyte-enrichment"}, "image": {"alt": "Two bar charts. The upper terms are about ribosomal RNA, and the lower ones about the cell cycle."}} tags=["hide-input"]
fig, (top, bottom) = plt.subplots(2, figsize=(7, 6))
cl.pl.enrichment(own_terms, n=6, ax=top).set_title("Signalling genes")
cl.pl.enrichment(terms, n=6, ax=bottom).set_title("Changed neighbours")
plt.show()

# %% [markdown]
# The sets share their genes, so they tell one story: stem cells grow and divide fast, and slow down as they become liver.
# The paper finds the cell cycle too.
# Cells would do this with or without a tipping point, so pathways describe a stage and cannot confirm a call.
#
# The paper's Fig. 5F proposes that the dark gene *IL6ST* switches on *JAK1* after DE, and Fig. 5G adds a signal from *EFNA1* to *EPHA1*.
# Our copy has only two of the six genes that we ask for; here is their mean expression, in log₂ units, where 1 more is a doubling.

# %%
named = cl.tl.gene_profiles(adata, ["IL6ST", "JAK1", "STAT3", "PIM1", "EFNA1", "EPHA1"])
named.pivot_table("expression", "gene", "stage", observed=True).round(1)

# %% [markdown]
# Both rise as the cells become liver, which fits a role for them.
# But *IL6ST* is not dark here: it goes from {n}`1.1 <IL6ST>` to {n}`3.1 <IL6ST>` at DE, about fourfold.
#
# ## Signals between cells
#
# `cl.tl.ligand_receptor` uses the package liana to compute the CellChat score (`strength`), which is high when one group of cells expresses a ligand and another its receptor.
# That can only be a signal if the two groups meet.
#
# Our copy lacks *EPHA1*, so we turn to the **myoblasts** {cite:p}`trapnell2014` of [A first analysis](first_analysis.ipynb).
# They share their dish with contaminating mesenchymal cells (`monocle_state` 3), so we can ask what those might tell them at 24 and 48 h.

# %%
muscle = cl.datasets.myoblasts()
dish = muscle[muscle.obs["stage"].isin(["24h", "48h"])].copy()
kinds = {1: "myoblast", 2: "myoblast", 3: "mesenchymal"}
dish.obs["kind"] = dish.obs["monocle_state"].map(kinds)
pairs = cl.tl.ligand_receptor(dish, "kind", order=["myoblast", "mesenchymal"], rng=seed)
heard = pairs.query("source == 'mesenchymal' and target == 'myoblast' and padj < 0.05")
heard.set_index(["ligand", "receptor"])[["strength"]].head(6).round(2)

# %% mystnb={"figure": {"caption": "Possible signals in the myoblasts' dish, summed over the significant pairs. A chord has the sender's colour and points at the receiver.", "name": "ipsc_to_hepatocyte-chords"}, "image": {"alt": "A chord diagram of myoblasts and mesenchymal cells. The widest chords leave the mesenchymal cells."}}
cl.pl.ligand_receptor(pairs)
plt.show()

# %% [markdown]
# The strongest pairs are proteins of the matrix around cells, fibronectin (*FN1*) and collagen VI, with receptors that bind them.
# That is a lead to test: the contaminant may help to make the matrix that the myoblasts grow on.
#
# With the full deposit, the code below also tests *EFNA1* and *EPHA1* between stages.

# %%
if {"EFNA1", "EPHA1"} <= set(adata.var_names):
    between = cl.tl.ligand_receptor(adata, "stage", n_permutations=500, rng=seed)
    ephrin = between.query("ligand == 'EFNA1' and receptor == 'EPHA1'")
    print(ephrin[["source", "target", "strength", "padj"]].round(2))

# %% [markdown]
# Cells harvested on different days, such as DE and MH, never met, so read any pair between stages as expression alone.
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
# - The liver's genes switch on between DE and IH, and HE is caught on the move. This copy gives no warning at DE, and has little power to.
# - Signalling genes and their neighbours tell of growth and division slowing down.
# - Test enrichment against the genes that could have been picked.
# - Look for ligands and receptors between cells that can meet.
#
# ## Exercises
#
# ```{exercise} The wrong background
# :label: ipsc_to_hepatocyte-code
#
# Test the neighbours for the same GO terms with every annotated gene as the background, using `scipy.stats.hypergeom`.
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
# The genome gives {n}`291` terms where the scored genes give {n}`64` (a few more than in the table above, which corrects for all five collections at once).
# The genome's extra terms only reflect how the genes of this copy were chosen, and which of them are in the network.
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
times = {n: cl.tl.trajectory(adata, "stage", n_neighbours=n)["pseudotime"] for n in [15, 100]}
pd.DataFrame(times).groupby(adata.obs["stage"], observed=True).median().round(2)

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
