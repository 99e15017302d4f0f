# ---
# jupyter:
#   critlab:
#     datasets: [guo2010, bargaje2017]
#     deposits: []
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A decision in a real embryo
#
# **Can we see cells make up their minds?**
#
# The outputs on this page come from `guo2010`, cells of early mouse embryos {cite:p}`guo2010`, and from `bargaje2017`, human stem cells on their way to heart muscle {cite:p}`bargaje2017`.
# Both are [downloaded](../book/datasets.md) the first time that you ask for them.
#
# ```{admonition} In this chapter
# You will learn to
#
# - find where one population parts into two fates, and whether it widened first;
# - list the genes of that decision, and colour a map of the cells by it;
# - say what such a result shows, and what it does not.
#
# Allow 20 minutes, and 20 more for the exercises.
# It builds on [A first analysis](first_analysis.ipynb).
# ```

# %% tags=["parameters"]
seed = 0

# %%
import matplotlib.pyplot as plt
import scanpy as sc

import critlab as cl

cl.pl.use_style()

# %% [markdown]
# ## Narrow, wide, two fates
#
# The first decision in a mouse's life is between the outside and the inside of the embryo.
# Outer cells become the *trophectoderm*, which goes on to form placenta.
# Inner cells become the *inner cell mass*, from which the mouse itself grows.
#
# Guo and colleagues took embryos apart at each round of division, and measured 48 genes in every cell by qPCR.
# We leave out the one-cell stage, which has only nine cells.
#
# This time we use critlab's main detector, the *{term}`soft mode`*.
# It looks for an *axis*, a weighted sum of genes, along which the cells spread out; [a later chapter](soft_mode.ipynb) builds it.
# We tell it nothing about fates or marker genes.

# %%
embryo = cl.datasets.guo2010()
embryo = embryo[embryo.obs["stage"] != "1-cell"].copy()
cl.tl.soft_mode(embryo, "stage", rng=seed)

# %% mystnb={"figure": {"caption": "The first decision of the mouse embryo. Each dot is a cell, and the line joins the means. One narrow population widens at 16 cells, and has parted into two fates by 32. The names of the fates are our reading of the genes.", "name": "embryo_decision-fork"}, "image": {"alt": "Cells of six stages along one axis. From 2 to 8 cells they form a tight group, at 16 cells one wide group, and at 32 and 64 cells two separate groups: trophectoderm above and inner cell mass below."}} tags=["hide-input"]
ax = cl.pl.soft_mode(embryo, ax=plt.subplots(figsize=(5.6, 3.8), dpi=170)[1])
for x, y, words in [
    (1, 1.5, "narrow"),
    (3, 12, "wide"),
    (4.5, 26.5, "trophectoderm"),
    (4.5, -24, "inner cell mass"),
]:
    ax.text(x, y, words, ha="center", va="center", size=11, weight="bold")
ax.set(ylim=(-27, 30), ylabel="Position between the two fates")
plt.setp(ax.get_xticklabels(), rotation=0, ha="center")
plt.show()

# %% [markdown]
# Up to the 8-cell stage, the cells sit close together.
# At 16 cells they are still one group, but a much wider one.
# One division later there are two groups, with almost no cell between them.
# critlab calls this a *{term}`fork`*, and the wide stage before it *critical*.
#
# A stage's `score` is its width (like a standard deviation), divided by the width that the earlier stages lead us to expect.

# %%
stages = embryo.uns["soft_mode"]["stages"]
stages[["score", "ci_low", "ci_high", "verdict", "explanation"]].round(2)

# %% [markdown]
# The 16-cell stage is {n}`1.89 <16-cell>` times as wide as expected, with a 95% interval from {n}`1.36 <16-cell>` to {n}`2.64 <16-cell>`.
# The stages after it are *{term}`split`*, and have no score, since any mixture of two cell types is wide.
# The 8-cell stage is "wider" along an axis of its own, which the figure does not show.
# But the whole embryo is changing there, and *{term}`movement`* explains it: some cells are simply ahead of others.
#
# ## The whole course as a tree
#
# critlab searches each fate for a fork of its own, and gives every cell its fate in `obs["soft_mode_fate"]`.
# A fate is named after the gene that marks it best.

# %% mystnb={"figure": {"caption": "The embryo's first two decisions, with the number of cells in each group. A star marks a stage that widened before its fork.", "name": "embryo_decision-tree"}, "image": {"alt": "One line from 2 to 16 cells, which parts into Id2-high and Pdgfra-high at 32 cells. The second of these parts into Gata4-high and Fgf4-high at 64 cells."}}
cl.pl.fate_tree(embryo)
plt.show()

# %% [markdown]
# One division after the first fork, the inner cell mass parts again: into primitive endoderm (*Gata4*) and epiblast (*Fgf4*).
# You can read all this in words with `print(embryo.uns["soft_mode"]["summary"])`.
#
# ## The genes of the decision
#
# Each gene's weight in the axis is its *{term}`loading`*.
# Genes with a positive loading are high in the upper group, and those with a negative one in the lower.
# `event_genes` lists them, strongest first.

