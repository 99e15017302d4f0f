# ---
# jupyter:
#   critlab:
#     datasets: [testis_mouse]
#     deposits: []
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Potency scores compared
#
# **Which score should you trust on data whose order you do not know?**
#
# The outputs on this page come from stored results on [22 real hierarchies](../book/datasets.md), and from small live runs on the myoblasts and `testis_mouse`.
# Most are third-party copies with part of the cells or genes, and none is one of the {term}`SCTC` paper's four main datasets.
# `python tests/benchmarks/potency.py` recomputes the stored results.
#
# ```{admonition} In this chapter
# You will learn to
#
# - say what CytoTRACE, CCAT and SCTC each assume, and where each fails;
# - read a benchmark that was partly used to build the method;
# - test a score against dropout and imputation.
#
# Allow 40 minutes. It builds on [Neuron differentiation](neuron_differentiation.ipynb).
# ```

# %% tags=["parameters"]
seed = 0

# %%
import warnings

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

import critlab as cl

cl.pl.use_style()
# Myoblasts stop dividing as they mature, so this warning is expected.
warnings.filterwarnings("ignore", "Cell-cycle genes carry")

# %% [markdown]
# ## Four ideas of potency
#
# The **gene count** $d_c$ is the number of genes detected in cell $c$.
# It costs nothing, so it is the baseline that any score has to beat.
#
# **CytoTRACE** {cite:p}`gulati2020` removes noise from that count.
# We use the form in CellRank, as the SCTC paper does.
# It takes the set $T$ of the 200 genes that correlate best with $d_c$, and averages them over the cell's neighbours $\mathcal{N}_c$:
#
# $$
# \mathrm{CytoTRACE}_c = \frac{1}{|\mathcal{N}_c|\,|T|} \sum_{c' \in \mathcal{N}_c} \sum_{g \in T} M_{c'g}.
# $$ (potency_compared-cytotrace)
#
# **CCAT** {cite:p}`teschendorff2021` holds that potent cells express the {term}`hubs <hub>` of the protein network.
# With $D_g$ the number of partners of gene $g$, it is a Pearson correlation over genes:
#
# $$
# \mathrm{CCAT}_c = \operatorname{corr}_g\left(M_{cg},\, D_g\right).
# $$ (potency_compared-ccat)
#
# **SCTC** {cite:p}`sctc` differs in kind.
# It takes its axes from the data, and needs an idea of potency only to choose among them.
# The paper takes the first axis, in the direction of higher diversity.
# critlab's default takes the mixture of axes that its {term}`references <reference>` agree with.

# %%
adata = cl.datasets.myoblasts()
for score in [cl.tl.gene_count, cl.tl.cytotrace, cl.tl.ccat, cl.tl.sctc]:
    score(adata)
keys = ["gene_count", "cytotrace", "ccat", "sctc"]
print(pd.Series({k: cl.tl.stage_correlation(adata, "stage", k) for k in keys}).round(2).to_string())

# %% [markdown]
# These are {term}`rank correlations <rank correlation>` of {term}`pseudotime` with the hour of sampling.
# On the myoblasts no score is good, and two run backwards.
# One dataset settles nothing, so we turn to many.
#
# ## Each study left out in turn
#
# The default learns from the very datasets that we want to judge it on.
# So each is scored as if it had never been seen.
# Its own reference is removed, and the rule's constants are chosen afresh, from 270 settings, on the other 21 studies.
# That is why the myoblasts differ from the run above, which used the constants that critlab ships.
# "First stage named" is the default with `early_stage`, and a score that gives no answer counts as 0.

# %% mystnb={"figure": {"caption": "Correlation with the known order. Orange is backwards, and 0.00 is no answer.", "name": "potency_compared-table"}, "image": {"alt": "Heat map of six scores on 22 datasets. The default SCTC is backwards on one, and each other unaided score on four or more."}}
table = pd.read_csv("../data/benchmarks/potency.csv", index_col="dataset").query("~panel")
names = {
    "sctc": "SCTC",
    "named": "First stage named",
    "published": "Published",
    "cytotrace": "CytoTRACE",
    "ccat": "CCAT",
    "gene_count": "Gene count",
}
scores = table[list(names)].rename(columns=names)
fig, ax = plt.subplots(figsize=(5.6, 7.2))
sns.heatmap(scores, vmin=-1, vmax=1, cmap="PuOr", annot=True, fmt="z.2f", cbar=False, ax=ax)
ax.set_xticklabels(scores.columns, rotation=30, ha="right")
ax.set(ylabel="")
plt.show()

# %%
totals = {"mean": scores.mean(), "backwards": (scores < -0.3).sum(), "none": (scores == 0).sum()}
print(pd.DataFrame(totals).round(2).to_string())
by_references = table["sctc"].where(table["decided_by"] == "references", 0)
print(f"SCTC by references alone: {by_references.mean():.2f}")

