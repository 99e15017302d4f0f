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
# # The soft mode
#
# **Do the cells part into two fates? And did they widen first?**
#
# Everything on this page is simulated.
#
# ```{admonition} In this chapter
# You will learn to
#
# - tell a fork from a newcomer;
# - measure a widening in a few lines of NumPy, fool it in four ways, and mend it each time;
# - read the verdicts of `cl.tl.soft_mode`, and the code that gives them.
#
# Allow 30 minutes, and 20 more for the exercises.
# It builds on [Why systems tip](why_systems_tip.ipynb).
# ```

# %% tags=["parameters"]
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import critlab as cl

cl.pl.use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# We make cells with 500 genes on a log scale.
# Each cell has a hidden state, which turns 20 genes up and 20 down, and every gene has noise of its own.
# Such a weighted set of genes is an *axis*, and a gene's weight is its {term}`loading`.

# %%
true_axis = np.repeat([1, -1, 0], [20, 20, 460]) / np.sqrt(40)


def cells(spread=1, mean=0, noise=1):
    """A stage of 200 cells by 500 genes."""
    state = rng.normal(mean, spread, 200)
    return np.outer(state, true_axis) + rng.normal(0, noise, (200, 500))


def components(stage):
    """The eight leading principal components, one in each row."""
    return np.linalg.svd(stage - stage.mean(axis=0), full_matrices=False)[2][:8]


before = cells()

# %% [markdown]
# ## First question: do the cells part?
#
# A *stage* is the cells of one time point.
# Here are two later stages, each with two groups.
# In one, the cells have left their old state in opposite directions.
# In the other they have stayed put, and a second cell type, a *newcomer*, has arrived.
#
# Two groups make a stage very wide, so they show along its first {term}`principal component`, the direction in which it varies most.
# We cut the cells in two there, and take the line from one group's mean to the other's.
# Then we ask where the earlier cells lay on that line: 0 at one group, and 1 at the other.

# %%
later = {
    "fork": cells(mean=np.repeat([-6, 6], 100)),
    "newcomer": cells(mean=np.repeat([0, 12], 100)),
}


def on_the_line(stage, now):
    """The places of a stage's cells between the two groups of `now`."""
    is_upper = (now - now.mean(axis=0)) @ components(now)[0] > 0
    lower, upper = now[~is_upper].mean(axis=0), now[is_upper].mean(axis=0)
    return (stage - lower) @ (upper - lower) / np.sum((upper - lower) ** 2)


# %% mystnb={"figure": {"caption": "Both later stages have two groups. Only at a fork did the earlier cells lie between them.", "name": "soft_mode-parting"}, "image": {"alt": "Two histograms with a later group at 0 and another at 1. On the left the earlier cells lie at 0.5, and on the right they lie on top of one group."}} tags=["hide-input"]
fig, panels = plt.subplots(1, 2, figsize=(6.6, 2.8), sharey=True)
for ax, (name, now) in zip(panels, later.items(), strict=True):
    for label, stage in {"before": before, "later": now}.items():
        ax.hist(on_the_line(stage, now), np.arange(-0.4, 1.4, 0.05), alpha=0.6, label=label)
    ax.set(title=f"A {name}", xlabel="Place between the two groups")
panels[0].set_ylabel("Cells")
panels[0].legend()
plt.show()

# %% [markdown]
# That is the heart of the test for a *{term}`fork`*, and the idea of looking back comes from the method SCUBA {cite:p}`marco2014`.
# On real cells, critlab tries several cuts of each stage, and asks five things of them.
#
# | A fork has | Otherwise it may be |
# |---|---|
# | Two bell curves with a deep valley between them, each with a fifth of the cells or more at some stage | One skewed population, or a few strays |
# | Genes that move together | One gene that is either on or off |
# | Both groups in the next stage, and in the last | One odd sample, or cells that later catch up |
# | A much narrower start, without the groups | Two cell types that were always there, or one population that was sorted into stages by distance from its middle |
# | Earlier cells that lay between the groups | A newcomer, or the early and late cells of one path |
#
# Each fate is then searched for a fork of its own.
# In the code, `cuts_in_two` proposes the axes and `find_fork` checks them.
#
# ````{dropdown} soft_mode/forks.py
# ```{literalinclude} ../critlab/methods/soft_mode/forks.py
# ```
# ````
#
# ## Second question: did they widen first?
#
# Near a tipping point, cells spread out along one axis, the *{term}`soft mode`* {cite:p}`chen2019,freedman2023`.
# In our tipping stage, the state has four times its earlier standard deviation (SD).
# The genes' own noise dilutes that, so every measured widening will be smaller.
# `tipping @ true_axis` multiplies each cell's genes by their loadings and adds them up, which gives the cell's position on the axis.

