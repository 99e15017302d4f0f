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
# # Can the peak be trusted?
#
# **If nothing were tipping, would the curve still have a peak?**
#
# The outputs on this page come from the bundled human myoblasts, which the CCNE paper {cite:p}`ccne` did not use, and from simulated counts.
# We try both the {term}`published procedure <published method>` and critlab's {term}`default <default method>` on *{term}`nulls <null>`*: data in which the answer is known to be "nothing".
#
# ```{admonition} In this chapter
# You will learn to
#
# - test a detector with shuffled labels and simulated nulls;
# - recognise peaks made by stage size and by sequencing depth;
# - see how much row order and the top-5% rule matter;
# - say what these faults do, and do not, imply for the paper's results.
#
# Allow an hour.
# It builds on [CCNE step by step](ccne_step_by_step.ipynb).
# ```

# %% tags=["parameters"]
n_shuffles = 20
n_simulations = 5
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import critlab as cl

cl.pl.use_style()
colour = {"published": cl.pl.COLOURS["orange"], "matched": cl.pl.COLOURS["blue"]}
grey = cl.pl.COLOURS["grey"]
rng = np.random.default_rng(seed)


def ccne(data, **options):
    """Run CCNE, with the network stored in the data if there is one, and return its table."""
    cl.tl.ccne(data, "stage", network=data.uns.get("network"), rng=seed, **options)
    return data.uns[options.get("key_added", "ccne")]["stages"]


# %% [markdown]
# ## One dataset, two answers

# %%
myoblasts = cl.datasets.myoblasts()
answers = {method: ccne(myoblasts, method=method, key_added=method) for method in colour}
shown = pd.concat(answers)[["n_cells", "score", "rise", "verdict"]]
print(shown.round({"score": 1, "rise": 2}).to_string(na_rep=""))

# %% mystnb={"figure": {"caption": "The same cells give a peak at 72 h by the published procedure, and a fall at 72 h by the default, whose test finds no rise at any stage.", "name": "trusting_the_peak-answers"}, "image": {"alt": "Three stage curves for the myoblasts. The published score is highest at the last stage, the matched score at the middle two, and the matched rise stays just under one."}}
fig, (*panels, last) = plt.subplots(1, 3, figsize=(10, 3.6))
for ax, method in zip(panels, colour, strict=True):
    cl.pl.stages(myoblasts, method, cells=False, ax=ax).set_title(f'method="{method}"')
cl.pl.stages(myoblasts, "matched", rise=True, ax=last).set_title('"matched": the rise')
plt.show()

# %% [markdown]
# The published procedure calls 24 h and 72 h critical, and peaks at 72 h, the stage with the fewest cells.
# The default scores every stage in groups of 49 cells, scaled to one total, and then 72 h is as low as the start.
# Its score is higher at 24 h and 48 h, where fewer genes are detected, but its test finds no {term}`module` that rose by more than expected.
# We cannot settle this by looking at the curves, since nobody knows the true answer for these cells.
#
# Some experiments below need many runs, so we prepare two smaller sets of genes: the 500 *{term}`hubs <hub>`* with the most links in the {term}`background network`, and 2,000 drawn at random, which keep few links among themselves.

# %%
links = cl.datasets.network("human")
links = links[links.isin(set(myoblasts.var_names)).all(axis=1)]
degree = links.stack().value_counts().sort_index().sort_values(ascending=False, kind="stable")


def with_genes(genes):
    data = cl.datasets.myoblasts()[:, sorted(genes)].copy()
    data.uns["network"] = links[links.isin(set(genes)).all(axis=1)]
    return data


hubs = with_genes(degree.index[:500])
scattered = with_genes(rng.choice(myoblasts.var_names, 2000, replace=False))

# %% [markdown]
# ## Group size
#
# A {term}`local score` contains the change in a gene's SD when one cell is left out of a group of $M$.
# For a cell that lies $z$ standard deviations from the mean, that change is about $\mathrm{SD}\,|z^2 - 1| / 2M$.
# The authors' code multiplies it by $\sqrt{M}$, which leaves
#
# $$
# \text{local score} \approx \text{entropy} \times \mathrm{SD} \times \frac{|z^2 - 1|}{2\sqrt{M}} .
# $$ (trusting_the_peak-size)
#
# So the same cell should score higher in a smaller group.
# To check, we draw groups of several sizes from one pool of all 271 cells.

