# ---
# jupyter:
#   critlab:
#     datasets: [larry2020]
#     deposits: []
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Did the cells do what we predicted?
#
# **Does a cell's place along the soft mode say what it will become?**
#
# The outputs on this page come from `larry2020`, 781 cells from a much larger study of mouse blood progenitors in culture {cite:p}`weinreb2020`.
#
# ```{admonition} In this chapter
# You will learn to
#
# - use clones to check a prediction about fate;
# - keep the answers away from the method that is being tested;
# - score a prediction, with an interval, beside simpler rivals.
#
# Allow 25 minutes, and 20 more for the exercises.
# It builds on [A decision in a real embryo](embryo_decision.ipynb).
# ```

# %% tags=["parameters"]
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
from scipy.stats import mannwhitneyu

import critlab as cl

cl.pl.use_style()

# %% [markdown]
# ## Sisters tell us a cell's future
#
# We never see what a sequenced cell would have become.
# So Weinreb and colleagues gave progenitors heritable DNA barcodes, let them divide, and sequenced part of the culture on days 2, 4 and 6.
# Cells with the same barcode are a *{term}`clone`*, and we call them sisters.
# If a cell was still undifferentiated when it was sequenced, its sisters on day 6 show where it was probably heading.
#
# Monocytes are the commonest mature cells here, so we ask one question: did most of a clone's mature cells on day 6 become monocytes?

# %%
adata = cl.datasets.larry2020()
cells = adata.obs

mature = cells.query("stage == 'd6' and cell_type != 'undiff'")
share = (mature["cell_type"] == "Monocyte").groupby(mature["clone"], observed=True).mean()
share = share[share != 0.5]  # a tie has no answer

early = cells.query("stage != 'd6' and cell_type == 'undiff'")
early = early.join(share.gt(0.5).rename("to_monocyte"), on="clone", how="inner")
print(f"{len(early)} early cells, from {early['clone'].nunique()} clones")
pd.crosstab(early["stage"], early["to_monocyte"])

# %% [markdown]
# These {n}`63` cells are our exam.
# The study labelled every one of them undifferentiated, and for each we know whether its sisters became monocytes (`True` in the table).
#
# ## Find the axis without them
#
# If the sisters helped to find the axis, it could fit the quirks of their clones, and the exam would be too easy.
# That mistake is called *{term}`leakage`*.
# So we remove those clones altogether, and run the soft mode on the rest.
# It sees their genes and their days, but no cell types and no barcodes.

# %%
others = adata[~cells["clone"].isin(early["clone"])].copy()
cl.tl.soft_mode(others, "stage", n_plantings=0, rng=seed)
loading = cl.tl.event_genes(others)["loading"]

# %% mystnb={"figure": {"caption": "In the other clones, the cells spread out by day 4 along an axis with monocyte genes at the top.", "name": "clones-axis"}, "image": {"alt": "Cells of days 2, 4 and 6 along one axis. Day 2 is a small tight group, and days 4 and 6 are widely spread, with Lyz2 at the top and Srgn at the bottom."}}
cl.pl.soft_mode(others)
plt.show()

# %% [markdown]
# The later days are wider, but not critical.
# With three days, and several fates that overlap, critlab finds no tipping point and no fork.
# But it does find an axis, with *Lyz2* and other genes of monocytes at the top, and that gives us a prediction.
# **The higher an undifferentiated cell lies, the more likely its sisters are to become monocytes.**
#
# ## Mark the exam
#
# To place a new cell on the axis, multiply its log expression of each gene by the gene's {term}`loading`, and add up.
# `obs["soft_mode_position"]` holds the same sum, shifted by a constant, but only for cells that were in the run.

# %%
logged = np.log1p(adata.to_df())  # these counts already have equal totals
early["soft mode"] = logged.loc[early.index, loading.index] @ loading

# %% mystnb={"figure": {"caption": "Undifferentiated cells whose sisters became monocytes already lie higher on the axis. Black bars are medians. The two groups overlap.", "name": "clones-exam"}, "image": {"alt": "Two columns of dots. The column of cells whose sisters became monocytes is shifted upwards against the column of the other cells. The few cells of day 2 do not follow this shift."}} tags=["hide-input"]
fig, ax = plt.subplots(figsize=(4.8, 3.8))
x = early["to_monocyte"] + np.random.default_rng(seed).uniform(-0.2, 0.2, len(early))
for day, marker in {"d4": "o", "d2": "^"}.items():
    own = early["stage"] == day
    ax.scatter(x[own], early["soft mode"][own], marker=marker, label=f"sequenced on {day}")
