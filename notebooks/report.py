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
# | `report.ipynb` | The notebook as it ran |
# | `stages.csv` | CCNE's table, then the soft mode's (`soft_mode_...`), then median cell quality |
# | `cells.csv` | Every cell of the input: stage, scores, quality, and why it was `left_out`, if it was |
# | `genes.csv` | Every gene: complexity, both detectors' scores at each stage, and whether it is `signalling`, `dark`, `in_subnetwork` or `enriched_in` one of the 20 top terms |
# | `enrichment.csv` | Every gene set tested |
# | `results.h5ad` | The analysed cells with all results, for scanpy |
# | `figures/` | Each figure as PDF and SVG |
#
# Each parameter below is an option of [the command](../book/command_line.md).
# [Your own data](../book/own_data.md) lists the files that it reads.

# %% tags=["parameters", "report"]
files = []  # none: the bundled myoblasts
obs = None  # a table with a row for each cell
reading = {}  # more options for cl.read
stage = None  # the column of stages; by default the one called "stage"
order = None
cut = None
measured = False  # whether the time to cut is a clock's, not a pseudotime
batch = None
select = {}  # such as {"cell_type": ["myoblast"]}
max_mito = None  # per cent
early_stage = None
layer = None
scale = "auto"
species = None
network = None
seed = 0
out = None  # a folder for the tables and figures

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
    early_stage=early_stage,
    network=network,
    seed=seed,
)
found = report.analyse(report.load(files, **loading), **testing)
found.save(out)
adata = found.adata


def show(name):
    report.save_figure(plt.gcf(), out, name)
    plt.show()


# %% [markdown] tags=["report"]
# ## Findings

# %% tags=["report"]
report.words.findings(found)

# %% [markdown]
# The page starts with the answer, and says how far to trust it.
# Here neither detector calls a stage critical, but the {term}`soft mode`, the test taught in [Detectors compared](detectors_compared.ipynb), finds two populations at 24 h.
# They drew apart within the first day, so that is where a new experiment should sample.
# The silence itself is worth little: a module that was planted in these cells was often missed.
#
# Always read the paragraph headed "Data".
# It says how the values were understood and how many genes were matched, and any cell that was left out is listed below it.

# %% [markdown] tags=["report"]
# ## The cells
#
# Medians for each stage.
# A stage that stands out here can stand out in any score.
# Depth is the total count or, for TPM and the like, the total of the values; a dash means that the data do not show it.

# %% tags=["report"]
report.table(found.quality_by_stage())

# %% [markdown]
# The two middle stages have the fewest detected genes, {n}`6,522` and {n}`6,540`.
# The mitochondrial share, which rises in dying cells, is under a tenth throughout; `--max-mito` filters by it.

# %% [markdown] tags=["report"]
# ## Tipping points
#
# CCNE asks whether the local scores of some set of genes have risen above those of the earlier stages.
# The soft mode asks whether the cells have spread out along one shared direction, by more than their movement explains.
# For both, 1 means no rise, and `padj` is the p-value after correction for the number of stages.
#
# A significant rise is *critical* unless it has another explanation.
# It is *confounded* if it could be technical or a second population, *in transit* if the cells are only out of step, and *wider* if it is small or no peak.
# A stage is *split* if the population has already forked.

# %% tags=["report"] mystnb={"figure": {"caption": "The two detectors side by side. A star marks a critical stage; a rise with any other mark has another explanation.", "name": "report-stages"}, "image": {"alt": "CCNE's rise and the soft-mode score by stage, with 95% intervals."}}
if found.stage_key:
    fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8))
    cl.pl.stages(adata, "ccne", rise=True, ax=left).set_title("CCNE")
    cl.pl.stages(adata, "soft_mode", cells=False, ax=right).set_title("Soft mode")
    show("stages")

# %% tags=["report"] mystnb={"figure": {"caption": "The cells of every stage along the soft mode's leading axis, with the genes at its two ends.", "name": "report-axis"}, "image": {"alt": "Each stage's cells as a cloud of dots along one direction in gene space."}}
if found.stage_key:
    cl.pl.soft_mode(adata)
    show("axis")

# %% tags=["report"]
report.table(found.verdicts()) if found.stage_key else report.paragraphs("This needs stages.")