# %%
pools = {"all genes": cl.datasets.myoblasts(), "500 hubs": hubs, "2,000 at random": scattered}
by_size = pd.DataFrame(0.0, pd.Index([20, 33, 48, 76, 120, 270], name="cells"), list(pools))
for size in by_size.index.repeat(2):  # the mean of two draws
    cells = rng.permutation(myoblasts.n_obs)[:size]
    for name, pool in pools.items():
        group = pool[cells].copy()
        group.obs["stage"] = "pool"
        by_size.loc[size, name] += ccne(group, method="published")["score"].item() / 2
print(by_size.round(1).to_string())

# %% mystnb={"figure": {"caption": "Random groups from one pool of cells: the published score depends on their size, and more so in a denser network.", "name": "trusting_the_peak-groups"}, "image": {"alt": "Published CCNE score against group size on logarithmic axes for three sets of genes, beside a line of slope minus one half."}}
fig, ax = plt.subplots()
sizes = by_size.index.to_numpy()
ax.loglog(sizes, np.sqrt(270 / sizes), ":", color=grey, label=r"$\propto 1/\sqrt{M}$")
for name, shade in zip(pools, ["orange", "purple", "green"], strict=True):
    ax.plot(by_size[name] / by_size.loc[270, name], "o-", color=cl.pl.COLOURS[shade], label=name)
ax.minorticks_off()
ax.set_xticks(sizes, sizes)
ax.set_yticks([1, 2, 4, 8], [1, 2, 4, 8])
ax.set(xlabel="Cells in the group, $M$", ylabel="Published score, relative to 270 cells")
ax.legend()
plt.show()

# %% [markdown]
# With all genes, the same population scores about {n}`92` in groups of 20, and {n}`25` in a group of 270, close to the $1/\sqrt{M}$ of equation {eq}`trusting_the_peak-size`.
# That is far more than any difference between the real stages.
#
# It is tempting to multiply by another $\sqrt{M}$ and be done.
# But the {term}`entropy` depends on $M$ too, in steps, and in a way that differs between networks.
# Among the hubs the score falls eightfold; among the sparsely linked genes it does not fall at all until about 50 cells.
# No one formula corrects all three curves, so the default compares only groups of the same size.
#
# ```{play} stage-size
# ```
#
# ## Calibration
#
# A test is *{term}`calibrated`* if, when nothing happens, it gives $p < 0.05$ in no more than 5% of trials.
# We deal the myoblasts at random into five made-up stages of 54, 60, 33, 64 and 60 cells, so every alarm is false.
# For speed we use the hubs, on which the effect of size is strongest.
#
# We try both readings of the paper's test ([CCNE step by step](ccne_step_by_step.ipynb), equation {eq}`ccne_step_by_step-test`): against the previous stage's cells, and against the earlier stages' means.
# Neither corrects for testing several stages.
# The default tests the `rise` of step 6 in that chapter, with {term}`Holm's correction`.

# %%
procedures = {
    "published, against cells": {"method": "published", "test": "cells"},
    "published, against means": {"method": "published", "test": "means"},
    "default": {},
}
labels = np.repeat([1, 2, 3, 4, 5], [54, 60, 33, 64, 60])
dealt, tables = hubs.copy(), {}
for shuffle in range(n_shuffles):
    dealt.obs["stage"] = rng.permutation(labels)
    for name, options in procedures.items():
        tables[name, shuffle] = ccne(dealt, **options)
shuffles = pd.concat(tables, names=["procedure", "shuffle"])

runs = shuffles.groupby(["procedure", "shuffle"], sort=False)
peaks = runs["score"].idxmax().str[-1]
alarms = runs["critical"].any().groupby("procedure", sort=False).sum()
for name, count in alarms.items():
    low, high = stats.binomtest(count, n_shuffles).proportion_ci()
    print(
        f"{name:25} peak at the smallest stage {(peaks[name] == '3').sum():2}/{n_shuffles}, "
        f"false alarm {count:2}/{n_shuffles} (95% interval {low:.0%} to {high:.0%})"
    )

