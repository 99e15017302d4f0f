# ---
# jupyter:
#   critlab:
#     datasets: [pancreas2019]
#     deposits: []
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where is the decision on my lineage?
#
# **I have a pseudotime and two fates, but no time course. Where do the cells take sides?**
#
# The outputs on this page come from `pancreas2019`, 739 cells of the embryonic mouse pancreas {cite:p}`bastidas2019`.
# We ran Palantir {cite:p}`setty2019` and CellRank {cite:p}`lange2022` on them with `data/build_fates.py` and stored the results, so you need neither tool.
#
# ```{admonition} In this chapter
# You will learn to
#
# - hand critlab a trajectory from Palantir, CellRank or Slingshot;
# - find where two fates begin to differ, and in which genes;
# - check that the answer survives another tool and another cut.
#
# Allow 20 minutes, and 15 more for the exercises.
# It builds on [A decision in a real embryo](embryo_decision.ipynb).
# ```

# %% tags=["parameters"]
seed = 0

# %%
import warnings

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
from IPython.display import Markdown

import critlab as cl

cl.pl.use_style()
warnings.filterwarnings("ignore", ".*have no label")  # cells of other lineages get no stage

# %% [markdown]
# ## What a trajectory tool gives you
#
# The pancreas makes new hormone cells for days on end, so one sample holds every step of the way.
# Duct cells become endocrine progenitors and then pre-endocrine cells, and these become alpha cells, which make glucagon (*Gcg*), beta cells, which make insulin (*Ins2*), or the rarer delta and epsilon cells.
#
# A trajectory tool gives each cell a {term}`pseudotime`, and a *{term}`fate probability`* for each end of the path: its estimated chance of ending there.
# We copy both into our data, where the tools themselves would have put them.

# %%
adata = cl.datasets.pancreas2019()
stored = anndata.read_h5ad("../data/benchmarks/pancreas_fates.h5ad")
adata.obs = adata.obs.join(stored.obs)
adata.obsm.update(stored.obsm)

probabilities = adata.obsm["palantir_fate_probabilities"]
by_type = probabilities[["Alpha", "Beta"]].groupby(adata.obs["cell_type"], observed=True).mean()
by_type.loc[["Ductal", "Pre-endocrine", "Alpha", "Beta"]].astype(float).round(2)

# %% [markdown]
# On average, early cells lean neither way, and alpha and beta cells lean to their own fates.
# The probabilities are low because Palantir gives the rest to delta and epsilon.
# So critlab sets no fixed cut-off, and compares each cell's probabilities with those of the first cells of the path.
#
# ## Look back from the fork
#
# It takes two steps.
# `cut_stages` keeps the cells that are on the way to either fate, and cuts their pseudotime into equally full stages, C1 to C8.
# It leaves out cells that are later than the end of the shorter branch.
# `soft_mode` then finds the axis between the two fates.
# The fork has come where each fate holds a tenth of a stage, and the stages before that are tested for a widening.

# %%
cl.tl.cut_stages(
    adata,
    "palantir_pseudotime",
    n_stages=8,
    fates=["Alpha", "Beta"],
    fate_key="palantir_fate_probabilities",
)
cl.tl.soft_mode(adata, "cut_stage", rng=seed)
Markdown(adata.uns["soft_mode"]["summary"])

# %% mystnb={"figure": {"caption": "Along the axis from beta (below) to alpha (above), the cells are narrow for five stages, and fan out from C6.", "name": "lineage-fork"}, "image": {"alt": "Cells of eight pseudotime stages along one axis. C1 to C5 are tight, C6 and C7 are wider, and C8 stretches from Ins2 at the bottom to Gcg at the top."}}
fig, ax = plt.subplots(figsize=(5.8, 3.8))
cl.pl.soft_mode(adata, ax=ax)
plt.show()

# %% [markdown]
# For most of the path there is no sign of the choice.
# Then, from a pseudotime of about 0.7, the cells spread out.
# At C7, the last stage before the fork, they are {n}`2.2 <is critical>` times as wide as expected.