# %%
tipping = cells(spread=4)

# %% mystnb={"figure": {"caption": "The widening hardly shows in one of the 40 genes (left). Along the axis, their small changes add up (right).", "name": "soft_mode-adding"}, "image": {"alt": "Two pairs of histograms. For one gene, the stage before and the tipping stage nearly coincide. Along the axis, the tipping stage is about three times as wide."}} tags=["hide-input"]
fig, panels = plt.subplots(1, 2, figsize=(6.6, 2.8), sharey=True)
views = {"One gene": np.eye(500)[0], "The true axis": true_axis}
for ax, (name, axis) in zip(panels, views.items(), strict=True):
    for label, stage in {"before": before, "tipping": tipping}.items():
        ax.hist(stage @ axis, np.arange(-12, 12, 0.75), alpha=0.6, label=label)
    wider = (tipping @ axis).std() / (before @ axis).std()
    ax.set(title=f"{name}: SD × {wider:.1f}", xlabel="Position")
panels[0].set_ylabel("Cells")
panels[1].legend()
plt.show()

# %% [markdown]
# In real cells we must guess the axis, and the obvious guess is again the first principal component.
# So our first detector finds that, and asks how many times wider the cells have become along it.


# %%
def widening(before, now, axis):
    return (now @ axis).std() / (before @ axis).std()


def naive(before, now):
    return widening(before, now, components(now)[0])


print(f"Tipping: {naive(before, tipping):.1f} times as wide")

# %% [markdown]
# It seems to work.
# Now we try to fool it.
#
# ### 1. Measure with other cells
#
# With more genes than cells, some direction always looks wide by luck.
# Here is a stage in which nothing has changed.
# We let 80 of its cells choose the axis, and keep the other 120 aside {cite:p}`cox1975`.

# %%
unchanged = cells()
axis = components(unchanged[:80])[0]
print(f"The cells that chose the axis: {widening(before, unchanged[:80], axis):.1f}")
print(f"The other cells: {widening(before, unchanged[80:], axis):.1f}")

# %% [markdown]
# The cells that chose the axis seem as wide as a tipping stage.
# The others do not share their luck, and give about 1, which is the truth.
#
# ### 2. Look for what is new
#
# Real cells vary in many ways, such as size, that were there all along.
# If the cells vary more in one of those ways than along the soft mode, the first component finds that instead.

# %%
other_axis = np.repeat([0, 1], [400, 100]) / 10
busy_before = before + np.outer(rng.normal(0, 8, 200), other_axis)
busy_tipping = tipping + np.outer(rng.normal(0, 8, 200), other_axis)
for number, axis in enumerate(components(busy_tipping[:80])[:3], start=1):
    print(f"Component {number}: {widening(busy_before, busy_tipping[80:], axis):.1f}")

# %% [markdown]
# The widening is in the second component.
# So we choose the component whose variance has *grown* by the largest factor {cite:p}`abid2018`.
# But a component of pure noise is wide by luck now and was narrow before, so its factor is large too.
# Our last component, the eighth, is such noise.
# Adding its variance to every old variance brings the factor of a noise component down to about 1.


# %%
def growing_axis(before, now):
    axes = components(now)
    old, new = (before @ axes.T).var(axis=0), (now @ axes.T).var(axis=0)
    return axes[np.argmax(new / (old + new[-1]))]


# %% [markdown]
# ### 3. Do not let a few cells decide
#
# A handful of doublets (two cells read as one) or dying cells can inflate an SD.
# A safer width is the mean distance from the median {cite:p}`brown1974`, without the furthest tenth of the cells.


# %%
def width(positions):
    distances = np.sort(np.abs(positions - np.median(positions)))
    return distances[: int(0.9 * len(distances))].mean() / 0.657  # the SD, for a bell curve


odd = cells()
odd[::25] += 20 * true_axis  # eight cells lie far out
print(f"By the SD: {widening(before, odd, true_axis):.1f}")
print(f"By the width: {width(odd @ true_axis) / width(before @ true_axis):.1f}")

# %% [markdown]
# ### 4. Allow for noisier genes
#
# In a poorly sequenced sample, every gene is noisier, so the cells are wider along *any* axis.
# A soft mode is different: its genes move together.
# To tell the two apart, we ask how much variance the axis would have gained if its genes varied independently.
# Variances of independent causes add up, and multiplying a gene by its loading multiplies its variance by the loading squared.
# So the gain is $\Delta$ (delta): each gene's own gain in variance, times its squared loading, added up.


# %%
def gained(before, now, axis):
    return max(axis**2 @ (now.var(axis=0) - before.var(axis=0)), 0)