# %% mystnb={"figure": {"caption": "Shuffled labels. The published curve peaks at the smallest stage (left), and the default has no favourite (middle). At small p, a calibrated test stays on or under the diagonal (right).", "name": "trusting_the_peak-shuffles"}, "image": {"alt": "Published curves that all peak at the third stage, default curves with no common peak, and the cumulative distribution of p-values for both."}} tags=["hide-input"]
fig, (*panels, last) = plt.subplots(1, 3, figsize=(9, 3.1))
for ax, name, method in zip(panels, ["published, against cells", "default"], colour, strict=True):
    own = shuffles.xs(name)
    curves = own["score"].unstack("shuffle")
    ax.plot(
        ["54", "60", "33", "64", "60 "],
        curves / curves.mean(),
        color=colour[method],
        alpha=0.3,
        lw=1,
    )
    ax.set(title=name.split(",")[0].capitalize(), xlabel="Cells in the stage", ylim=(0.5, 2.1))
    last.ecdf(own["pvalue"].dropna(), color=colour[method])
panels[0].set_ylabel("Score, relative to its mean")
last.plot([0, 1], [0, 1], ":", color=grey)
last.set(title="Uncorrected p-values", xlabel="$p$", ylabel="Share at or below $p$")
last.text(0.05, 0.9, "published", color=colour["published"])
last.text(0.68, 0.08, "default", color=colour["matched"])
plt.show()

# %% [markdown]
# The published score peaks at the 33-cell stage in every shuffle, and the test against cells calls a critical stage every time.
# The test against means raises no alarm here, but with two earlier means it has one degree of freedom, and can hardly detect anything.
# The paper's smallest p-values, such as $8 \times 10^{-20}$ at a third stage, point to the test against cells.
#
# The default peaks at the smallest stage about as often as at any other, and raises no alarm.
# Twenty shuffles show only that its rate is under {n}`17%`; [Detectors compared](detectors_compared.ipynb) measures it with hundreds of runs.
# At small $p$ its curve lies far under the diagonal, so the test is *conservative*: it errs towards silence.
# Its allowances for shifts in mean expression can only lower a rise, and it averages several halvings of the cells but keeps the error of one.
#
# ## Row order
#
# CCNE asks for each cell's nearest neighbours in one gene.
# When a gene is zero in many cells they are all equally near, and the authors' code takes whichever come first in the file.

# %%
reordered = scattered[rng.permutation(scattered.n_obs)].copy()
for method in colour:
    scores = [ccne(data, method=method)["score"] for data in (scattered, reordered)]
    scored = scattered.var["ccne_scored"]
    one, other = (
        data.to_df("ccne").loc[scattered.obs_names, scored] for data in (scattered, reordered)
    )
    changed = ~np.isclose(one, other)[(one > 0) | (other > 0)]
    moved = (scores[1] / scores[0] - 1).abs().max()
    print(
        f"{method:9}: {changed.mean():.0%} of non-zero local scores change; stage scores by up to {moved:.1%}"
    )

# %% [markdown]
# Reordering the file changes {n}`34%` of the published local scores that are not zero.
# The changes mostly cancel in a stage's score, so row order hardly threatens the peak, but it does affect whatever is built on single cells and genes.
# The default sorts cells by their own values before it draws its groups, so the order of the file cannot matter.
#
# ## Sequencing depth
#
# {term}`Depth <depth>` changes how noisy counts are on a log scale, and CCNE measures noise as readily as biology.
# We simulate four equally large stages in which nothing happens, except that t2 is sequenced to 40% of the depth.
# We also divide the counts by made-up gene lengths and scale them to a million, as for {term}`TPM`, after which the counts cannot be recovered.

# %%
setting = {"n_genes": 400, "sizes": [60] * 4, "at": 2}
tables = {}
for run in range(n_simulations):
    counts = cl.sim.time_course("shallow", **setting, rng=rng)
    tpm = counts.copy()
    tpm.X = counts.X / rng.uniform(0.5, 5, counts.n_vars)
    tpm.X *= 1e6 / tpm.X.sum(axis=1, keepdims=True)
    for kind, data in {"counts": counts, "TPM": tpm}.items():
        for method in colour:
            tables[f"{method}, {kind}", run] = ccne(data, method=method)
