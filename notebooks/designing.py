# ---
# jupyter:
#   critlab:
#     datasets: [zreika2022, guo2010]
#     deposits: []
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Designing the experiment
#
# **How many dishes, how many cells, and did my treatment change anything?**
#
# The outputs on this page come from simulations, from `zreika2022`, chicken blood progenitors {cite:p}`zreika2022`, and from the mouse embryos of `guo2010` {cite:p}`guo2010`.
# Error rates are read from a stored benchmark, which `python tests/benchmarks/follow_up.py` reruns.
#
# ```{admonition} In this chapter
# You will learn to
#
# - use replicates to tell a real widening from one odd dish;
# - test whether a treatment moved a tipping point, or removed it;
# - work out from a pilot how many cells and dishes you need.
#
# Allow 30 minutes, and 20 more for the exercises.
# It builds on [A decision in a real embryo](embryo_decision.ipynb).
# ```

# %% tags=["parameters"]
seed = 0

# %%
import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown

import critlab as cl

cl.pl.use_style()

# %% [markdown]
# ## Replicates
#
# Cells from one dish share its medium, its handling and its accidents.
# However many of them you sequence, you have seen one dish.
# A *{term}`replicate`* is another dish, grown and measured separately.
#
# This function simulates nine dishes, A to I, and returns those that you name.
# Each gives 100 cells at five stages, t0 to t4.
# At stage number `at`, one group of genes spreads `effect` times as widely as before, and after it the cells move to a new state.


# %%
def dishes(names, effect, at=2):
    cells = cl.sim.time_course("fold", n_genes=300, sizes=[900] * 5, effect=effect, at=at, rng=seed)
    cells.obs["dish"] = np.resize(list("ABCDEFGHI"), cells.n_obs)
    del cells.obs["batch"]  # the simulator's own
    return cells[cells.obs["dish"].isin(list(names))].copy()


# %% [markdown]
# Here are two experiments of three dishes each.
# In the first, every dish doubles its width at t2.
# In the second, two dishes do not widen at all, and something goes badly wrong in the third.
# We analyse each twice: with the cells pooled, and with `batch_key` naming the column that says which dish a cell came from.

# %%
experiments = {
    "all widen": dishes("ABC", effect=2),
    "one odd": anndata.concat([dishes("AB", effect=1), dishes("C", effect=5)], uns_merge="first"),
}
at_t2 = {}
for name, cells in experiments.items():
    for how, batch_key in {"pooled": "", "by dish": "dish"}.items():
        cl.tl.soft_mode(cells, "stage", batch_key=batch_key, n_plantings=0, rng=seed)
        at_t2[name, how] = cells.uns["soft_mode"]["stages"].loc["t2"]
pd.DataFrame(at_t2.values(), at_t2.keys())[["score", "ci_low", "verdict"]].round(2)

# %% [markdown]
# Pooled, the two experiments look alike, and both are called critical.
# With `batch_key`, critlab measures a width in each dish and asks whether the dishes agree.
# The real widening keeps its call.
# In the experiment with one odd dish, the lower end of the score's interval (`ci_low`) falls from {n}`1.39` to {n}`0.85`, which is below 1, and the call goes.
#
# `cl.pl.samples` shows why, with a dot for each dish.
# Look at this plot before you believe any call.

# %% mystnb={"figure": {"caption": "Two simulated experiments with much the same average width at t2. On the left all three dishes widen, and on the right only one.", "name": "designing-samples"}, "image": {"alt": "Width and mean position of three dishes over five stages, for two experiments. At t2 the left has three raised dots, and the right one very high dot and two at the resting level."}}
fig, axes = plt.subplots(2, 2, figsize=(6.4, 4.4), sharex=True)
for column, (name, cells) in zip(axes.T, experiments.items(), strict=True):
    widths, means = cl.pl.samples(cells, ax=column)
    widths.set(title=name, ylim=(0, 10))
plt.show()

