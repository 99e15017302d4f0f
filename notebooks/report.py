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
# # The report
#
# **What does `critlab report` do to a dataset, and how should its answer be read?**
#
# This page is the notebook behind the command, with explanations added.
# Its outputs come from the bundled myoblasts.
#
# ```{admonition} In this chapter
# You will learn to
#
# - get a report on your own file with one command;
# - read its findings in the order in which they can mislead you;
# - find each number again in the files that it writes.
#
# Allow 30 minutes. It builds on [A first analysis](first_analysis.ipynb).
# ```
#
# ```console
# critlab report counts.csv --obs cells.csv --stage day --out my-report
# ```
#
# The command prints the path of a page that shows no code and opens without a network.
#
# | File | Holds |
# |---|---|
# | `report.html` | Everything below, from "Findings" to "Provenance" |
# | `report.ipynb` | The notebook as it ran. `critlab run` reruns it on the same files, with the same settings |
# | `stages.csv` | CCNE's table, then the soft mode's (`soft_mode_...`), then median cell quality |
# | `cells.csv` | Every cell of the input: stage, scores, position along the axis, fate, quality, and why it was `left_out`, if it was |
# | `genes.csv` | Every gene: its symbol, SCTC's score, its place on the axis as in the table of genes below, and both detectors' scores at each stage. `signalling` marks the top 5% at a tipping point, and `enriched_in` names their gene sets. If CCNE calls a stage, `dark` marks the {term}`dark genes <dark gene>`, and `in_subnetwork` the signalling genes that are linked |
# | `enrichment.csv` | Every gene set tested, at each end of the axis |
# | `results.h5ad` | The analysed cells with all results, for scanpy. [An atlas's matrix](../book/scale.md) is left out |
# | `figures/` | Each figure as PDF and SVG |
#
# Each parameter below is an option of [the command](../book/command_line.md).
# [Your own data](../book/own_data.md) lists the files that it reads.

# %% tags=["parameters", "report"]
files = []  # none: the bundled myoblasts
obs = None  # a table with a row for each cell
reading = {}  # more options for cl.read
stage = None  # the column of stages; by default the one called "stage"
order = None  # the stages from first to last, if their labels do not show it
cut = None  # a number of stages to cut a continuous time into
measured = False  # whether the time to cut is a clock's, not a pseudotime
batch = None  # the column of replicate samples
condition = None  # the column of arms or treatments
control = None  # the arm to compare the others with
covariates = []  # columns to regress out
fates = None  # two of them, such as ["Alpha", "Beta"]
fate_key = None  # where they are stored
select = {}  # such as {"cell_type": ["myoblast"]}
max_mito = None  # per cent
early_stage = None  # a stage that is known to be early, for SCTC
layer = None  # to use in place of X
scale = "auto"  # or "linear" or "log"
species = None
network = None  # a file of linked genes, in place of STRING
seed = 0
out = None  # a folder for the tables and figures
overwrite = False  # whether earlier results in that folder may be replaced
copy_matrix = False  # into results.h5ad, even if it is large enough to stay on disk

# %% tags=["report"]
import matplotlib.pyplot as plt

import critlab as cl
from critlab import report

cl.pl.use_style()

loading = dict(
    obs=obs,
    reading=reading,
    select=select,
    max_mito=max_mito,
    layer=layer,
    scale=scale,
    species=species,
)
testing = dict(
    stage=stage,
    order=order,
    cut=cut,
    measured=measured,
    batch=batch,
    condition=condition,
    control=control,
    covariates=covariates,
    fates=fates,
    fate_key=fate_key,
    early_stage=early_stage,
    network=network,
    seed=seed,
)
report.check_out(out, overwrite)
found = report.analyse(report.load(files, **loading), **testing)
found.save(out, copy_matrix, overwrite)
adata = found.adata


def show(name):
    if plt.get_fignums():  # a figure with nothing to show is not drawn
        report.save_figure(plt.gcf(), out, name)
        plt.show()


# %% [markdown] tags=["report"]
# ## Findings

# %% tags=["report"]
report.words.findings(found)

# %% tags=["report"] mystnb={"figure": {"caption": "Each dot is a cell, placed along the axis of the main finding or, without one, of the stage that widened most. The genes at its two ends are named, and the line joins the stages' means. A stage's verdict may rest on another axis.", "name": "report-axis"}, "image": {"alt": "Each stage's cells as a cloud of dots along one direction in gene space."}}
if found.stage_key:
    cl.pl.soft_mode(adata)
    show("axis")

# %% tags=["report"] mystnb={"figure": {"caption": "The course as a tree of fates, with the number of cells in each. A star marks a critical stage."}, "image": {"alt": "Stages from left to right, joined by lines that branch at each fork."}}
if found.event is not None and found.event.kind == "fork":
    cl.pl.fate_tree(adata)
    show("tree")

# %% tags=["report"] mystnb={"figure": {"caption": "The genes at the two ends of SCTC's ranking, in the cells from most to least potential."}, "image": {"alt": "A heat map of genes along pseudotime."}}
if found.is_ordered and not found.stage_key:
    report.figures.trends(found)
    show("trends")