ax.hlines(early.groupby("to_monocyte")["soft mode"].median(), [-0.3, 0.7], [0.3, 1.3], "black")
ax.set_xticks([0, 1], ["other cell types", "monocytes"])
ax.set(xlabel="What the sisters became by day 6", ylabel="Early position along the soft mode")
fig.legend(loc="outside upper center", ncols=2)
plt.show()

# %% [markdown]
# The prediction holds.
# To put a number on it, pick one cell from each column, and ask whether the right-hand one lies higher.
# The share of all such pairs in which it does is the *{term}`AUC`*: 0.5 for guessing, and 1 for a perfect prediction.
#
# An AUC means more beside those of simpler methods, so we add three, which also learn from the other clones alone:
#
# - *PC1*, the first {term}`principal component`, turned so that *Lyz2* counts upwards;
# - *Lyz2* by itself, a well-known marker;
# - *cell types*, an axis on which each gene's weight is its mean in the labelled monocytes minus its mean in the other mature cells. Unlike the soft mode, it needs those labels.

# %%
known, exam = logged.loc[others.obs_names], logged.loc[early.index]

components = sc.pp.pca(known.to_numpy(), n_comps=2, return_info=True)[1]
pc1 = pd.Series(components[0], known.columns)
early["PC1"] = exam @ pc1 * np.sign(pc1["Lyz2"])

early["Lyz2"] = exam["Lyz2"]

types = others.obs["cell_type"]
rest = ~types.isin(["Monocyte", "undiff"])
early["cell types"] = exam @ (known[types == "Monocyte"].mean() - known[rest].mean())

# %% [markdown]
# For an interval, we draw 43 clones at random from our 43, allowing repeats, and see how much the AUC varies over a thousand such draws.
# This is a *bootstrap*.
# We draw whole clones because sisters share their answer, just as cells share their dish.

# %%
methods = ["soft mode", "PC1", "Lyz2", "cell types"]


def auc(table):
    scores, is_right = table[methods].to_numpy(), table["to_monocyte"].to_numpy()
    right, left = scores[is_right], scores[~is_right]
    pairs_won = mannwhitneyu(right, left, method="asymptotic").statistic
    return pd.Series(pairs_won / (len(right) * len(left)), methods)


def bootstrap(table):
    rng = np.random.default_rng(seed)
    clones = list(table.groupby("clone", observed=True).indices.values())
    draws = rng.integers(len(clones), size=(1000, len(clones)))
    return pd.DataFrame(auc(table.iloc[np.concatenate([clones[i] for i in d])]) for d in draws)


def with_interval(value, draws):
    columns = {"AUC": value, "low": draws.quantile(0.025), "high": draws.quantile(0.975)}
    return pd.DataFrame(columns).round(2)


found, draws = auc(early), bootstrap(early)
with_interval(found, draws)

# %% [markdown]
# The soft mode gets {n}`0.76`, with a 95% interval from {n}`0.59` to {n}`0.89`, which is clear of guessing.
# So the spread along this axis is not just noise: cells that look undifferentiated already lean towards a fate.
#
# Is it better than its rivals?
# All four sat the same exam, so in each draw we subtract a rival's AUC from the soft mode's.

# %%
lead = with_interval(found["soft mode"] - found, draws.rsub(draws["soft mode"], axis=0))
lead.drop("soft mode").rename(columns={"AUC": "soft mode's lead"})

# %% [markdown]
# It clearly beats the single marker, and is within {n}`0.04` of the axis that needed labels.
# It leads PC1 by {n}`0.11`, but that interval includes 0, so 43 clones are too few to say that it is better.
#
# ## How early does it work?

# %%
pd.DataFrame({day: auc(early[early["stage"] == day]) for day in ["d2", "d4"]}).round(2)