# %% [markdown]
# On studies that it has not seen, the default averages {n}`0.63 <SCTC>`, and {n}`0.77 <First stage named>` with the first stage named.
# No other score passes {n}`0.25 <CytoTRACE>`.
# Their failures follow their assumptions.
# CytoTRACE and the published rule fail where mature cells express many genes, as in the cortex (`camp2015`), and CCAT fails in all three sets of early embryos.
#
# The default has failures of its own.
# It is backwards on `dulken2017`, as is every unaided score: those neural stem cells rest while their progeny divide, and no other dataset here is like that.
# In `mca_stomach` it mostly tells endocrine cells from the rest, and misses the order.
#
# Leaving a study out does not remove every bias.
#
# - The *form* of the rule was chosen with all 22 datasets in view, from about 1,100 variants, and so were the limit for strong support and the 25 sets of markers.
#   Two looser forms were dropped because they gave `dulken2017` strong support.
# - The testis has too few genes for the references, and is ordered by the {term}`marks of young cells`, whose limit was chosen on it.
#   With it counted as no answer, the mean is {n}`0.59 <references alone>`.
# - Many of these orders are model-labelled from the studies' cell types, and three are only weakly known.
#
# So expect less on a tissue that resembles no reference.
#
# On panels of about 100 chosen genes, which are in no mean, the default mostly gives no answer:

# %%
panels = pd.read_csv("../data/benchmarks/potency.csv", index_col="dataset").query("panel")
print(panels[list(names)].rename(columns=names).T.round(2).to_string())

# %% [markdown]
# ### Who decided?

# %%
print(table[["strength", "leading_vote"]].to_string())

# %% [markdown]
# The best vote often comes from the right tissue, by way of another laboratory's markers: liver for the hepatoblasts, breast for the mammary gland, and human gut for the fly's.
# Where it comes from elsewhere, the two share a general course, such as leaving the cell cycle, and the support is mostly weak.
#
# ### What is strong support worth?
#
# Twenty-two answers are few, so we add harder pieces of the same datasets: half of the stages, 50 to 200 cells, or 2,000 genes.
# An answer is right if its correlation is above 0.3.

# %%
cases = pd.concat([table, pd.read_csv("../data/benchmarks/potency_pieces.csv")])
for key, strength in [("sctc", "strength"), ("named", "named_strength")]:
    outcomes = {"cases": 1, "right": cases[key] > 0.3, "backwards": cases[key] < -0.3}
    counted = cases.assign(**outcomes).groupby(strength)[list(outcomes)].sum()
    print(counted.rename_axis(names[key]).to_string())

# %% [markdown]
# Unaided, strong support is rare, and was right in all {n}`12 <strong>` cases.
# They come from a handful of studies, so that is encouraging and no proof.
# Weak support means *uncertain*: it was right in {n}`63 <weak>` of {n}`76 <weak>` cases, and every backwards answer is a piece of `dulken2017` or the whole of it.
#
# ### Cells with no order
#
# A score should also know when to say nothing.
# The constants had to give no answer for the five sets marked as guards; the other sets had no say in them, though most were in view when the rule's form was chosen.

# %%
no_series = pd.read_csv("../data/benchmarks/potency_no_series.csv", index_col="dataset")
print(no_series.round(2).to_string())

# %% [markdown]
# Shuffled genes, the tumour set, and mature blood get no ordering.
# But three sets **wrongly** get a weak one.
# Dividing cells in a cell line resemble progenitors, and so can one mature type beside another.
# A weak ordering is therefore no evidence that cells are developing.
#
# ### Other scores that learn
#
# Two other methods learn from known hierarchies too, and neither is in the table.
#
# - [FitDevo](https://github.com/jumphone/FitDevo) learns gene weights from 17 datasets, and adapts them to each new sample.
#   It is the nearest in spirit to our references, and its weights have no licence that would let us pass them on.
# - [CytoTRACE 2](https://github.com/digitalcytometry/cytotrace2) is a trained model that puts each cell on an *absolute* scale, from totipotent to differentiated.
#   SCTC only ranks the cells of one dataset, so try CytoTRACE 2 to compare datasets, if its non-commercial licence suits you.
#
# ## Dropout and imputation
#
# The paper's Fig. 8 imitates {term}`dropout` by setting a share of the values to zero at random, ten times at each rate.
# It also tries {term}`imputation`, filling zeros in with MAGIC {cite:p}`vandijk2018`, which averages each cell with its neighbours.
# `cl.tl.dropout_robustness` does both.

# %%
runs = pd.read_csv("../data/benchmarks/potency_dropout.csv")
plain = runs[~runs["imputed"] & runs["rate"].isin([0, 0.5, 0.9])]
print(plain.pivot_table("correlation", "dataset", ["score", "rate"]).round(2).to_string())
outcomes = runs.assign(backwards=runs["correlation"] < 0, undecided=~runs["answered"], runs=1)
print(outcomes.groupby("score")[["runs", "backwards", "undecided"]].sum().to_string())