# %% tags=["report"]
report.words.details(found)

# %% [markdown]
# The page starts with the answer, and the cells that it rests on.
# Here the {term}`soft mode` finds two populations from 24 h, and declines to call that a fork: the cells were already spread along this axis at 0 h.
# The genes below will say who they are.
#
# Always read the paragraph headed "Data".
# It says how the values were understood, and any cell that was left out is listed below it.

# %% [markdown] tags=["report"]
# ## Samples
#
# A sample that stands out in quality can stand out in any score.
# The table has medians of each sample's cells; depth is their total count or, for TPM and the like, the total of the values.

# %% tags=["report"]
report.tables.samples(found)

# %% tags=["report"] mystnb={"figure": {"caption": "Each dot is a sample: how widely its cells spread along the axis, and where their mean lies. With conditions, the axis is the one that they share, and a star marks a difference in width.", "name": "report-samples"}, "image": {"alt": "The width and mean position of each sample, by stage."}}
if found.stage_key:
    cl.pl.samples(adata, "compare_conditions" if found.arm else "soft_mode")
    show("samples")

# %% [markdown]
# Each stage of the myoblasts is one sample; with `--batch`, each replicate gets a row and a dot.
# The two middle stages have the fewest detected genes, {n}`6,522` and {n}`6,540`.
# The mitochondrial share, which rises in dying cells, is under a tenth throughout; `--max-mito` filters by it.

# %% [markdown] tags=["report"]
# ## Genes

# %% tags=["report"]
report.words.genes(found)

# %% tags=["report"]
report.tables.genes(found)

# %% tags=["report"]
report.tables.terms(found)

# %% [markdown]
# One population has switched on muscle genes such as *ACTC1* and *MEF2C*.
# The other has mesenchymal genes such as *POSTN* instead.
# The authors of these data found such a group too, and took it for mesenchymal cells that contaminate the culture and did not come from myoblasts {cite:p}`trapnell2014`.
# Reading it as a second fate would have been a mistake; the last exercise takes it out.
#
# At a tipping point or a fork, this table is what you take to the bench.
# Where the report finds no event of any kind, it lists no genes.

# %% [markdown] tags=["report"]
# ## On your embedding

# %% tags=["report"] mystnb={"figure": {"caption": "The embedding that came with the data. Where the colour is a stage, grey cells have none; where it is a score, cells without one are not drawn."}, "image": {"alt": "The cells on the user's embedding, coloured by stage and by score."}}
report.figures.embedding(found)
show("embedding")

# %% [markdown]
# If your file holds a UMAP or t-SNE, the report colours it by stage and by position along the axis.
# The myoblasts have none, so their page leaves this section out, like any other with nothing to show.

# %% [markdown] tags=["report"]
# ## Conditions

# %% tags=["report"]
report.words.conditions(found)

# %% tags=["report"]
report.tables.conditions(found)

# %% [markdown]
# With `--condition`, this section says whether the event stayed, moved or went in each arm.
# Pooled arms could pass for a fork, so the other sections then follow one arm: the control, unless only another has an event.

# %% [markdown] tags=["report"]
# ## Every stage

# %% tags=["report"]
report.words.verdicts(found)

# %% tags=["report"]
report.tables.verdicts(found)

# %% tags=["report"] mystnb={"figure": {"caption": "The scores of the table, with their 95% intervals.", "name": "report-stages"}, "image": {"alt": "The soft-mode score and CCNE's rise by stage, with 95% intervals."}}
report.figures.stages(found)
show("stages")

# %% [markdown]
# {term}`CCNE` finds no set of genes whose score has risen.
# The soft mode finds the cells {n}`2.4 <24h>` times as widely spread at 24 h as expected.
# They form two groups and not one wide one, so the verdict is only "wider", and the explanation is a second population.
# The later stages still hold both groups, but are no wider than 24 h was, and so show no rise.

# %% [markdown] tags=["report"]
# ## The next experiment

# %% tags=["report"]
report.words.next_steps(found)

# %% [markdown] tags=["report"]
# ## Potential
#
# SCTC orders the cells from most to least developmental potential.

# %% tags=["report"]
report.words.potential(found)

# %% tags=["report"] mystnb={"figure": {"caption": "SCTC pseudotime by stage: 0 is the most potential and 1 the least.", "name": "report-pseudotime"}, "image": {"alt": "Box plots of pseudotime for each stage."}}
if found.is_ordered and found.stage_key:
    cl.pl.pseudotime(adata, found.stage_key, order=found.order)
    show("pseudotime")

# %% tags=["report"] mystnb={"figure": {"caption": "The evidence for the direction of pseudotime. Votes to the right support the direction reported.", "name": "report-direction"}, "image": {"alt": "Bars for the strongest votes for and against the ordering, and for its support."}}
if found.is_ordered and found.result("sctc")["decided_by"] != "early cells":
    cl.pl.direction(adata)
    show("direction")