noisy = cells(noise=2)
gains = pd.DataFrame(columns=["along the axis", "gene by gene"], dtype=float)
for name, now in {"noisy": noisy, "tipping": tipping}.items():
    along = (now @ true_axis).var() - (before @ true_axis).var()
    gains.loc[name] = [along, gained(before, now, true_axis)]
gains.round(1)

# %% [markdown]
# In the noisy stage, the genes' own gains account for the widening.
# In the tipping stage they account for almost none of it.
#
# ### Put it together
#
# The score is the stage's width $w$, divided by the width that we had reason to expect.
# A variance is a squared width, so with an earlier width of $w_0$,
#
# $$
# \text{score} = \frac{w}{\sqrt{w_0^2 + \Delta}} .
# $$ (soft_mode-score)


# %%
def score(before, now):
    i, j = int(0.4 * len(before)), int(0.4 * len(now))
    axis = growing_axis(before[:i], now[:j])  # 40% of the cells choose
    before, now = before[i:], now[j:]  # and the others measure
    old, new = before @ axis, now @ axis
    expected = width(old) ** 2 + gained(before, now, axis)
    return width(new) / np.sqrt(expected)


pairs = {
    "tipping": (before, tipping),
    "tipping, in busy cells": (busy_before, busy_tipping),
    "unchanged": (before, unchanged),
    "a few odd cells": (before, odd),
    "noisy": (before, noisy),
}
rows = {name: [naive(*pair), score(*pair)] for name, pair in pairs.items()}
pd.DataFrame(rows, ["naive", "corrected"]).transpose().round(1)

# %% [markdown]
# The naive detector misses one of the two tipping points, and sees a widening in all three look-alikes.
# The corrected one gets all five right: it is above 2 for both tipping points, and about 1 or less for the rest.
#
# ## The real thing
#
# `cl.tl.soft_mode` asks both questions of a whole course of counts, and adds four things.
#
# - **All earlier stages** set $w_0$, so that a gradual rise is not cut into steps too small to see.
# - **Every cell measures.** The cells are dealt into ten *folds*, and each fold is placed along the axis that the other nine found.
# - **Before a fork**, the stages are measured along the line between the two fates, which is far easier to find.
# - **It tests** whether the score exceeds 1, and corrects for the number of stages. If {term}`replicates <replicate>` (separate dishes or animals) disagree, their scatter sets the error.
#
# In this simulation, a module of 60 genes among 1,500 widens threefold at stage t3, and the cells then choose between two fates.

# %% mystnb={"figure": {"caption": "The simulated cells widen at t3, while their mean stays put, and then part.", "name": "soft_mode-branch"}, "image": {"alt": "Cells of six stages along one axis: narrow until t2, one wide group at t3, and two groups at t4 and t5."}}
branch = cl.sim.time_course("branch", rng=seed)
cl.tl.soft_mode(branch, "stage", rng=seed)
cl.pl.soft_mode(branch)
plt.show()

# %%
genes = cl.tl.event_genes(branch).head(60)
print(f"True members among the top 60 genes: {branch.var['module'][genes.index].sum()}")
stages = branch.uns["soft_mode"]["stages"]
stages[["score", "ci_low", "ci_high", "verdict"]].round(1)