# %% [markdown]
# {term}`CCNE` finds no set of genes whose score has risen.
# The soft mode finds the cells {n}`1.9 <24h>` times as widely spread at 24 h as expected, but along that direction they form two groups, not one wide one.
# The lower one lies where some cells already lay at 0 h, so it may be another cell type that was there all along, and the verdict is {term}`confounded`.

# %% [markdown] tags=["report"]
# ## Genes

# %% tags=["report"]
report.words.genes(found)

# %% tags=["report"]
report.table(found.signalling.head(10).reset_index(drop=True))

# %% tags=["report"] mystnb={"figure": {"caption": "The largest connected network among the signalling genes, stage by stage. Darker lines are larger cell-specific weights.", "name": "report-subnetwork"}, "image": {"alt": "A network of signalling genes, with edges drawn by their mean cell-specific weight."}}
if len(found.subnetwork):
    cl.pl.subnetwork(found.subnetwork)
    show("subnetwork")

# %% tags=["report"] mystnb={"figure": {"caption": "The gene sets most over-represented among the signalling genes.", "name": "report-enrichment"}, "image": {"alt": "The top gene sets and their significance."}}
if len(found.enrichment):
    cl.pl.enrichment(found.enrichment)
    show("enrichment")

# %% [markdown]
# Muscle genes such as *MYL1* and *ACTN2* lead the list, and muscle contraction leads the gene sets.
# That fits a stage at which some cells have switched these genes on and others have not.
# It describes the two groups; it does not show what made them.
# [The case studies](hepatoblasts.ipynb) take these analyses further.

# %% [markdown] tags=["report"]
# ## Potential
#
# SCTC orders the cells from most to least developmental potential.
# The cells alone do not say which end is early, so gene lists from known hierarchies vote on that.
# If nothing decides, the first stage is taken to be early, and the findings say so.

# %% tags=["report"] mystnb={"figure": {"caption": "SCTC pseudotime by stage: 0 is the most potential and 1 the least.", "name": "report-pseudotime"}, "image": {"alt": "Box plots of pseudotime for each stage."}}
if found.is_ordered and found.stage_key:
    cl.pl.pseudotime(adata, found.stage_key, order=order)
    show("pseudotime")

# %% tags=["report"] mystnb={"figure": {"caption": "The evidence for the direction of pseudotime. Votes to the right support the direction reported.", "name": "report-direction"}, "image": {"alt": "Bars for the strongest votes for and against the ordering, and for its support."}}
if "sctc" in adata.uns:
    cl.pl.direction(adata)
    show("direction")

# %% tags=["report"]
report.words.complex_genes(found)

# %% [markdown]
# Genes of cell division lie at the early end and muscle genes at the late end, as they should.
# The best votes come from nerve cells, which also stop dividing as they mature, so the support is weak.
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
# - Read the cells' quality before any score: depth and detected genes can imitate a transition.
# - Trust a call most when both detectors make it, and least when only CCNE does.
# - A gene list and its enriched terms appear at any stage. They say something about a transition only if a stage was called.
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
# The soft mode should call t3, at about {n}`2.8` times the width expected.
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
# The soft mode finds t3, the fourth stage, and puts its widening at {n}`2.8`; the simulation used 3.
# CCNE misses it.
# SCTC finds no sign of age in these cells, and rightly so, since the simulation gave them none; the report therefore starts from the first stage.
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
# ```{exercise} One sentence for a paper
# :label: report-judge
#
# A colleague writes: "The cells spread out significantly at 24 h, revealing a tipping point driven by muscle genes."
# Look at the detected genes of each stage again, and rewrite the sentence so that the report supports it.
# ```
#
# ```{solution-start} report-judge
# :class: dropdown
# ```

# %%
detected = (myoblasts.to_df() > 0).sum(axis=1).groupby(myoblasts.obs["stage"], observed=True)
print(detected.quantile([0.25, 0.5, 0.75]).unstack().round().astype(int).to_string())

# %% [markdown]
# Three quarters of the cells at 24 h show fewer genes than three quarters of those at 0 h.
# One defensible sentence: "By 24 h the cells formed two populations, and fewer genes were detected in them; no stage was called critical."
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {"cells": adata.n_obs, "ordered": found.is_ordered}
if found.stage_key:
    summary |= {key: ", ".join(found.called(key)) for key in ["ccne", "soft_mode"]}