# %% tags=["report"]
report.words.complex_genes(found)

# %% [markdown]
# The cells alone do not say which end is early, so gene lists from known hierarchies vote on that.
# Genes of cell division lie at the early end and muscle genes at the late end, as they should.
# The best votes come from nerve cells, which also stop dividing as they mature.
# No reference is a close match and some vote against, so the support is weak; [Neuron differentiation](neuron_differentiation.ipynb) explains the votes.
# Where you know better, as with resting stem cells, give `--early-stage`.
#
# ```{quiz}
# A report says that CCNE calls day 4 critical, and that the soft mode calls it a split. What do you look at first?
#
# - [ ] The signalling genes of day 4, as the drivers of the transition.
#   With two populations present, those genes are likely to be the markers that tell them apart.
# - [x] Whether day 4 holds two cell types, and what was sampled just before it.
#   Two types raise CCNE too, and any decision between them was taken earlier.
# - [ ] Nothing: the detectors disagree, so both are wrong.
#   They measure different things, and both results fit one explanation.
# ```

# %% [markdown] tags=["report"]
# ## Methods

# %% tags=["report"]
report.words.methods(found)

# %% [markdown] tags=["report"]
# ## Provenance
#
# The same input, parameters and versions give the same numbers.

# %% tags=["report"]
report.words.provenance(found, loading | testing)

# %% [markdown]
# ## Takeaways
#
# - Start with the picture of the cells: one wide cloud, two groups and a few stragglers mean different things.
# - Read the samples' quality before any score, since depth and detected genes can imitate a transition.
# - When the report finds two populations, their genes say whether one is an intruder. `--select` then leaves it out.
#
# ## Further reading
#
# - {cite:t}`luecken2019` walk through the steps that come before a report, from quality control to normalisation.
# - {cite:t}`heumos2023` say which tool to choose for each, going by independent benchmarks.
#
# ## Exercises
#
# ```{exercise} A report with a known answer
# :label: report-code
#
# Simulate a time course with `cl.sim.time_course("fold")`, whose fourth stage is critical.
# Save it as an `.h5ad` file and its network as a CSV file, and produce the findings.
# ```
#
# ```{self-check}
# The soft mode should call t3, at about {n}`3.2` times the width expected.
# ```
#
# ```{solution-start} report-code
# :class: dropdown
# ```

# %%
import tempfile
from pathlib import Path

course = cl.sim.time_course("fold", n_genes=500, rng=seed)
with tempfile.TemporaryDirectory() as folder:
    course.write_h5ad(Path(folder, "fold.h5ad"))
    course.uns["network"].to_csv(Path(folder, "network.csv"), index=False)
    cells = report.load(str(Path(folder, "fold.h5ad")))
    simulated = report.analyse(cells, network=str(Path(folder, "network.csv")))
report.words.findings(simulated)

# %% [markdown]
# The soft mode finds t3, the fourth stage, and puts its widening at {n}`3.2`; the simulation used 3.
# CCNE agrees.
#
# ```{solution-end}
# ```
#
# ```{exercise} Another seed
# :label: report-vary
#
# CCNE's groups are random.
# Run it on the myoblasts with two other seeds.
# How far do the rises move, compared with their intervals?
# ```
#
# ```{solution-start} report-vary
# :class: dropdown
# ```

# %%
myoblasts = cl.datasets.myoblasts()
for other in [1, 2]:
    cl.tl.ccne(myoblasts, "stage", rng=other)
    print(
        myoblasts.uns["ccne"]["stages"][["score", "rise", "rise_low", "rise_high", "verdict"]]
        .round(2)
        .to_string()
    )

# %% [markdown]
# The rises move by a few hundredths, well within their intervals, and no verdict changes.
# If a verdict of yours does depend on the seed, report it as borderline; the soft mode checks that for you.
#
# ```{solution-end}
# ```
#
# ```{exercise} Without the intruders
# :label: report-judge
#
# A colleague writes: "The cells spread out significantly at 24 h, revealing a fork between two fates."
# The myoblasts' authors put the mesenchymal cells in state 3 of `obs["monocle_state"]`.
# Leave them out with `select`, and rewrite the sentence so that both reports support it.
# ```
#
# ```{solution-start} report-judge
# :class: dropdown
# ```

# %%
muscle = report.analyse(report.load(select={"monocle_state": ["1", "2"]}))
print(len(adata) - len(muscle.adata), "cells were left out")
report.words.findings(muscle)

# %% [markdown]
# Even without those {n}`43` cells, 24 h holds two groups, so the authors' label does not account for all of the spread.
# One defensible sentence: "At 24 h the culture held two populations, one of them partly mesenchymal; neither a fork nor a critical stage was found, though these data could have missed one."
#
# ```{solution-end}
# ```

# %% tags=["remove-cell", "report"]
summary = {"cells": adata.n_obs, "ordered": found.is_ordered}
if found.stage_key:
    summary |= {key: ", ".join(found.called(key)) for key in ["ccne", "soft_mode"]}
