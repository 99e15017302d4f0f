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
# # Out of step, or about to tip?
#
# **My cells spread out halfway through the course. Is that a tipping point?**
#
# Everything on this page is simulated.
# Error rates are read from the stored benchmark of [Detectors compared](detectors_compared.ipynb).
#
# ```{admonition} In this chapter
# You will learn to
#
# - make a peak of variability with no tipping point behind it;
# - tell the two apart, by comparing the spread with the movement;
# - recognise the cases in which that fails.
#
# Allow 20 minutes, and 15 more for the exercises.
# It builds on [The soft mode](soft_mode.ipynb).
# ```

# %% tags=["parameters"]
seed = 0

# %%
import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import critlab as cl

cl.pl.use_style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Two ways to be wide
#
# Runners start a race together and finish in one place, but halfway round they are strung out.
# Cells do the same, since some differentiate faster than others.
#
# We simulate two experiments of seven days, with 100 cells a day.
# In both, a cell's *state* goes from -1 to 1.
#
# - **Out of step.** Every cell follows the same smooth path, at a speed of its own. With a `spread` of 0.3, speeds differ by about 30%.
# - **About to tip.** The cells stay where they are, fluctuate more widely on day 3, and have switched by day 4.

# %%
day = np.repeat(np.arange(7), 100)


def ages(spread):
    """How far each cell has come by its own clock."""
    return day * rng.lognormal(0, spread, len(day))


def out_of_step(spread):
    path = 2 / (1 + np.exp(-1.5 * (ages(spread) - 3))) - 1
    return path + rng.normal(0, 0.1, len(day))


def about_to_tip(means=(-1, -1, -1, -1, 1, 1, 1)):
    return rng.normal(np.array(means)[day], np.where(day == 3, 0.4, 0.1))


# %% [markdown]
# To "sequence" the cells, we let the state turn 20 genes up and 20 down, among 200, and draw counts.
# Then we run the soft mode.


# %%
def analysed(*states):
    weights = np.repeat([1, -1, 0], [20, 20, 160])
    means = np.hstack([5 * np.exp(np.outer(state, weights)) for state in states])
    adata = anndata.AnnData(rng.poisson(means).astype(float))
    adata.var_names = [f"gene{number}" for number in range(adata.n_vars)]
    adata.obs["stage"] = [f"d{number}" for number in day]
    cl.tl.soft_mode(adata, "stage", n_plantings=0, rng=seed)
    return adata


courses = {"out of step": analysed(out_of_step(0.3)), "about to tip": analysed(about_to_tip())}

# %% mystnb={"figure": {"caption": "Both simulated populations are widest on day 3. The upper one is then halfway along its path, and the lower one has not yet left.", "name": "out_of_step-two"}, "image": {"alt": "Two courses of seven days along one axis. In the first the mean climbs smoothly, and the cells are spread out where it climbs fastest. In the second the mean is level until a wide day 3, and then jumps."}} tags=["hide-input"]
fig, axes = plt.subplots(2, figsize=(6.4, 6.4))
for ax, (name, adata) in zip(axes, courses.items(), strict=True):
    cl.pl.soft_mode(adata, "d3", ax=ax).set(title=name, ylabel="Position")
    plt.setp(ax.get_xticklabels(), rotation=0, ha="center")
plt.show()

# %% [markdown]
# A plain score of variability peaks on day 3 in both.
# Yet the soft mode puts the first down to *{term}`movement`*, and calls only the second critical.
#
# ## Compare the spread with the movement
#
# Cells that are out of step can be widely spread only if the population has moved a long way.
# The score, equation {eq}`soft_mode-score`, only compares a stage's width $w$ with the earlier width $w_0$.
# So critlab also works out the distance $d$ that the mean has moved, and the width $\sqrt{w_0^2 + d^2}$ that fast and slow cells could reach.
# A stage is critical only if it is clearly wider than that.
# We can do the sum by hand for day 3.


# %%
def by_hand(adata):
    position = adata.obsm["soft_mode"]["d3"].groupby(day)
    w, w0 = position.std()[3], position.std()[:3].mean()
    d = abs(position.mean()[3] - position.mean()[0])
    return {"w": w, "w0": w0, "d": d, "could reach": np.hypot(w0, d)}


pd.DataFrame({name: by_hand(adata) for name, adata in courses.items()}).round(1)

# %% [markdown]
# Both populations are more than twice as wide as before.
# But the first has moved so far that fast and slow cells could reach a width of {n}`5.3 <could reach>`, twice its own.
# The second has hardly moved, so nothing explains its width.
# critlab's own sum is a little stricter: it also counts each gene's move by itself, since on a bending path they can cancel along the axis.
#
# ```{play} out-of-step
# ```
#
# ## Where the rule fails
#
# **It can miss a real tipping point.**
# A valley often shifts as it flattens, so that the cells creep towards the edge before they tip.
# Here we draw new cells that widen as before, but whose mean state has moved by up to 0.8 by day 3, of the 2 that it has to go.