# %% [markdown]
# ## Did the treatment change it?
#
# Now we add two simulated drugs, with three dishes each.
# Drug 1 delays the tipping point by one stage.
# Under drug 2 the cells still change state, but do not widen first.
#
# It is tempting to run each treatment, or *{term}`arm`* of the experiment, by itself, and compare the verdicts.
# But a call in one arm and none in another may be two nearly equal scores, on either side of a threshold.
# `compare_conditions` finds one axis for all arms, and tests the difference itself: the `ratio` of an arm's width to the control's.

# %%
arms = {
    "control": dishes("ABC", effect=3),
    "drug 1": dishes("DEF", effect=3, at=3),
    "drug 2": dishes("GHI", effect=1),
}
trial = anndata.concat(arms, label="arm", uns_merge="first")
cl.tl.compare_conditions(trial, "stage", "arm", control="control", batch_key="dish", rng=seed)
trial.uns["compare_conditions"]["arms"][["stage", "outcome"]]

# %% mystnb={"figure": {"caption": "A simulated trial. Drug 1 moves the wide stage from t2 to t3, and drug 2 removes it. A star marks a stage at which an arm's width differs from the control's.", "name": "designing-trial"}, "image": {"alt": "Width and mean position over five stages for three arms. The control's width peaks at t2, that of drug 1 at t3, and that of drug 2 is flat. All three means end at the same level."}}
cl.pl.compare_conditions(trial)
plt.show()

# %% [markdown]
# Both outcomes are right: the tipping point "moved" under drug 1, and "went", or disappeared, under drug 2.
# Notice that drug 2 has the same *mean* as the control at every stage, so a test of differential expression would have little to find.
#
# One success could be luck, so the benchmark repeats such trials 200 times each.
# "Uneven" samples differ in width by chance, typically by a factor of 1.5; in uneven cultures, a dish keeps its difference at every stage.
# The rows that name a dataset deal its real cells, or its batches, into two arms.

# %% tags=["hide-input"]
rates = pd.read_csv("../data/benchmarks/follow_up_conditions.csv", index_col="course")
percent = 100 * rates["rate"]
are_identical = percent.index.str.startswith("identical")
percent[~are_identical].rename_axis("the event is").to_frame("right outcome, %")

# %% tags=["hide-input"]
percent[are_identical].rename_axis("the arms are").to_frame("said to differ, %")

# %% [markdown]
# With simulated dishes that agree, a removed or delayed tipping point is recognised in every run.
# With uneven samples, a removed one is recognised in only {n}`49 <removed, uneven>`% of runs, and you would want more than three dishes.
# Identical arms are said to differ in at most {n}`6.5 <uneven cultures>`% of runs, which is within chance of the 5% that the test allows.
# The row without replicates is safe only because its simulated dishes agree exactly.
#
# ## A real experiment with two arms
#
# Zreika and colleagues started chicken progenitors on their way to red blood cells.
# After 24 h they left some to differentiate, and put the others back into the medium that keeps them progenitors.
# There are eight batches, each measured at every stage and in both arms.
# The cells from 0 h and 24 h have no condition, so they count for both.

# %%
blood = cl.datasets.zreika2022()
cl.tl.compare_conditions(blood, "stage", "condition", batch_key="batch", rng=seed)
Markdown(blood.uns["compare_conditions"]["summary"])

# %% mystnb={"figure": {"caption": "Real cells in eight batches. The cells that go on differentiating grow narrower (top), and only they move along the axis (bottom).", "name": "designing-blood"}, "image": {"alt": "Width and mean position of eight batches at 0, 24 and 48 hours. At 48 hours the width of the differentiating arm falls and its mean rises, and that of the arm put back stays near zero."}}
cl.pl.compare_conditions(blood)
plt.show()

# %% [markdown]
# Neither arm has a tipping point or a fork for the treatment to move.
# But the cells that were put back are {n}`1.46` times as wide as the others, with an interval from {n}`1.18` to {n}`1.79`.
#
# The lower panel shows the larger difference.
# Cells that were put back stay near where they began, which agrees with the study's finding that they resemble undifferentiated cells.
# `compare_conditions` tests widths alone, so always look at the means too.
#
# ## How many cells, and how many dishes?
#
# A common aim is a {term}`power` of 0.8: an 80% chance of finding an effect that is there.
# `cl.tl.plan` estimates it from a *pilot*, a first run of the soft mode, by repeating that run on fewer of its cells.
# Suppose that the mouse embryos were our pilot, and that we want to find the 16-cell stage again.