# %% mystnb={"figure": {"caption": "SCTC's axis survives dropout and imputation; a marginal direction does not. Bands are one standard deviation.", "name": "potency_compared-dropout"}, "image": {"alt": "Four panels of correlation with stage against dropout rate, for both SCTC rules and CytoTRACE, with and without MAGIC."}}
fig, axes = plt.subplots(2, 2, figsize=(9, 6.4), sharex=True, sharey=True)
for (name, rows), ax in zip(runs.groupby("dataset"), axes.flat, strict=True):
    cl.pl.robustness(rows, ax=ax).set_title(name)
    ax.get_legend().remove()
    ax.label_outer()
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
plt.show()

# %% [markdown]
# The orange curves, from the published rule, confirm the paper's finding: the axis changes little until most values are gone, and little after MAGIC.
# In the cortex it is just as steadily backwards.
#
# The default (blue, hidden where it agrees with orange) is never backwards in these runs, which use its shipped constants, without each study's own reference.
# But it declines in {n}`75 <sctc>` of {n}`488 <sctc>` runs, which count as 0 and make the wide blue bands.
# Most are in the testis, where the marks' evidence was marginal to begin with.
# In the lung (`treutlein2014`) a second axis is nearly as strong as the first, and their mixture outlasts the first alone.
#
# CytoTRACE does not survive MAGIC, as the paper also found.
# Imputation fills in nearly every zero, so the gene count on which it rests becomes meaningless, or the same for all cells.
#
# ```{quiz}
# A new score beats CytoTRACE on the datasets on which its constants were chosen. What do you ask for?
#
# - [ ] More decimal places.
#   The doubt is bias, and not precision: the constants were picked to do well on these very data.
# - [x] Its results on studies that played no part in that choice.
#   Leaving each study out gives such results, though only for the choices that were made inside the loop.
# - [ ] A test of significance on the same datasets.
#   A test cannot undo the choice that was made on the same data.
# ```
#
# ## Takeaways
#
# - Each simple score rests on one idea of potency, and runs backwards where that idea fails.
# - SCTC's axes hold the order of most datasets; the hard part is to choose among them, and known hierarchies help.
# - Treat weak support as uncertain, above all where stem cells rest, and name early cells if you can.
# - Always show the gene count beside a potency score.
#
# ## Exercises
#
# ```{exercise} Without gene names
# :label: potency_compared-code
#
# The column `nameless` holds the default's result when the gene names are hidden.
# On how many of the 22 datasets is it right, undecided and wrong?
# ```
#
# ```{self-check}
# It is right on {n}`6 <right>`.
# ```
#
# ```{solution-start} potency_compared-code
# :class: dropdown
# ```

# %%
nameless = table["nameless"]
print(
    f"right {(nameless > 0).sum()}, undecided {(nameless == 0).sum()}, wrong {(nameless < 0).sum()}"
)

# %% [markdown]
# Diversity alone decides fewer than a third, and gets the resting stem cells wrong.
# For a species without orthologue tables, expect to name the early cells yourself.
#
# ```{solution-end}
# ```
#
# ```{exercise} Your own dropout experiment
# :label: potency_compared-vary
#
# Run `cl.tl.dropout_robustness` on `testis_mouse` for the gene count and CytoTRACE, at rates 0 and 0.8.
# Which of the two suffers more, and why?
# ```
#
# ```{self-check}
# At a rate of 0.8, CytoTRACE has a correlation of about {n}`0.6`.
# ```
#
# ```{solution-start} potency_compared-vary
# :class: dropdown
# ```

# %%
testis = cl.datasets.testis_mouse()
own = cl.tl.dropout_robustness(
    testis, "stage", rates=[0, 0.8], repeats=3, scores=["gene_count", "cytotrace"], rng=seed
)
print(own.pivot_table("correlation", "score", "rate").round(2).to_string())

# %% [markdown]
# CytoTRACE falls from {n}`0.87` to {n}`0.57`, while the gene count stays at its poor level.
# Random loss scales every cell's count by about the same factor, but it blurs the gene correlations and the neighbours that CytoTRACE needs.
# A score can be robust merely because it had little to lose.
#
# ```{solution-end}
# ```
#
# ```{exercise} Ignore the sign?
# :label: potency_compared-judge
#
# A reviewer suggests comparing the *absolute* correlations, "since anyone can flip an axis".
# Compute them.
# When is that fair?
# ```
#
# ```{solution-start} potency_compared-judge
# :class: dropdown
# ```

# %%
print(scores.drop(columns="First stage named").abs().mean().round(2).to_string())

# %% [markdown]
# Without signs the published SCTC and CytoTRACE both reach {n}`0.62`, so most of their failures are of direction alone.
# The comparison is fair for a user who knows some early cells, and can pass them as `root`.
# It is unfair as a test of *potency* scores, whose whole claim is to find the early cells without being told.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = scores.mean().round(2).to_dict()