# %% [markdown]
# Stage t3 is {n}`2.6 <t3>` times as wide as expected and still in one piece, so it is critical, and its genes are the right ones.
# `ci_low` and `ci_high` are the ends of the score's 95% confidence interval.
# Read the genes only at a stage that rose: elsewhere the axis is noise.
#
# ## Reading a verdict
#
# | Verdict | What was seen |
# |---|---|
# | no rise | The score is not significantly above 1 |
# | wider | The score is significantly above 1, but under 1.25 (`min_effect`), or something else explains it |
# | critical | The score is significantly above 1, at least 1.25, and nothing else explains it |
# | {term}`split` | The cells have already forked, so there is no score |
# | not tested | There is no earlier stage, or there are under 15 cells |
#
# Another column of the table, `explanation`, says what else could be at work.
# Along the axis of a later fork only depth counts, since the fork shows that the widening was real.
#
# | Explanation | Meaning |
# |---|---|
# | {term}`movement` | The cells are travelling, and different speeds could explain the spread. [The next chapter](out_of_step.ipynb) explores this |
# | second population | The stage holds two groups, but they are no fork: a newcomer, perhaps |
# | depth | The cells' places follow their sequencing depth, where counts could not be {term}`thinned <thinning>` to equal depths |
# | cell cycle, stress, red cells, cell quality, sex | Such genes are left out of the score, but are among those most correlated with the axis |
# | stays wide, as at first | A tipping point should be a peak, but the next stage is as wide, or the first stage was |
# | stage cuts | The cells seem sorted into stages by their distance from the start, as by a {term}`pseudotime`. Later stages are then wider whatever the cells do |
# | samples | Beside "no rise": the score is high, but the replicates disagree |
# | no later stage | Beside "no rise": a warning cannot be ruled out at the last stage, since it may show only along a later fork |
#
# One function, `judge`, gives every scored stage its verdict.
#
# ````{dropdown} soft_mode/verdicts.py
# ```{literalinclude} ../critlab/methods/soft_mode/verdicts.py
# ```
# ````
#
# The main thresholds are also tried a little stricter and a little looser, and a verdict that then changes is marked `borderline`.
#
# When nothing is found, the summary says what that silence is worth.
# critlab adds artificial widenings of several sizes to your own cells, and reports as `detectable` the smallest that it calls critical in nine trials of ten.
# [Detectors compared](detectors_compared.ipynb) measures how often the verdicts are wrong.
#
# ```{quiz}
# The soft mode says "no rise" at day 2 and "split" at day 4. What should you do next?
#
# - [ ] Report day 4 as the tipping point.
#   By day 4 there are already two populations, so any decision was taken earlier.
# - [ ] Conclude that there is no tipping point.
#   There may have been one that no sample caught.
# - [x] Sample between days 2 and 4.
#   If one population parted, it widened in between.
# ```
#
# ## Takeaways
#
# - A fork is two lasting groups, on either side of where the cells used to be. It is a finding with or without a warning.
# - A widening that hardly shows in any one gene is plain along the right axis. Choose that axis with some cells, and measure it with others.
# - The score says how much wider a stage is. The explanation says whether something duller could be the cause.
#
# ## Exercises
#
# ```{exercise} Our detector on counts
# :label: soft_mode-code
#
# Scale the cells of `branch` to the same total count and take logarithms.
# Run our `score` on each stage against t0.
# Where does it peak, and what does it lack?
# ```
#
# ```{solution-start} soft_mode-code
# :class: dropdown
# ```

# %%
totals = branch.X.sum(axis=1, keepdims=True)
logged = np.log1p(branch.X / totals * np.median(totals))
first, *later = (logged[branch.obs["stage"] == stage] for stage in stages.index)
pd.DataFrame({"score": [score(first, now) for now in later]}, stages.index[1:]).round(1)

# %% [markdown]
# It sees the widening at t3, but peaks after the fork, since two groups are wider than one.
# It never asks whether the cells are still in one piece.
#
# ```{solution-end}
# ```
#
# ```{exercise} How small a widening?
# :label: soft_mode-vary
#
# Give `cells` a `spread` of 1.5, 2, 3 and 4, and compare `score` with the widening along the true axis.
# Average ten stages of each.
# Why does the score fall short?
# ```
#
# ```{solution-start} soft_mode-vary
# :class: dropdown
# ```

# %%
rows = {}
for spread in [1.5, 2, 3, 4]:
    runs = [(cells(), cells(spread)) for _ in range(10)]
    rows[spread] = np.mean([[widening(*pair, true_axis), score(*pair)] for pair in runs], axis=0)
pd.DataFrame(rows, ["true axis", "score"]).transpose().rename_axis("spread").round(1)

# %% [markdown]
# A weak mode is hard to find among 500 noisy genes, so the axis is partly or wholly wrong, and the cells are less wide along it.
# Measuring with other cells makes the score err downwards, which is the safe side.
#
# ```{solution-end}
# ```
#
# ```{exercise} A verdict to judge
# :label: soft_mode-judge
#
# Simulate `"proliferation"`, a burst of cell division at t3.
# Replace the gene names by numbers, as for a species that critlab does not know.
# How is the widening at t3 explained, and does it help to pass some of the genes in `var["cell_cycle"]` as `cell_cycle=`?
# ```
#
# ```{self-check}
# Without a list, the score is {n}`3.9`.
# ```
#
# ```{solution-start} soft_mode-judge
# :class: dropdown
# ```

# %%
unnamed = cl.sim.time_course("proliferation", rng=seed)
unnamed.var_names = [f"gene{i}" for i in range(unnamed.n_vars)]
own_list = unnamed.var_names[unnamed.var["cell_cycle"]][:30]
for label, cell_cycle in [("Without a list", True), ("With a list", own_list)]:
    cl.tl.soft_mode(unnamed, "stage", cell_cycle=cell_cycle, n_plantings=0, rng=seed)
    found = unnamed.uns["soft_mode"]
    row, known = found["stages"].loc["t3"], found["input"]["n_cell_cycle_genes"]
    print(f"{label}: {known} cycle genes known, score {row['score']:.1f}, {row['explanation']}")

# %% [markdown]
# Without a list, the dividing cells look like a second population.
# The clue is that no cell-cycle gene was recognised.
# Naming 30 of the programme's genes is enough for the right explanation, since the rest move with them.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {"critical": ", ".join(stages.index[stages["critical"]])}