# %%
pilot = cl.datasets.guo2010()
pilot = pilot[pilot.obs["stage"] != "1-cell"].copy()
cl.tl.soft_mode(pilot, "stage", rng=seed)
power, advice = cl.tl.plan(pilot, cells=[20, 40, 80, 160], replicates=1)
power.set_index("cells")[["power", "power_low"]].round(2)

# %%
Markdown(advice)

# %% [markdown]
# If the pilot's score is the true one, 40 cells in each stage give a power of {n}`0.90 <40>`.
# But we tend to follow up the pilots that were lucky.
# `power_low` supposes that the truth lies at the low end of the pilot's interval, and then 40 cells give only {n}`0.14 <40>`.
#
# This pilot was run without replicates, so it cannot say how much samples differ.
# We can supply a guess: `replicate_sd=0.3` means that their widths differ by about 30%.

# %%
power, _ = cl.tl.plan(pilot, cells=[20, 80], replicates=[2, 8], replicate_sd=0.3)
power.pivot_table("power", index="cells", columns="replicates").round(2)

# %% [markdown]
# Here `cells` is the number in each sample, and `replicates` the number of samples at each stage.
# Two samples of 80 cells and eight samples of 20 cost the same sequencing, but give a power of {n}`0.34` and {n}`0.98`.
# When samples differ, more samples help far more than more cells.
#
# ## Can the plan be trusted?
#
# The benchmark makes plans from four real courses, and then tries each on 40 fresh draws of the cells.
# For `schrode2014`, whose fork gives no warning, success means finding the fork.

# %% tags=["hide-input"]
real = pd.read_csv("../data/benchmarks/follow_up_subsets.csv").astype({"cells": int})
real = real.set_index(["dataset", "cells"])[["power", "rate"]]
real.set_axis(["planned", "achieved"], axis=1).round(2)

# %% [markdown]
# The two agree to within 0.2, as they should, since both come from the same cells.
# Only a simulation can give wholly new cells, or more of them, so the benchmark also carries out six simulated plans, 30 times each.

# %% tags=["hide-input"]
plans = pd.read_csv("../data/benchmarks/follow_up_plans.csv", index_col="course")
plans = plans[["power", "rate"]].set_axis(["planned", "achieved"], axis=1)
plans.rename_axis("(cells, replicates)").round(2)

# %% [markdown]
# New experiments often fall short of the plan, most of all with three uneven dishes: {n}`0.37 <(60, 3)>` against {n}`0.64 <(60, 3)>`.
# A pilot's own cells share its luck, so take the plan as the least that you need.
#
# A pilot that finds nothing has its own figure, `detectable`: the smallest planted widening that is called in nine trials of ten.
# The benchmark takes it from 60 cells a stage of eleven real courses, at two stages each.
# It then multiplies that widening into the raw values of 20 other draws, and runs the whole analysis on each.

# %% tags=["hide-input"]
planted = pd.read_csv("../data/benchmarks/follow_up_planted.csv")
planted.index = planted["dataset"] + ", " + planted["stage"]
has_figure = np.isfinite(planted["detectable"])
too_cautious = planted.loc[~has_figure, "rate"] >= 0.8
print(f"Stages without a figure: {len(too_cautious)}")
print(f"Of those, where a sixfold widening is found: {too_cautious.sum()}")
planted.loc[has_figure, ["detectable", "rate"]].rename(columns={"rate": "achieved"})

