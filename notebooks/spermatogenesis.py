# ---
# jupyter:
#   critlab:
#     datasets: [deng2014, testis_mouse, yan2013]
#     deposits: [gse142585_human, gse142585_macaque]
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Spermatogenesis
#
# **Is a gene's complexity a fact about one dataset, or does it carry over to another species?**
#
# The outputs on this page come from {term}`stand-ins <stand-in>`, all third-party copies.
# `testis_mouse` has 2,042 mouse germ cells, but only the 396 genes of chromosome 12 and no spermatogonia.
# The comparison of species uses human (`yan2013`) and mouse (`deng2014`) embryos.
# None is the SCTC paper's human (HSG) or macaque (MSG) testis data.
# Set `dataset` to `"gse142585_human"` or `"gse142585_macaque"` to run the chapter on those; the text describes the stand-ins.
#
# ```{admonition} In this chapter
# You will learn to
#
# - judge an ordering that rests on few genes;
# - score one species with the gene complexity of another;
# - see why merging two datasets is riskier than transferring between them.
#
# Allow 35 minutes. It builds on [Embryos](embryos.ipynb).
# ```

# %% tags=["parameters"]
dataset = "testis_mouse"  # or "gse142585_human" or "gse142585_macaque", the paper's data
seed = 0

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc

import critlab as cl
from critlab.errors import CritlabWarning

cl.pl.use_style()
# We print SCTC's verdict ourselves, so its warnings would only repeat it.
warnings.simplefilter("ignore", CritlabWarning)

# %% [markdown]
# ## One chromosome is enough for an axis
#
# Spermatocytes (SC) go through meiosis to become round spermatids (RS), and then elongating spermatids (ES).
# The path has no branch, and the testis holds all of its steps at once.

# %%
adata = cl.datasets.load(dataset)
cl.tl.sctc(adata)
print(adata.uns["sctc"]["summary"])
print(adata.uns["sctc"]["evidence"].round(2).to_string())
if not adata.uns["sctc"]["decided"]:
    cl.tl.sctc(adata, early_stage=adata.obs["stage"].cat.categories[0])
cl.tl.gene_count(adata)
cl.tl.cytotrace(adata)
keys = ["gene_count", "cytotrace", "sctc"]
correlations = pd.Series({key: cl.tl.stage_correlation(adata, "stage", key) for key in keys})
print(correlations.round(2).to_string())

# %% mystnb={"figure": {"caption": "SCTC and CytoTRACE both order the three stages, and the bare gene count barely does.", "name": "spermatogenesis-scores"}, "image": {"alt": "Pseudotime by stage for gene count, CytoTRACE and SCTC."}}
fig, axes = plt.subplots(1, 3, figsize=(9, 3.4))
for key, ax in zip(keys, axes, strict=True):
    cl.pl.pseudotime(adata, "stage", key, ax=ax)
plt.show()

# %% [markdown]
# The *axis* needs few genes, because so many genes change during spermatogenesis.
# The *direction* needs more: on one chromosome, the {term}`references <reference>` find too few of their genes to decide.
# When they give no answer and under 1,000 genes are known, critlab keeps the first axis alone, and falls back on four {term}`marks of young cells` to orient it:
#
# - *diversity*: young cells show more genes, even at equal {term}`depth`;
# - *proliferation*: they express more of the cell-cycle genes;
# - *regulation*: they express more of the genes for chromatin and mRNA processing;
# - *hubs*: they favour the {term}`hubs <hub>` of the protein network.
#
# Each mark casts a vote, and the votes must add up to 0.25.
# Here all four are small, and their sum of {n}`0.26 <support>` only just passes.
# That threshold was chosen with this testis dataset in view, so passing it is no independent success.
# The marks can take any dividing cell for a young one, so critlab never calls their support strong.
#
# The paper's Fig. 2C and D {cite:p}`sctc` show both scores working in the human testis, and {term}`CytoTRACE` misplacing the earliest macaque cells.
# Our stand-in lacks that earliest stage, so it cannot test the difference.
#
# ## Transfer between species
#
# A cell's {term}`CCI` is the weighted mean {term}`GCI` of its genes.
# Nothing forces that GCI to come from the same cells:
#
# $$
# \mathrm{CCI}_c^{\,\text{transfer}} \propto
# \frac{\sum_{g \in S} M_{cg}\, \mathrm{GCI}_g^{\,\text{source}}}{\sum_{g \in S} M_{cg}} + \text{constant}.
# $$ (spermatogenesis-transfer)
#
# Here $S$ is the set of shared genes, which critlab matches through their human {term}`orthologues <orthologue>`.
# The source of the GCI is passed as `reference=`, and can be any dataset that SCTC has scored.
# This is a fair test, since the source has never seen the cells that it scores.
# We have no second testis, so we use embryos of two species.
# We name the first stage of each, because both studies are among critlab's references and would otherwise help to order each other.