# %%
genes = cl.tl.event_genes(embryo)
genes["rank"] = range(1, len(genes) + 1)
genes[["rank", "loading", "stability"]].head(6).round(2)

# %% [markdown]
# Guo and colleagues named *Id2* and *Sox2* as the earliest markers of outer and inner cells.
# Here *Id2* comes first, and *Sox2* is sixth, at the opposite end.
# A {term}`stability` of 1 means that whichever random part of the cells critlab used to find the axis, the gene was among its main genes.
#
# The textbooks name *Cdx2*, *Gata3* and *Id2* for the trophectoderm, and *Sox2*, *Nanog* and *Pou5f1* (Oct4) for the inner cell mass.

# %%
textbook = ["Id2", "Gata3", "Cdx2", "Sox2", "Nanog", "Pou5f1"]
genes.loc[textbook, ["rank", "loading", "correlation"]].round(2)

# %% [markdown]
# The first three have positive loadings and the other three negative ones, so the upper group is the trophectoderm.
#
# The last column asks whether a gene already takes sides at 16 cells, before there are two groups.
# It is the correlation, in those cells, between the gene and how far the other genes lean towards that gene's fate.
# *Gata3* ({n}`0.59 <Gata3>`), *Cdx2* ({n}`0.58 <Cdx2>`) and *Id2* ({n}`0.53 <Id2>`) do.
# *Nanog* and *Pou5f1* do not yet, and they rank low.
# A gene can be essential to a fate without its RNA being the first to differ.
#
# ## The decision on a map
#
# Every cell's place along the axis is stored in `obs["soft_mode_position"]`, shifted so that 0 is the middle of the critical stage.
# scanpy can draw it on any map; ours shows the two directions in which the cells vary most, the first two {term}`principal components <principal component>`; for a UMAP, call `sc.pl.umap` in the same way.

# %% mystnb={"figure": {"caption": "The same cells on a map, coloured by stage (top) and by position along the axis (bottom). The two ends of the axis are the two arms of the map.", "name": "embryo_decision-map"}, "image": {"alt": "Two scatter plots of the first two principal components. Early cells lie together, and late cells form two arms, one red and one blue."}}
sc.pp.pca(embryo, n_comps=2)
fig, (top, bottom) = plt.subplots(2, figsize=(5.4, 6))
sc.pl.pca(embryo, color="stage", palette=cl.pl.stage_colours(6), size=60, ax=top, show=False)
sc.pl.pca(embryo, color="soft_mode_position", cmap="coolwarm", vcenter=0, size=60, ax=bottom)

# %% [markdown]
# The map shows that there are two fates.
# The soft mode adds when the cells began to differ, by how much, and in which genes.
#
# ## The same shape in a dish
#
# Bargaje and colleagues steered human induced pluripotent stem cells (iPSCs) towards heart muscle, and measured 96 genes.
# On the way, the cells choose between mesoderm, which can make heart, and endoderm, which cannot.

# %% mystnb={"figure": {"caption": "Human stem cells widen at 48 h, and by 72 h have parted into mesoderm (*HAND1*, above) and endoderm (*SOX17*, below).", "name": "embryo_decision-heart"}, "image": {"alt": "Cells of eight stages along one axis: narrow until 36 hours, very wide at 48 hours, less wide at 60 hours, and in two groups from 72 hours."}}
heart = cl.datasets.bargaje2017()
cl.tl.soft_mode(heart, "stage", rng=seed)
fig, ax = plt.subplots(figsize=(5.8, 4.2))
cl.pl.soft_mode(heart, ax=ax)
plt.show()

# %%
events = heart.uns["soft_mode"]["events"]
events[["kind", "stage", "score", "parted", "explanation"]].round(1)

# %% [markdown]
# Another species and another decision give the same sequence.
# The population is {n}`2.2 <fork>` times as wide as expected at 48 h, a day before it parts.
# A few cells at the bottom are already ahead of the rest, but they are too few to make a second fate.
#
# This course is less tidy, and the table of events lists what else happens.
# At 24 h a second group of cells appears along another axis, but it does not last, so it is no fork.
# At 36 h the score is high, but fast and slow cells on one path would be as spread out.
#
# ## What this does not show
#
# **It is no forecast.**
# The axis was found with the help of the later stages, where the two fates are plain.
# Here is the same analysis for someone who stopped collecting at 16 cells.
# (`n_plantings=0` skips a slow estimate of what could have been found.)

# %%
stopped = embryo[embryo.obs["stage"] <= "16-cell"].copy()
cl.tl.soft_mode(stopped, "stage", n_plantings=0, rng=seed)
stopped.uns["soft_mode"]["stages"][["score", "verdict", "explanation"]].round(2)