# %% [markdown]
# Where there is a figure, the widening is found in {n}`0.85` of the draws or more.
# But at {n}`17` of the 22 stages there is none, because even a sixfold widening of random genes is missed, or put down to movement or depth.
# That is too cautious at only {n}`2` of them.
# So in most real courses, finding no tipping point does not show that there is none.
#
# ```{quiz}
# You have one control dish and one treated dish, with 5,000 cells from each. The treated cells are wider, with a tiny p-value. What have you shown?
#
# - [ ] That the treatment widens the cells.
#   Anything else that differs between the two dishes could have done it.
# - [x] That these two dishes differ.
#   To blame the treatment, you need to know how much dishes differ without it.
# - [ ] Nothing, until you sequence more cells.
#   More cells would only measure the same two dishes more exactly.
# ```
#
# ## Takeaways
#
# - Grow three dishes or more, name them with `batch_key`, and look at `cl.pl.samples`.
# - To compare arms, test their ratio with `cl.tl.compare_conditions`, and report its interval.
# - `cl.tl.plan` turns a pilot into numbers of cells and dishes. It can be too hopeful, so leave a margin.
#
# ## Further reading
#
# - {cite:t}`squair2021` show that tests which ignore replicates find hundreds of changed genes where there are none.
# - {cite:t}`button2013` explain why a small study that does find an effect tends to overrate it.
#
# ## Exercises
#
# ```{exercise} A weaker drug
# :label: designing-weak
#
# A third drug only lessens the widening, from `effect=3` to `effect=2`.
# Compare it with the control.
# What is the outcome, and does that word tell the whole story?
# ```
#
# ```{self-check}
# The ratio at t2 is {n}`0.67`.
# ```
#
# ```{solution-start} designing-weak
# :class: dropdown
# ```

# %%
weak = anndata.concat(
    {"control": arms["control"], "drug 3": dishes("DEF", effect=2)}, label="arm", uns_merge="first"
)
cl.tl.compare_conditions(weak, "stage", "arm", batch_key="dish", rng=seed)
Markdown(weak.uns["compare_conditions"]["summary"])

# %% [markdown]
# The tipping point "stayed", since both arms widen at t2.
# Yet the drug works: the ratio is {n}`0.67`, close to the true two thirds.
# The outcome says at which stage the cells widen, and the ratio says how their width compares with the control's.
#
# ```{solution-end}
# ```
#
# ```{exercise} Test the means
# :label: designing-means
#
# The table `blood.uns["compare_conditions"]["samples"]` has each sample's mean `position`.
# At 48 h, subtract the two arms within each batch.
# In how many of the eight batches are the differentiating cells further along?
# ```
#
# ```{solution-start} designing-means
# :class: dropdown
# ```

# %%
samples = blood.uns["compare_conditions"]["samples"].query("stage == '48h'")
means = samples.pivot_table("position", index="batch", columns="condition")
(means["differentiating"] - means["put back"]).round(1).to_frame("difference")

# %% [markdown]
# In all eight, though only just in the first.
# If the medium made no difference, eight batches would agree in sign only once in 128 experiments.
# Giving every batch both treatments makes this simple comparison possible, so do it when you can.
#
# ```{solution-end}
# ```
#
# ```{exercise} Rehearse the experiment
# :label: designing-rehearse
#
# Check the plan's figure for 20 cells in each stage of the embryo.
# Draw that many from each stage of `pilot`, fifty times over, and count the verdicts on the 16-cell stage.
# ```
#
# ```{solution-start} designing-rehearse
# :class: dropdown
# ```

# %%
verdicts = []
for turn in range(50):
    shuffled = pilot.obs.sample(frac=1, random_state=100 + seed + turn)
    drawn = pilot[shuffled.groupby("stage", observed=True).head(20).index].copy()
    cl.tl.soft_mode(drawn, "stage", n_plantings=0, rng=seed)
    verdicts.append(drawn.uns["soft_mode"]["stages"].loc["16-cell", "verdict"])
pd.Series(verdicts, name="verdict").value_counts().to_frame()

# %% [markdown]
# The stage is called in {n}`17` of the 50 draws, close to the 19 that were planned.
# A rehearsal runs the whole analysis, so you can also see how it fails.
# It can only try designs that are smaller than the pilot.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "outcomes": ", ".join(trial.uns["compare_conditions"]["arms"]["outcome"]),
    "ratio": float(blood.uns["compare_conditions"]["stages"]["ratio"].iloc[0]),
}