# %% [markdown]
# The success comes from day 4, when the AUC is {n}`0.82`.
# On day 2 no method does better than guessing, though with only 11 cells that says little.
# So we have shown a lean two days ahead, at a time when other cells in the dish have already matured.
#
# ## What this does not show
#
# A lean does not prove that a cell was still free to choose.
# A cell high on the axis may simply be a young monocyte that was not yet labelled as one.
# And this is one small sample of one experiment, with one fate against all the others.
#
# ```{quiz}
# Why did we remove whole clones before finding the axis, and not just the 63 early cells?
#
# - [ ] To make the stages equally large.
#   They are still unequal, and the soft mode allows for that.
# - [x] Their sisters supply the answers, and resemble them.
#   An axis fitted to the sisters could recognise the family, and not the fate.
# - [ ] Mature cells must not be used to find the axis.
#   The mature cells of other clones are used, and do no harm.
# ```
#
# ## Takeaways
#
# - Clones turn a claim about fate into a prediction that can fail.
# - Here the soft mode's loadings, found with no labels, predict the sisters' fate about as well as an axis built from known cell types.
# - Hold out whole clones, give an interval, and always run a simple rival.
#
# ## Further reading
#
# - {cite:t}`weinreb2020` analyse the full experiment, and find early biases of fate that RNA sequencing does not see.
# - {cite:t}`wagner2020` review the ways to combine barcodes with sequencing, and their pitfalls.
#
# ## Exercises
#
# ```{exercise} Shuffle the answers
# :label: clones-shuffle
#
# Deal the answers out again at random among the clones, a thousand times.
# How often does the soft mode's AUC reach the real one?
# ```
#
# ```{solution-start} clones-shuffle
# :class: dropdown
# ```

# %%
rng = np.random.default_rng(seed)
answers = early.groupby("clone", observed=True)["to_monocyte"].first()
by_chance = []
for _ in range(1000):
    dealt = pd.Series(rng.permutation(answers), answers.index)
    by_chance.append(auc(early.assign(to_monocyte=dealt[early["clone"]].to_numpy()))["soft mode"])
print(f"Mean AUC: {np.mean(by_chance):.2f}")
print(f"As high as the real one: {np.sum(by_chance >= found['soft mode'])} of 1000")

# %% [markdown]
# Shuffled answers give {n}`0.50` on average, and none reaches the real AUC.
#
# ```{solution-end}
# ```
#
# ```{exercise} A harder exam
# :label: clones-neutrophils
#
# Neutrophils are close relatives of monocytes.
# Keep only the early cells whose sisters became mostly monocytes or mostly neutrophils, and score the methods again.
# ```
#
# ```{self-check}
# The soft mode's AUC is {n}`0.69`.
# ```
#
# ```{solution-start} clones-neutrophils
# :class: dropdown
# ```

# %%
neutrophils = (mature["cell_type"] == "Neutrophil").groupby(mature["clone"], observed=True).mean()
close = early[early["to_monocyte"] | early["clone"].isin(neutrophils.index[neutrophils > 0.5])]
with_interval(auc(close), bootstrap(close))

# %% [markdown]
# The AUC falls to {n}`0.69`, and its interval only just clears 0.5.
# So some of the earlier success lay in telling future monocytes from more distant fates, such as basophils.
# One axis cannot describe a choice among many fates.
#
# ```{solution-end}
# ```
#
# ```{exercise} Name the two fates
# :label: clones-named
#
# Ask the soft mode for the axis between monocytes and neutrophils, with `fates=["Monocyte", "Neutrophil"]` and `fate_key="cell_type"`.
# Use only the other clones, as before.
# Does it do better on the same cells?
# ```
#
# ```{solution-start} clones-named
# :class: dropdown
# ```

# %%
fates = ["Monocyte", "Neutrophil"]
cl.tl.soft_mode(others, "stage", fates=fates, fate_key="cell_type", key_added="named", rng=seed)
named = cl.tl.event_genes(others, "named")["loading"]
again = close.assign(**{"soft mode": logged.loc[close.index, named.index] @ named})
with_interval(auc(again), bootstrap(again)).head(1)

# %% [markdown]
# It rises to {n}`0.75`, which suggests that you should name the two fates when you know them.
# But we chose this axis after seeing the first result, so it would need fresh clones to count as a test.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {"auc": float(found["soft mode"]), "pc1": float(found["PC1"])}