# %%
if dataset.startswith("gse142585"):
    sources = {"human": "gse142585_human", "macaque": "gse142585_macaque"}
else:
    sources = {"human": "yan2013", "mouse": "deng2014"}
pair = {species: cl.datasets.load(name) for species, name in sources.items()}
for data in pair.values():
    cl.tl.sctc(data, early_stage=data.obs["stage"].cat.categories[0])

one, other = pair.values()
cl.tl.transfer(one, reference=other)
cl.tl.transfer(other, reference=one)
transferred = pd.DataFrame(
    {
        species: {
            "own GCI": cl.tl.stage_correlation(data, "stage"),
            "the other's GCI": cl.tl.stage_correlation(data, "stage", "transfer"),
        }
        for species, data in pair.items()
    }
)
print(transferred.round(2).to_string())
print("shared genes:", [data.uns["transfer"]["n_genes"] for data in pair.values()])

# %% mystnb={"figure": {"caption": "Each species is ordered by the other's genes at least as well as by its own.", "name": "spermatogenesis-transfer"}, "image": {"alt": "Pseudotime by stage in two species, from their own GCI and from the other's."}}
fig, axes = plt.subplots(2, 2, figsize=(9, 6.4), sharey=True)
for (species, data), (own, borrowed) in zip(pair.items(), axes, strict=True):
    cl.pl.pseudotime(data, "stage", ax=own).set_title(f"{species}, own GCI")
    cl.pl.pseudotime(data, "stage", "transfer", ax=borrowed).set_title(f"{species}, transferred")
plt.show()

# %% [markdown]
# Transfer works in both directions, as it does between human and macaque in the paper's Fig. 7C and D.
# Look also at where each curve starts to rise.
# The human cells first move between four and eight cells, and the mouse cells during the two-cell stage, whichever GCI is used.
# The genes carry over, while each species keeps its own timing.
#
# ## Merging instead
#
# The paper also stacks its two species into one matrix, and runs SCTC on that (Fig. 7A and B).

# %%
merged = cl.tl.merge_datasets(pair)
cl.tl.sctc(merged, batch_key="dataset")
result = merged.uns["sctc"]
print(f"{merged.n_obs} cells, {merged.n_vars} genes")
print(result["summary"])
print(result["axes"][["eigenvalue", "weight"]].head(3).round(2).to_string())
for species, data in pair.items():
    cells = merged[merged.obs["dataset"] == species].obs
    cci = cells["sctc_cci"].groupby(data.obs["stage"].array, observed=True).median()
    print(f"{species}: CCI from {cci.iloc[0]:.2f} at the first stage to {cci.iloc[-1]:.2f}")

# %% mystnb={"figure": {"caption": "The first axis of the merged data puts human above mouse, and the default's CCI puts early mouse cells above human ones.", "name": "spermatogenesis-merged"}, "image": {"alt": "Left, principal components of the merged cells by species. Middle and right, the first axis and the CCI of the merged data against each species' own pseudotime. In the middle, human lies above mouse throughout. At the right, mouse starts far above human, and the two nearly meet at the late end."}}
logged = sc.pp.log1p(sc.pp.normalize_total(merged, copy=True), copy=True)
components = sc.pp.pca(logged.X, n_comps=2)
fig, (left, middle, right) = plt.subplots(1, 3, figsize=(10, 3.4))
for species, data in pair.items():
    own = (merged.obs["dataset"] == species).to_numpy()
    left.scatter(*components[own].T, s=12, label=species)
    middle.scatter(data.obs["sctc_pseudotime"], merged.obs["sctc_axis"][own], s=12)
    right.scatter(data.obs["sctc_pseudotime"], merged.obs["sctc_cci"][own], s=12)
left.set(xlabel="Principal component 1", ylabel="Principal component 2")
middle.set(xlabel="Pseudotime within the species", ylabel="First axis of the merged data")
right.set(xlabel="Pseudotime within the species", ylabel="CCI of the merged data")
right.legend(left.collections, pair)
plt.show()