depth = pd.concat(tables, names=["procedure", "run"])
alarm = depth[~depth["verdict"].isin(["not tested", "no rise"])].reset_index()
print(f"Rises found in {n_simulations} runs:")
print(alarm.groupby(["procedure", "stage", "verdict"]).size().to_string())
rises = depth["rise"].dropna().groupby(["procedure", "stage"]).median().unstack()
print(f"\nThe default's median rise:\n{rises.round(2).to_string()}")

# %% mystnb={"figure": {"caption": "Only depth changes, at t2. Thinning counts to one depth removes its mark; TPM cannot be thinned, so the mark stays in the score.", "name": "trusting_the_peak-depth"}, "image": {"alt": "Relative scores over four stages for counts and for TPM, published and matched. Only the matched curves on counts are flat."}}
fig, panels = plt.subplots(1, 2, figsize=(8.4, 3.1), sharey=True)
for ax, kind in zip(panels, ["counts", "TPM"], strict=True):
    for method, shade in colour.items():
        curves = depth.xs(f"{method}, {kind}")["score"].unstack("run")
        ax.plot(curves / curves.loc["t0"], color=shade, alpha=0.5, lw=1)[0].set_label(method)
    ax.set(title=f"Given as {kind}", xlabel="Stage")
panels[0].set_ylabel("Score, relative to t0")
panels[0].legend()
plt.show()

# %% [markdown]
# Here the shallow stage scores *lower*, because the gap between a typical count and a {term}`dropout` (a zero for a gene that is expressed) is smaller, and the published procedure calls the return to normal depth critical in every run.
# The direction cannot be relied on: in the myoblasts, the default score is highest where the fewest genes are detected.
#
# Given counts, the default {term}`thins <thinning>` all stages to the same depths, and finds nothing.
# Given TPM it cannot thin, and its score dips as the published one does.
# The genes that it chooses do vary more in the shallow stage, with a median rise of {n}`1.35 <matched, TPM>`, which is significant in one run.
# It then checks whether the number of detected genes changed, and since it did, says "{term}`confounded`".
# That verdict does not mean that the rise is an artefact, only that these data cannot tell.
#
# ## The top 5%
#
# A cell's score sums its largest local scores, 5% of them.
# The choice is a convention, so a conclusion should survive changing it.
# `top_fraction=` sets it; here we simply add up the stored local scores of the published run again, and divide by the first stage.

# %%
local = myoblasts.to_df("published").loc[:, myoblasts.var["published_scored"]]
running_sum = pd.DataFrame(np.sort(local)[:, ::-1].cumsum(axis=1), local.index)
by_stage = running_sum.groupby(myoblasts.obs["stage"], observed=True).mean()
by_fraction = pd.DataFrame(
    {
        f"top {share:.1%}": by_stage[int(share * local.shape[1]) - 1]
        for share in [0.002, 0.01, 0.05, 0.25, 1]
    }
)
print((by_fraction / by_fraction.iloc[0]).round(2).to_string())

# %% [markdown]
# The published curve keeps its shape over a 500-fold range, though the lead of 72 h over 24 h nearly vanishes at the smallest share.
# So the choice of 5% is not what makes this peak; the paper says the same of its own curves.
#
# The rule is meant to pick out the biomarker genes.
# Does it?
# We simulate a real tipping point, at which 60 of 1,500 genes triple the SD of their shared fluctuation.
# We compare each cell's top 5% with the genes that the default chooses for the whole stage.
# For a second opinion we add critlab's other detector, `cl.tl.soft_mode`, which looks for one combination of genes in which a stage is wider than the earlier ones.
# [Detectors compared](detectors_compared.ipynb) explains it.