# %% mystnb={"figure": {"caption": "The critical stage (top) lies where the path opens out. Beyond it, position on the axis (bottom) tells alpha cells, in red, from beta cells, in blue. The black cells at the tip of the beta branch are later than the end of the alpha branch, and were left out.", "name": "lineage-map"}, "image": {"alt": "Two UMAPs of a long path that ends in a broad head. The cells of C7 lie across the head, and its two far corners are red and blue."}}
fig, (top, bottom) = plt.subplots(2, figsize=(5.4, 5.6))
sc.pl.umap(
    adata,
    color="cut_stage",
    groups="C7",
    title="The critical stage",
    palette=["black"] * 8,
    size=40,
    na_in_legend=False,
    ax=top,
    show=False,
)
style = {"cmap": "coolwarm", "vcenter": 0, "size": 40, "na_color": "black"}
sc.pl.umap(adata, color="soft_mode_position", title="Position on the axis", ax=bottom, **style)

# %% [markdown]
# ## Which genes take sides first?
#
# The {term}`loading` says how well a gene tells the two fates apart.
# The `correlation` says whether it already does so in the critical stage.

# %%
genes = cl.tl.event_genes(adata)
genes[["fate", "loading", "correlation"]].head(6).round(2)

# %% [markdown]
# The hormones are among the strongest genes, but at C7 they say less about a cell's side, with correlations of {n}`0.39 <Gcg>` for *Gcg* and {n}`0.17 <Ins2>` for *Ins2*.
# *Pdx1*, a transcription factor that beta cells need, already has {n}`0.69 <Pdx1>`.
# A list of markers would have sent you to the hormones; this one suggests that you stain for PDX1.
#
# ## Does the answer depend on the tool?
#
# For CellRank, only `fate_key` changes.
# We try both tools, and three numbers of stages.


# %%
def decision(cells, fate_key, n_stages=8):
    """The critical stage's span of pseudotime, and its score."""
    cells, fates = cells.copy(), ["Alpha", "Beta"]
    cl.tl.cut_stages(
        cells, "palantir_pseudotime", n_stages=n_stages, fates=fates, fate_key=fate_key
    )
    cl.tl.soft_mode(cells, "cut_stage", rng=seed)
    stages = cells.uns["soft_mode"]["stages"].join(cells.uns["cut_stage"]["cuts"][["start", "end"]])
    return stages.query("critical")[["start", "end", "score"]].round(2)


keys = {"Palantir": "palantir_fate_probabilities", "CellRank": "lineages_fwd"}
runs = {(tool, n): decision(adata, key, n) for tool, key in keys.items() for n in (6, 8, 10)}
pd.concat(runs, names=["tool", "stages"]).droplevel("stage")

# %% [markdown]
# All six runs put the start of the critical stage between {n}`0.71` and {n}`0.75`.
# The two tools are not independent here, since CellRank was given Palantir's pseudotime.
#
# ````{admonition} If you use Slingshot
# Save its pseudotime and its curve weights from R:
#
# ```r
# time <- slingAvgPseudotime(sce)
# weights <- slingCurveWeights(sce)
# write.csv(data.frame(time, weights), "slingshot.csv")
# ```
#
# In Python, add them to `obs`, and name two of the weights' columns as the fates:
#
# ```python
# adata.obs = adata.obs.join(pd.read_csv("slingshot.csv", index_col=0))
# cl.tl.cut_stages(adata, "time", n_stages=8, fates=["Lineage1", "Lineage2"])
# cl.tl.soft_mode(adata, "cut_stage")
# ```
#
# The R lines follow Slingshot's manual; we have not run Slingshot itself.
# ````
#
# ## What this does not show
#
# A trajectory tool will draw a fork wherever you ask for two ends.
# So critlab checks two things: the cells of the two fates must differ in expression, and both groups must have moved away from where the cells once lay together.
# A stored benchmark tries this on four kinds of simulated lineage, 100 times each, always with probabilities for two fates.

# %% tags=["hide-input"]
rates = pd.read_csv("../data/benchmarks/follow_up_fates.csv", index_col="course")
rates[["count"]].rename(columns={"count": "forks reported"}).rename_axis("the truth")

# %% [markdown]
# It finds all {n}`100 <fork>` true forks, and reports no false fork in the other 300 runs.
#
# But a pseudotime is no clock, and it came from the same genes that we then examined.
# The table below shows that C6 and C7 already hold many cells that the study labelled alpha or beta.