# %% [markdown]
# The call is gone.
# Between 8 and 16 cells the whole embryo changes a great deal, and without the later stages critlab cannot tell a widening from that movement.
# The summary therefore never clears the last stage.
# Keep sampling until after the cells have parted.
#
# **It does not give the cause.**
# Cells near a {term}`tipping point` spread out, as [Why systems tip](why_systems_tip.ipynb) explains.
# But a 16-cell embryo already has inner and outer cells, and their different surroundings could spread them too.
#
# **These are favourable cases.**
# Both studies picked their genes for a part in development, and critlab's rules were written with both datasets at hand, so neither is an independent test.
# [Detectors compared](detectors_compared.ipynb) tries other data, and lists the misses.
#
# ```{quiz}
# The 32-cell stage is far wider than the 16-cell stage. Why is it not the critical one?
#
# - [ ] It has more cells, which makes it look wider.
#   More cells narrow the interval. They do not make a population wider.
# - [x] Its cells already form two groups.
#   Any mixture of two cell types is wide. The critical stage is wide while it is still one population.
# - [ ] Its width could be chance.
#   With over a hundred cells in two separate groups, it could not.
# ```
#
# ## Takeaways
#
# - Before a fork, one population widens along the axis on which its fates will part.
# - `cl.tl.soft_mode` finds that axis without marker genes, `cl.tl.event_genes` lists its genes, and `obs["soft_mode_fate"]` gives each cell its side.
# - The result says when and where to look. Only an experiment can show which genes drive the decision.
#
# ## Further reading
#
# - {cite:t}`guo2010` describe these cells, and find that those of the morula (about 16 cells) still express the factors of several lineages together.
# - {cite:t}`skory2024` reviews the first decision, and the debate on whether cells lean towards a fate before the 16-cell stage.
#
# ## Exercises
#
# ```{exercise} Look at the second decision
# :label: embryo_decision-second
#
# The second fork is row 1 of the table of events.
# Draw the cells along its axis, with `event=1`, and list its genes.
# Which stage is critical for it?
# ```
#
# ```{self-check}
# Its score is {n}`2.4`.
# ```
#
# ```{solution-start} embryo_decision-second
# :class: dropdown
# ```

# %% mystnb={"figure": {"caption": "The second fork, one division after the first. The trophectoderm is not drawn.", "name": "embryo_decision-inner"}, "image": {"alt": "Cells along a second axis: one wide group at 32 cells, and two groups at 64 cells, with Gata4 above and Fgf4 below."}}
cl.pl.soft_mode(embryo, event=1)
plt.show()

# %%
fork = embryo.uns["soft_mode"]["events"].loc[[1]]
fork[["stage", "score", "parted", "genes_up", "genes_down"]].round(1).transpose()

# %% [markdown]
# The inner cells widen at 32 cells and have parted by 64, with *Gata4* and *Gata6* on one side, and *Fgf4* and *Nanog* on the other.
# The receptor *Fgfr2* lies opposite its ligand *Fgf4*, as Guo and colleagues also found.
#
# ```{solution-end}
# ```
#
# ```{exercise} Cells, or embryos?
# :label: embryo_decision-embryos
#
# The 16-cell stage would also look wide if its embryos differed in age, while the cells of each were alike.
# `obs["embryo"]` says where each cell came from.
# Compute the standard deviation of the position within each embryo, and compare 8 cells with 16.
# Then run the soft mode with `batch_key="embryo"`, which tests the widening across embryos.
# ```
#
# ```{self-check}
# At 16 cells, the median of the embryos' standard deviations is {n}`3.3`.
# ```
#
# ```{solution-start} embryo_decision-embryos
# :class: dropdown
# ```

# %%
within = embryo.obs.groupby(["stage", "embryo"], observed=True)["soft_mode_position"].std()
by_stage = within.groupby("stage", observed=True).agg(["size", "min", "median", "max"])
by_stage.loc[["8-cell", "16-cell"]].round(1)

# %% [markdown]
# The spread within an embryo grows from {n}`1.5` to {n}`3.3`.
# So cells of the same embryo differ, as they must if they are to take different fates.

# %%
by_embryo = cl.tl.soft_mode(embryo, "stage", batch_key="embryo", copy=True)
by_embryo.uns["soft_mode"]["stages"][["score", "ci_low", "verdict", "explanation"]].round(2)

# %% [markdown]
# Across embryos the fork stands, but the warning falls just short of significance.
# So it is firm for these cells, and would need more than five embryos to be firm for mice.
# critlab does not use this column unasked, because the youngest embryos have too few cells.
#
# ```{solution-end}
# ```
#
# ```{exercise} Miss the moment
# :label: embryo_decision-gap
#
# Suppose that nobody had collected 16-cell embryos.
# Predict the verdicts, then remove that stage and run the soft mode.
# ```
#
# ```{solution-start} embryo_decision-gap
# :class: dropdown
# ```

# %%
gap = embryo[embryo.obs["stage"] != "16-cell"].copy()
cl.tl.soft_mode(gap, "stage", n_plantings=0, rng=seed)
gap.uns["soft_mode"]["stages"][["score", "verdict"]].round(2)

# %% [markdown]
# The last two stages are still split, so the fork is found, but no stage is critical.
# The wide moment lasts for one division, and a course with wider gaps can step over it.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "embryo": ", ".join(stages.index[stages["critical"]]),
    "heart": ", ".join(events.query("verdict == 'critical'")["stage"]),
}