# %%
rows = []
for _ in range(n_simulations):
    fold = cl.sim.time_course("fold", sizes=(75, 120), at=1, rng=rng)
    table, module = ccne(fold), fold.var["module"]
    cl.tl.soft_mode(fold, "stage", n_plantings=0, rng=seed)
    chosen = fold.varm["ccne_module"]["t1"]
    local = fold.to_df("ccne")[fold.obs["stage"] == "t1"]
    in_top = local.rank(axis=1, ascending=False, method="first") <= 75
    rows.append(
        {
            "CCNE score, critical over resting": table["score"].iloc[1] / table["score"].iloc[0],
            "module's share of a cell's top 5%": in_top.loc[:, module].sum(axis=1).mean() / 75,
            "zero counts' share of it": (in_top & (fold.to_df().loc[local.index] == 0))
            .sum(axis=1)
            .mean()
            / 75,
            "module's share of the default's genes": chosen[module].sum() / chosen.sum(),
            "rise of the default's genes": table.loc["t1", "rise"],
            "share of runs called by default CCNE": table.loc["t1", "critical"],
            "share of runs called by soft_mode": fold.uns["soft_mode"]["stages"].loc[
                "t1", "critical"
            ],
        }
    )
power = pd.DataFrame(rows).mean()
print(power.round(2).to_string())

# %% [markdown]
# It does not.
# The {term}`module` is 4% of the genes, and gets {n}`2%` of the top places.
# Instead {n}`96%` go to zero counts, mostly the simulation's dropouts: equation {eq}`trusting_the_peak-size` rewards a value far from its gene's mean, whether or not other genes move with it.
# So the score does not rise, even in equal groups, and a test of it has nothing to find.
#
# The signal is in the local scores all the same.
# The module makes up {n}`26% <default's genes>` of the genes that the default chooses, their rise is {n}`1.28 <rise of>`, and the default calls the stage in all five runs, as the soft mode does.
# What hides the module is the way in which the paper sums its local scores.
# The last exercise looks for the default's limits.
#
# ## What this means for the paper
#
# **What reproduces.**
# critlab's published form matches the authors' routine on a test matrix, apart from [one stated departure](ccne_step_by_step.ipynb).
# CCNE finds the bifurcation of [an 8-node network](eight_node.ipynb).
# On partial copies of the paper's data, the published score peaks where the paper says for the [hepatoblasts](hepatoblasts.ipynb) and the [fibroblasts](fibroblast_to_neuron.ipynb).
# It does not for the [iPSC course](ipsc_to_hepatocyte.ipynb), and we do not recover the paper's p-values: in the fibroblasts, the significant rise comes one stage before the peak.
#
# **What stage size alone would predict.**
# In each of the paper's four time courses, the stage reported as critical is the one with the fewest cells.
#
# | Time course | Cells in each stage (critical in bold) | Reported stage |
# |---|---|---|
# | Pericyte to neuron | 76, 86, **48**, 283, 61, 69 | day 7 |
# | Fibroblast to neuron | 73, 128, 55, **33**, 116 | day 20 |
# | Hepatoblasts | 54, 70, **41**, 65, 70, 77, 70 | E12.5 |
# | iPSC to hepatocyte | 80, **70**, 113, 81, 81 | definitive endoderm |
#
# The fibroblast and iPSC sizes are those of the public deposits, and the authors' own inputs may differ.
# We have no sizes for the fifth, colorectal, dataset.
# In groups of equal size the hepatoblast peak leaves E12.5.
# Day 20 stays highest in one of our two copies of the fibroblasts, though its rise is not significant.
#
# **What cannot be known from here.**
# None of this shows that those stages are not critical.
# The paper supports its calls with what the original studies found, and a short-lived state may well yield few cells.
# We also lack the authors' exact matrices and network, and their supplement.
# What we can say is that the published score does not separate a critical stage from a small one, so its peaks cannot decide the question.
#
# ```{quiz}
# A published CCNE curve peaks at a stage with half as many cells as the others, with $p = 10^{-10}$.
# What has been shown?
#
# - [ ] That the stage is critical, since so small a p-value cannot be chance.
#   It is not chance, but stage size is a systematic effect, and gives such p-values on shuffled labels.
# - [ ] That the stage is not critical, since the peak is an artefact.
#   A small stage can be critical too; the score just cannot tell.
# - [x] Little, until the stages are compared in groups of one size.
#   Only then is size ruled out as the cause.
# ```
#
# ## Takeaways
#
# - The published score depends on the number of cells.
#   On a well-connected network it tends to peak at the smallest stage, even when labels are shuffled.
# - A change of depth also raises alarms.
#   Counts can be thinned; with TPM, a rise that goes with depth is "confounded".
# - Row order changes local scores, but hardly the curve, and the choice of 5% matters little.
# - A sum of each cell's top scores hides a small module among many genes.
#   The default's test can find it.
# - The default is protected against size, order and depth, but is conservative: "no rise" is weak evidence.
# - Before believing any peak, look at the stage sizes, shuffle the labels, and ask a second detector.
#
# ## Exercises
#
# ```{exercise} Put the peak where you like
# :label: trusting_the_peak-code
#
# Make the published score peak at each of the four real myoblast stages in turn, only by discarding cells at random.
# Use `hubs`, for speed.
# ```
#
# ```{self-check}
# Leaving {n}`25` cells in a stage is enough to move the peak there, for all four stages.
# ```
#
# ```{solution-start} trusting_the_peak-code
# :class: dropdown
# ```