# %%
types = pd.crosstab(adata.obs["cell_type"], adata.obs["cut_stage"])
types.loc[["Pre-endocrine", "Alpha", "Beta", "Delta", "Epsilon"], "C5":]

# %% [markdown]
# So "critical" here means the place where the fates first differ.
# The cells there may still be wavering, or may have chosen earlier in a way that their RNA does not yet show.
# To find out, you have to follow them, as [the next chapter](clones.ipynb) does.
#
# ```{quiz}
# The critical stage starts at a pseudotime of 0.7. What does that tell you about when to add a drug?
#
# - [ ] Add it 70% of the way through differentiation.
#   Pseudotime measures change in expression, and need not keep pace with a clock.
# - [x] Nothing directly, but it tells you which cells to look for.
#   Find markers of that stage, and then find out when such cells appear.
# - [ ] Any time before 0.7 will do, as the cells have not yet chosen.
#   They have not yet differed along this axis. They could have chosen already.
# ```
#
# ## Takeaways
#
# - Give `cl.tl.cut_stages` a pseudotime and two fates, then run `cl.tl.soft_mode` on its stages.
# - Report the span of pseudotime, and check it with other numbers of stages.
# - The strongest markers of a fate need not be the first genes to take sides.
#
# ## Further reading
#
# - {cite:t}`lange2022` explain CellRank's fate probabilities, and apply them to the developing pancreas.
# - {cite:t}`weinreb2018` show that different dynamics can leave the same snapshot, so that every trajectory rests on assumptions.
#
# ## Exercises
#
# ```{exercise} A shortlist for the bench
# :label: lineage-factors
#
# From `genes`, list the five transcription factors with the largest loadings.
# Use their {term}`stability` to decide how many of them you would order antibodies for.
# ```
#
# ```{self-check}
# The second factor has a stability of {n}`0.4`.
# ```
#
# ```{solution-start} lineage-factors
# :class: dropdown
# ```

# %%
factors = genes[genes["transcription_factor"].fillna(False)]
factors[["fate", "loading", "stability"]].head(5).round(2)

# %% [markdown]
# Only *Pdx1* is picked every time.
# *Etv1* is a candidate for the alpha side, and the rest would need more cells.
#
# ```{solution-end}
# ```
#
# ```{exercise} The other two fates
# :label: lineage-others
#
# The late stages also hold delta and epsilon cells, which could make them look wide.
# Remove them, and call `decision` with 6, 8 and 10 stages.
# Does the answer stand?
# ```
#
# ```{solution-start} lineage-others
# :class: dropdown
# ```

# %%
two_fates = adata[~adata.obs["cell_type"].isin(["Delta", "Epsilon"])]
runs = {n: decision(two_fates, keys["Palantir"], n) for n in (6, 8, 10)}
pd.concat(runs, names=["stages"]).droplevel("stage")

# %% [markdown]
# It does: the critical stage again starts between {n}`0.71` and {n}`0.75`.
#
# ```{solution-end}
# ```
#
# ```{exercise} Fates that mean nothing
# :label: lineage-control
#
# Swap the alpha and beta probabilities in a random half of the cells, so that the two "fates" mean nothing.
# Repeat the analysis for twenty such swaps.
# How often is a fork reported?
# ```
#
# ```{solution-start} lineage-control
# :class: dropdown
# ```

# %%
rng, pair = np.random.default_rng(seed), probabilities[["Alpha", "Beta"]].to_numpy()
control, forks = adata.copy(), 0
for _ in range(20):
    control.obs["A"], control.obs["B"] = rng.permuted(pair, axis=1).T
    cl.tl.cut_stages(control, "palantir_pseudotime", n_stages=8, fates=["A", "B"])
    cl.tl.soft_mode(control, "cut_stage", rng=seed)
    forks += control.uns["soft_mode"]["events"]["kind"].eq("fork").sum()
print(f"{forks} forks in 20 runs")

# %% [markdown]
# Never, in these twenty runs.
# The cells really do fork, so by luck even two random groups differ a little along the axis from beta to alpha.
# But critlab asks for more: pick a cell of each fate, and the same fate must lie higher on the axis at least four times in five.
# Random fates fail that test.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
stages = adata.uns["soft_mode"]["stages"]
summary = {"critical": ", ".join(stages.index[stages["critical"]])}