# %%
creeps = {}
for way in [0, 0.2, 0.4, 0.8]:
    means = [*np.linspace(-1, -1 + way, 4), 1, 1, 1]
    creeps[way] = analysed(about_to_tip(means)).uns["soft_mode"]["stages"].loc["d3"]
pd.DataFrame(creeps.values(), pd.Index(creeps, name="moved by"))[["verdict", "explanation"]]

# %% [markdown]
# A long creep loses the call.
# So "movement" means that it *could* explain the spread, and does not rule out a tipping point.
#
# **It can be fooled by a path that turns back.**
# If genes rise and then fall, they are already falling in fast cells while still rising in slow ones, which looks like two fates.
# critlab's benchmark, a stored set of simulations, has such courses ("waves") and two kinds with a straight path; none has a tipping point.

# %% tags=["hide-input"]
alarms = pd.read_csv("../data/benchmarks/detectors_false_alarms.csv", index_col="course")
alarms = alarms.query("detector == 'soft_mode' and genes == 300")
alarms = alarms.loc[["nearly_in_step", "out_of_step", "waves"], ["runs", "count"]]
alarms.rename(columns={"count": "false alarms"})

# %% [markdown]
# Straight paths never raise a {term}`false alarm` here, but waves do so in {n}`59` of 200 runs.
# Before you believe a fork, check that its two groups are not the early and the late cells of one path.
# Real fates stay apart at later stages, while laggards catch up.
#
# ```{quiz}
# A stage is four times as wide as those before it, and its explanation is "movement". What may you conclude?
#
# - [ ] The widening is a technical artefact.
#   The cells really are spread out. The question is why.
# - [x] Fast and slow cells on one path could account for it.
#   The mean has moved far enough for that.
# - [ ] There is no tipping point at this stage.
#   One that the cells creep towards would look the same.
# ```
#
# ## Takeaways
#
# - Cells that are out of step are widest where the population changes fastest. A peak of variability is therefore no proof of a tipping point.
# - The soft mode asks for more spread than the movement explains.
# - That caution loses some real tipping points. Starting the cells in step, and sampling before they move, gives the clearest test.
#
# ## Further reading
#
# - {cite:t}`tritschler2019` review how cells at different points on a path are put in order, and what that assumes.
# - {cite:t}`weinreb2018` show why snapshots alone cannot settle which dynamics made them.
#
# ## Exercises
#
# ```{exercise} Put the cells in step
# :label: out_of_step-synchronise
#
# Set the spread of speeds to 0, and then to 0.1.
# How wide is day 3, compared with day 0?
# You can work with the states themselves.
# ```
#
# ```{solution-start} out_of_step-synchronise
# :class: dropdown
# ```

# %%
widths = pd.DataFrame({spread: out_of_step(spread) for spread in [0, 0.1, 0.3]}).groupby(day).std()
(widths.loc[3] / widths.loc[0]).round(1).rename_axis("spread").to_frame("times as wide")

# %% [markdown]
# With equal speeds the peak is gone.
# But a difference of only 10% is enough to make day 3 two or three times as wide, so expect such a peak in almost any real course.
#
# ```{solution-end}
# ```
#
# ```{exercise} Ask another detector
# :label: out_of_step-ccne
#
# Run CCNE as published on both `courses`, with a network that joins each gene to the next five.
# Where are its peaks, and can it tell the two apart?
# ```
#
# ```{solution-start} out_of_step-ccne
# :class: dropdown
# ```

# %%
network = pd.DataFrame(
    [(f"gene{i}", f"gene{i + step}") for i in range(195) for step in range(1, 6)]
)
scores = {}
for name, adata in courses.items():
    cl.tl.ccne(adata, "stage", network=network, method="published")
    scores[name] = adata.uns["ccne"]["stages"]["score"]
pd.DataFrame(scores).round(2)

# %% [markdown]
# It peaks on day 3 in both, and the higher peak belongs to the course with no tipping point.
#
# ```{solution-end}
# ```
#
# ```{exercise} Both at once
# :label: out_of_step-both
#
# Real cells can mature out of step in some genes while they tip in others.
# `analysed` takes several states, and gives each its own genes.
# Give it one of each kind, ten times with a spread of 0.1 and ten times with 0.3.
# How often is day 3 critical?
# ```
#
# ```{solution-start} out_of_step-both
# :class: dropdown
# ```

# %%
found = {}
for spread in [0.1, 0.3]:
    runs = [analysed(out_of_step(spread), about_to_tip()) for _ in range(10)]
    found[spread] = sum(run.uns["soft_mode"]["stages"].loc["d3", "critical"] for run in runs)
pd.Series(found).rename_axis("spread").to_frame("critical, of 10")

# %% [markdown]
# At each stage critlab tries two axes: the one that grew most, and the one that grew most beyond its movement.
# The second finds the tipping point in all {n}`10` runs, with either spread.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    name: adata.uns["soft_mode"]["stages"].loc["d3", "verdict"] for name, adata in courses.items()
}