# %%
for target, rows in hubs.obs.groupby("stage", observed=True).indices.items():
    kept = np.setdiff1d(np.arange(hubs.n_obs), rng.permutation(rows)[25:])
    table = ccne(hubs[kept].copy(), method="published")
    print(f"25 cells left at {target}: the peak is at {table['score'].idxmax()}")

# %% [markdown]
# The peak goes wherever we remove cells.
# An unlucky sort or a strict quality filter can do the same by accident.
#
# ```{solution-end}
# ```
#
# ```{exercise} Are equal stages enough?
# :label: trusting_the_peak-vary
#
# Repeat the shuffles with five stages of 54 cells each.
# How often does the published procedure raise an alarm now, and why?
# ```
#
# ```{solution-start} trusting_the_peak-vary
# :class: dropdown
# ```

# %%
equal, count = hubs[:270].copy(), 0
for _ in range(n_shuffles):
    equal.obs["stage"] = rng.permutation(np.repeat([1, 2, 3, 4, 5], 54))
    count += ccne(equal, method="published")["critical"].any()
print(f"False alarm in {count} of {n_shuffles} shuffles")

# %% [markdown]
# Equal stages remove most of the alarms.
# A count of {n}`2` in 20 is too small to show whether any excess remains, though the test still ignores the error of the present score and tries four stages without correction.
# Equal sizes do nothing about depth.
#
# ```{solution-end}
# ```
#
# ```{exercise} Does "no rise" mean no tipping point?
# :label: trusting_the_peak-judge
#
# A colleague gets "no rise" at every stage from default CCNE, and writes that the process has no tipping point.
# Repeat the simulated tipping point with `effect=2` in place of 3, and then with 45 cells in the critical stage in place of 120.
# What may the colleague conclude?
# ```
#
# ```{solution-start} trusting_the_peak-judge
# :class: dropdown
# ```

# %%
for effect, size in [(2, 120), (3, 45)]:
    called = np.zeros(2, int)
    for _ in range(n_simulations):
        fold = cl.sim.time_course("fold", effect=effect, sizes=(75, size), at=1, rng=rng)
        cl.tl.soft_mode(fold, "stage", n_plantings=0, rng=seed)
        called += [t.loc["t1", "critical"] for t in (ccne(fold), fold.uns["soft_mode"]["stages"])]
    print(
        f"effect {effect}, {size:3} cells: of {n_simulations} runs, "
        f"CCNE calls {called[0]} and the soft mode {called[1]}"
    )

# %% [markdown]
# Little.
# Default CCNE found the tripling in 120 cells every time, but misses the doubling, and the tripling in 45 cells, in all five runs of each.
# The soft mode finds them all.
# [Detectors compared](detectors_compared.ipynb) measures both detectors with many more runs.
# A negative result needs a statement of power: when `cl.tl.soft_mode` calls nothing, it reports how large an effect it could have seen.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "dataset": "myoblasts and simulations",
    "shuffles": n_shuffles,
    "published_false_alarms": int(alarms["published, against cells"]),
    "default_false_alarms": int(alarms["default"]),
}