# %% [markdown]
# The first axis follows development within each species, but it also lifts human above mouse.
# The second axis is just as strong, with an eigenvalue of {n}`0.11`, so which of the two comes first is an accident.
# Neither merged study may vote, and a third, of mouse embryos, chooses a mixture that is nearly all second axis (weight {n}`0.98`).
# Its CCI also falls with stage in each species, but now mouse lies on top: it starts at {n}`0.96 <mouse>`, and human at {n}`0.49 <human>`.
# The strong support says which end is early, and not that the two species share a scale.
#
# The paper's two species are close relatives from a single study, whereas ours differ in laboratory and in units too.
# It reads the offset between its species as a higher complexity of human cells.
# Our merge shows why that needs care: any difference between two datasets can produce an offset, and here its sign depends on the axis chosen.
#
# ```{quiz}
# You run SCTC on each of two species separately. Mean CCI is 0.6 in one and 0.4 in the other. Which has more potential?
#
# - [ ] The first.
#   Each run is stretched to fill 0 to 1, so the mean mostly reflects how many cells of each stage were sampled.
# - [ ] The second.
#   High CCI does mean high potential, but only within one run.
# - [x] These numbers cannot say.
#   CCI orders the cells of one dataset, and has no scale outside it.
# ```
#
# ## Takeaways
#
# - A few hundred genes can fix the axis, yet leave its direction only weakly supported.
# - GCI transfers between species that go through the same process.
# - Transfer cannot mistake the difference between two datasets for an axis, but a merge can.
# - CCI is rescaled within each run, so it is no absolute measure of potency.
#
# ## Exercises
#
# ```{exercise} A control for transfer
# :label: spermatogenesis-code
#
# Shuffle the source's GCI among its genes, twenty times, and transfer each.
# How large a correlation with stage can meaningless gene scores give?
# ```
#
# ```{self-check}
# The largest correlation is about {n}`0.8`.
# ```
#
# ```{solution-start} spermatogenesis-code
# :class: dropdown
# ```

# %%
rng, control, chance = np.random.default_rng(seed), other.copy(), []
for _ in range(20):
    control.var["sctc_gci"] = rng.permutation(other.var["sctc_gci"])
    cl.tl.transfer(one, control, key_added="shuffled")
    chance.append(cl.tl.stage_correlation(one, "stage", "shuffled"))
print(f"from {min(chance):.1f} to {max(chance):.1f}")

# %% [markdown]
# Meaningless scores reach correlations of about {n}`0.8`, with either sign.
# The stages differ in so many genes that almost any weighted mean tells them apart.
# The real transfer beats all twenty, but by less than you might have guessed, and one good correlation alone would prove little.
#
# ```{solution-end}
# ```
#
# ```{exercise} Fewer genes
# :label: spermatogenesis-vary
#
# Run SCTC on five random sets each of 200, 100 and 50 genes of the testis.
# Which goes first, the axis or its direction?
# ```
#
# ```{solution-start} spermatogenesis-vary
# :class: dropdown
# ```

# %%
rng, rows = np.random.default_rng(seed), []
for n_genes in np.repeat([200, 100, 50], 5):
    few = adata[:, rng.permutation(adata.n_vars)[:n_genes]].copy()
    cl.tl.sctc(few)
    axis = few.obs["sctc_axis"].corr(few.obs["stage"].cat.codes, method="spearman")
    rho = cl.tl.stage_correlation(few, "stage")
    rows.append({"genes": n_genes, "axis": abs(axis), "right": rho > 0, "wrong": rho < 0})
outcome = pd.DataFrame(rows).groupby("genes").agg({"axis": "mean", "right": "sum", "wrong": "sum"})
print(outcome.round(2).to_string())

# %% [markdown]
# The direction goes first.
# With 100 genes the axis still correlates with stage at {n}`0.84`, but nearly every run is left undecided.
# None is wrong.
# With a small panel, plan to name the early cells yourself.
#
# ```{solution-end}
# ```
#
# ```{exercise} The wrong source
# :label: spermatogenesis-judge
#
# Score the testis with the GCI of the human dataset, which by default is an embryo.
# The function returns a pseudotime for every cell.
# Should you use it?
# ```
#
# ```{solution-start} spermatogenesis-judge
# :class: dropdown
# ```

# %%
cl.tl.transfer(adata, one)
print("shared genes:", adata.uns["transfer"]["n_genes"])
print(f"correlation with stage: {cl.tl.stage_correlation(adata, 'stage', 'transfer'):.2f}")

# %% [markdown]
# No.
# The correlation is {n}`−0.29`, well within what shuffled scores can give.
# A gene that is early in an embryo need not be early in the testis.
# Transfer cannot check that two datasets cover the same process, so that judgement is yours.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {"dataset": dataset, **correlations.round(2).to_dict()}
