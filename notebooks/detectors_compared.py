# ---
# jupyter:
#   critlab:
#     datasets: [bargaje2017, guo2010]
#     deposits: []
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Detectors compared
#
# **Which detector finds a tipping point that is there, and keeps quiet when there is none?**
#
# The outputs on this page come from simulated data, and from third-party copies of published datasets, most of which hold only part of the genes.
# Error rates and the tables of real data are read from a stored benchmark, which `detectors.py` and `real_courses.py` in `tests/benchmarks` rerun.
#
# ```{admonition} In this chapter
# You will learn to
#
# - say what each of eight detectors measures;
# - explain how the soft mode works, and read its verdicts;
# - compare detectors fairly, at one rate of false alarms;
# - work out how many cells an experiment needs.
#
# Allow 90 minutes.
# It builds on [Why systems tip](why_systems_tip.ipynb) and [Can the peak be trusted?](trusting_the_peak.ipynb).
# ```

# %% tags=["parameters"]
seed = 0

# %%
import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import critlab as cl

cl.pl.use_style()
colours = cl.pl.COLOURS
names = {
    "soft_mode": "Soft mode",
    "ccne": "CCNE",
    "sgae": "SGAE",
    "sle": "SLE",
    "ldnb": "Landscape DNB",
    "biotip": "BioTIP",
    "dnb": "DNB",
    "ic": "Ic",
    "mean_expression": "Mean",
    "expression_variance": "Variance",
}
published = {f"{key} published": name for key, name in names.items() if key != "soft_mode"}


def stored(name):
    return pd.read_csv(f"../data/benchmarks/detectors_{name}.csv")


def side_by_side(table, courses):
    """Detectors by courses: the rate of the published form, and of the default."""
    rates = table.pivot(index="detector", columns="course", values="rate")[courses]
    forms = {
        form: rates.loc[list(own)].rename(own)
        for form, own in [("default", names), ("published", published)]
    }
    return pd.concat(forms, axis=1).swaplevel(axis=1)[courses].rename_axis(None)


def percent(table):
    print(table.to_string(na_rep="", float_format="{:.1%}".format))


def draw_rates(ax, rows, y, **style):
    errors = 100 * np.array([rows["rate"] - rows["ci_low"], rows["ci_high"] - rows["rate"]])
    ax.errorbar(100 * rows["rate"], y, xerr=errors, fmt="o", ms=4, **style)


# %% [markdown]
# ## What each detector measures
#
# Seven detectors come from the literature.
# Each is a function in `cl.tl`, called like `ccne`, with its published form and a default that compares groups of equal size.
# DNB stands for dynamic network biomarker, SLE for single-sample landscape entropy, and SGAE for single-cell gene association entropy.
# Below, $r$ is a Pearson correlation and a bar is a mean; the [reference](../book/api_tl.md) has the details.
# Our definitions follow the authors' repositories, since we had only the abstracts of most of these papers.
#
# | Detector | It rises when | Score |
# |---|---|---|
# | Classic DNB {cite:p}`chen2012` | one module of genes fluctuates widely, together, and apart from the rest | $\overline{\mathrm{SD}}_\text{in}\,\overline{\lvert r\rvert}_\text{in} \,/\, \overline{\lvert r\rvert}_\text{out}$ |
# | BioTIP {cite:p}`biotip` | the same holds among the genes that are unusually variable at this stage | the same, with $r$ shrunk towards 0 |
# | Ic {cite:p}`mojtahedi2016` | genes move together while cells grow apart | $\overline{\lvert r\rvert}_\text{genes} \,/\, \overline{r}_\text{cells}$ |
# | Landscape DNB {cite:p}`ldnb` | one added cell disturbs a reference's correlations, by $\Delta$, around genes in which it deviates, by $D$ | $D\,\overline{\lvert\Delta\rvert}_\text{in} \,/\, \overline{\lvert\Delta\rvert}_\text{out}$ |
# | SLE {cite:p}`sle` | one added cell changes both a gene's SD and the entropy $H$ of its correlations with its $d$ neighbours | $\lvert\Delta H\rvert\,\lvert\Delta\mathrm{SD}\rvert \,/ \ln d$ |
# | SGAE {cite:p}`sgae` | of $M$ cells, the $n_j$ that resemble a cell in gene $j$ often resemble it in gene $i$ too ($n_{ij}$) | $\overline{(n_{ij}/M)\ln(M/n_j)}$ |
# | CCNE {cite:p}`ccne` | a cell moves the SD of genes whose outgoing edges have a high entropy $E_g$ | $E_g\sqrt{M}\,\lvert\Delta\mathrm{SD}\rvert$ |
#
# Beside them we show the plain mean and variance of log expression.
# A detector that does no better than these has not earned its complexity.
# The eighth detector is critlab's own.
#
# ## The soft mode
#
# ### One direction grows
#
# As [Why systems tip](why_systems_tip.ipynb) showed, a cell that is pushed from a stable state in direction $v_i$ returns at some rate $k_i$.
# Under noise of strength $\sigma$, the population's variance in that direction settles at $\sigma^2 / 2k_i$.
# At a fold or a pitchfork just one rate, $k_1$, goes to zero, and the covariance of the genes tends to
#
# $$
# C \approx \frac{\sigma^2}{2k_1}\, v_1 v_1^\top + \text{terms that stay small}.
# $$ (detectors_compared-covariance)
#
# Physicists call $v_1$ a *{term}`soft mode`*, and ecologists use the growth of the largest eigenvalue of $C$ as an early warning {cite:p}`chen2019`.
# {cite:t}`freedman2023` apply the same idea to the trajectories of blood cells.
# Equation {eq}`detectors_compared-covariance` tells us to look along one direction, in which a small module's signal adds up.
# A score that sums over all genes dilutes it instead.
#
# ### Do not measure with the cells that chose the direction
#
# With more genes than cells, some direction always looks wide by chance.
# Here are two stages of pure noise, with an SD of 1 in every direction.

# %%
rng = np.random.default_rng(seed)
before, now = rng.normal(size=(2, 100, 1500))
direction = np.linalg.svd(now[:40] - now[:40].mean(axis=0), full_matrices=False)[2][0]
for label, cells in [("chose it", now[:40]), ("held out", now[40:]), ("stage before", before)]:
    print(f"SD along the leading direction, {label}: {(cells @ direction).std():.1f}")

# %% [markdown]
# The 40 cells that chose the direction have an SD of {n}`7.1 <chose it>` along it, which would pass for a spectacular tipping point.
# The cells that were held out tell the truth.
#
# ### Follow an axis through the whole course
#
# For each stage after the first, `cl.tl.soft_mode` does four things.
#
# 1. It divides the cells of every stage at random, 40% to find a direction and 60% to measure it {cite:p}`cox1975`.
# 2. Among the stage's eight leading {term}`principal components <principal component>`, it finds the mixture $v$ whose variance is largest relative to all earlier stages.
#    This is a form of contrastive PCA {cite:p}`abid2018`, and lets a new mode show beside a larger one that was always there.
# 3. In the held-out cells of *every* stage, it measures three things along $v$: their mean, their width $w$, and whether they form one group or two.
#    The width is a mean distance from the median {cite:p}`brown1974`, without the furthest tenth, so that a few odd cells count for little.
# 4. It repeats this for 24 random divisions and averages, so that no single one decides {cite:p}`meinshausen2009`.
#
# The score is the factor by which the stage is wider than it has reason to be:
#
# $$
# R = \frac{w}{\sqrt{w_\text{earlier}^2 + \Delta + d^2}}.
# $$ (detectors_compared-effect)
#
# Each term below the line is one such reason.
#
# - $w_\text{earlier}$ is the width of all earlier stages together. Against the last stage alone, a gradual rise would be cut into steps too small to see.
# - $\Delta$ is any variance that the genes have gained one by one, as they do in a shallow sample. A soft mode is genes moving together.
# - $d$ is the distance that the mean has moved along $v$. Cells that travel at different speeds lie between where the population was and where it is going, so they spread by about that much.
#
# With $m$ measuring cells and Gaussian scatter, one division's $\ln R$ has the standard error
#
# $$
# \mathrm{SE} \approx 0.86 \sqrt{\frac{1}{m_\text{earlier}} + \frac{1}{m_\text{now}}},
# $$ (detectors_compared-error)
#
# and heavier tails raise the 0.86, by an amount estimated from the cells.
# The divisions share their cells, so we may not divide by $\sqrt{24}$.
# But an average cannot vary more than its terms do, so we keep the error of one division, and the test errs on the safe side.
# If there are replicate samples, and they disagree by more than this, their scatter sets the error instead.
# A one-sided $t$ test of $\ln R$ completes it, corrected for the number of stages.
#
# ### Look back from a fork
#
# A direction is easiest to find once the cells have parted along it.
# So where two groups form and last, the soft mode takes the axis between them and measures the earlier stages along that, as SCUBA does {cite:p}`marco2014`.
# It is a *{term}`fork`* if both groups have left the place where they began; a newcomer beside an old population is not.
# The candidate is then the last wide stage that is still in one piece.
#
# Here are two simulations.
# In the first, 60 of 1,500 genes triple the SD of their shared fluctuation at stage t3, and the cells then choose between two fates.
# In the second nothing tips: every cell glides to one new state, at a speed of its own.

# %%
branch = cl.sim.time_course("branch", rng=seed)

stage = np.repeat(range(6), 80)
progress = 1 - np.exp(-stage * rng.lognormal(0, 0.5, len(stage)) / 2)
loading = np.concatenate([np.tile([3, -3], 30), np.zeros(440)])
glide = anndata.AnnData(rng.poisson(5 * np.exp(np.outer(progress - 0.5, loading))))
glide.obs["stage"] = [f"t{t}" for t in stage]
glide.var_names = [f"G{gene}" for gene in range(500)]

for course in (branch, glide):
    cl.tl.soft_mode(course, "stage", rng=seed)
    events = course.uns["soft_mode"]["events"]
    print(events[["kind", "stage", "verdict", "score", "parted"]].round(1).to_string())
    print(course.uns["soft_mode"]["summary"], end="\n\n")

# %% mystnb={"figure": {"caption": "Both populations widen. Above, the mean stays put, and the cells then part. Below, the mean has moved further than the cells have spread.", "name": "detectors_compared-branch"}, "image": {"alt": "Each stage's cells along the leading axis. Top: one group widens at t3 and becomes two. Bottom: one group widens as it moves, and narrows as it arrives."}}
fig, panels = plt.subplots(2, 1, figsize=(6.4, 7))
for ax, course, title in zip(panels, (branch, glide), ("A branch", "A glide"), strict=True):
    cl.pl.soft_mode(course, ax=ax).set_title(title)
plt.show()

# %% [markdown]
# The result is a short list of *events*.
# In the branch, t3 is {n}`2.6 <fork>` times as wide as expected and still in one piece, so it is critical: the last stage at which to intervene.
# The later stages are {term}`split`.
# The glide widens far more, and is only {term}`in transit`.
#
# When nothing is critical, the summary says how much that silence is worth.
# It plants a module in these very cells, widens it at one stage at a time, and reports the smallest factor that is found in nine trials of ten.
#
# Which genes carry the mode?
# A gene's *loading* is its entry in $v$, and its *{term}`stability`* is the share of the divisions in which it was among the carriers.

# %%
genes = branch.var[["module"]].assign(
    loading=branch.varm["soft_mode_loading"]["t3"],
    stability=branch.varm["soft_mode_stability"]["t3"],
)[branch.var["soft_mode_scored"]]
top = branch.varm["soft_mode"]["t3"].nlargest(60).index
print(f"true genes among the top 60: {genes.loc[top, 'module'].sum()}")
print(genes.groupby("module")["stability"].mean().round(2).to_string())

# %% mystnb={"figure": {"caption": "The module's genes have large loadings, of either sign, and are found in nearly every division of the cells.", "name": "detectors_compared-genes"}, "image": {"alt": "Stability against loading for each gene; the module's genes form two groups at the top left and top right."}}
fig, ax = plt.subplots(figsize=(6.4, 3))
for member, label, shade in [(False, "other genes", "grey"), (True, "true module", "red")]:
    own = genes[genes["module"] == member]
    ax.scatter(
        own["loading"], own["stability"], s=12, alpha=0.6, lw=0, c=colours[shade], label=label
    )
ax.set(xlabel="Loading at t3", ylabel="Stability")
ax.legend(loc="lower left")
plt.show()

# %% [markdown]
# All {n}`60` of the top 60 genes are true members, and no other gene is stable.
# Read the genes only at a stage that rose: elsewhere the "mode" is noise.
#
# ### What else makes a population wider
#
# Some look-alikes are removed before the test, and the others get a verdict of their own.
#
# | Look-alike | What `soft_mode` does | Verdict |
# |---|---|---|
# | Cell cycle, mitochondrial share | sets those genes aside, and regresses their leading components out of the others | no rise |
# | Batches, or anything else that you measured | regresses out `batch_key` and `covariates` within each stage | no rise |
# | One unusually wide sample | tests against the scatter of the replicates | no rise |
# | Depth, in counts or log-normalised counts | thins all stages to the same depths | no rise |
# | Cells out of step; most pseudotime bins and clusters | lets movement explain the spread, and looks for a further axis | in transit |
# | A trifle among very many cells | asks for $R \ge 1.25$ (`min_effect`) | wider |
# | A return to normal after a quiet stage | asks for the same rise over the first stage | wider |
# | A rise that goes on, or stays | waits for its last stage | wider |
# | Depth, in TPM | tests again, allowing for the number of detected genes | confounded |
# | A newcomer, or a contaminant | asks whether both groups have moved, and whether one was always there | confounded |
# | Stages sorted by distance from the start | asks whether the stage curves around the start | confounded |
#
# A verdict is marked `borderline` if it is near one of these thresholds, or if any third of the divisions would give another.
#
# ## Where the answer is known
#
# A detector must be judged on data that its authors did not make.
# {cite:t}`guo2010` measured 48 genes in single cells of the mouse embryo, which part into trophectoderm and inner cell mass between 16 and 32 cells {cite:p}`marco2014`.
# {cite:t}`bargaje2017` measured 96 genes as human iPSCs turn towards heart muscle, and branch into mesoderm and endoderm near 48 to 60 h.
# Both dates were read from these same cells, so they test agreement, and are no independent truth.

# %%
embryo, heart = cl.datasets.guo2010(), cl.datasets.bargaje2017()
embryo = embryo[embryo.obs["stage"] != "1-cell"].copy()  # nine cells are too few
for course in (embryo, heart):
    cl.tl.soft_mode(course, "stage", rng=seed)
    print(course.uns["soft_mode"]["summary"], end="\n\n")

# %% mystnb={"figure": {"caption": "Two real forks. In each, one population widens before it parts.", "name": "detectors_compared-fates"}, "image": {"alt": "Cells of the mouse embryo, and of iPSCs, along the axis between two fates: one narrow group, then one wide group, then two groups."}}
fig, panels = plt.subplots(2, 1, figsize=(8, 7))
for ax, course, title in zip(panels, (embryo, heart), ("Mouse embryo", "iPSCs"), strict=True):
    cl.pl.soft_mode(course, ax=ax).set_title(title)
plt.show()

# %% [markdown]
# Both forks are found at the known stage, between the known markers: *Id2* against *Sox2*, and *HAND1* against *SOX17*.
#
# The benchmark repeats this with ten seeds, on these and [other datasets](../book/datasets.md#data-for-the-benchmark-alone); for the two `harissa` sets it takes ten independent simulations.
# The first six below should have a tipping point, and the next three should not.
# All nine were in view while the rules were chosen, which flatters the result.
# The last four were not: `larry2020` branches into several blood types, and the others follow one path.

# %%
known = stored("known").fillna({"critical": "none"})
known["forked"] = known["split"].notna()
rows = known.groupby("dataset", sort=False)
table = rows.agg(
    held_out=("held_out", "any"), forked=("forked", "sum"), borderline=("borderline", "sum")
)
table["critical stage (runs)"] = rows["critical"].agg(
    lambda calls: ", ".join(f"{stage} ({n})" for stage, n in calls.value_counts(sort=False).items())
)
print(table.to_string())

# %% [markdown]
# The four known forks are found in every run, and no dataset without a tipping point gets a call.
# In `harissa_bn8` the fork is sure but its stage is not, and the verdict mostly says so.
#
# Three are **missed**.
# `zreika2022` and `semrau2017` show no widening of one population beyond its movement, and may be beyond any snapshot method.
# `larry2020`, the only held-out fork, has just three stages, and no run finds it; one calls the last stage critical, as borderline.
# So the held-out data support the soft mode's silence, and not yet its power.
#
# ## False alarms
#
# A *{term}`null`* is a course with no tipping point, and a {term}`false alarm` is a critical verdict at any of its stages.
# Every rate below rests on 200 runs, with seeds that were not used in development.
#
# - Nine nulls are scenarios of `cl.sim.time_course`, with six stages of 45 to 120 cells, and three more give a shallow or deep stage as log-normalised values or TPM.
# - Those from "heavy tails" to "tiny stages" are look-alikes made to fool the detectors; `tests/benchmarks` defines each in a few lines.
# - The last three use real cells: myoblasts dealt into stages at random, and pancreatic duct cells of which half get ambient RNA.
#
# To save time, most have 300 genes instead of 1,500.
# A star marks a rate that is significantly above 5%.

# %%
alarms = stored("false_alarms")
ours = alarms[alarms["detector"].isin(["soft_mode", "ccne"]) & (alarms["course"] != "mixed")]
nulls = ours["course"].unique()
table = ours.pivot(index="course", columns="detector", values="rate").loc[
    nulls, ["soft_mode", "ccne"]
]
table["soft mode: split"] = ours[ours["detector"] == "soft_mode"].set_index("course")["split"]
is_above = stats.binom.sf(np.rint(200 * table) - 1, 200, 0.05) < 0.05
print(
    (table.map("{:.1%}".format) + np.where(is_above, " *", "  ")).rename(columns=names).to_string()
)

# %% mystnb={"figure": {"caption": "False alarms of critlab's two defaults, against the promised 5% (dotted). Bars are 95% intervals.", "name": "detectors_compared-alarms"}, "image": {"alt": "False-alarm rates of the soft mode and default CCNE on each null. Only waves stands out."}}
fig, ax = plt.subplots(figsize=(6.4, 7.5))
for detector, shade, shift in [("soft_mode", "green", -0.17), ("ccne", "blue", 0.17)]:
    rows = ours[ours["detector"] == detector]
    y = pd.Index(nulls).get_indexer(rows["course"]) + shift
    draw_rates(ax, rows, y, color=colours[shade], label=names[detector])
ax.axvline(5, ls=":", color=colours["grey"])
ax.set_yticks(range(len(nulls)), [null.replace("_", " ") for null in nulls])
ax.set(xlabel="Runs with a false alarm (%)", ylim=(len(nulls) - 0.5, -0.5))
ax.legend(loc="upper right")
plt.show()

# %% [markdown]
# Both defaults keep their promise on every null but one, and mostly raise no alarm at all, which shows how cautious their errors are.
#
# The exception is `waves`, on which the soft mode **fails**, with a false alarm in {n}`22.5% <waves>` of runs.
# There four programmes rise and fall while the cells grow far out of step.
# Where such a path turns back on itself, leaders and laggards move opposite ways along one axis, just as two fates would.
# So before you believe a fork, check that its groups are not the early and the late cells of one path.
#
# Real replicates make a null that nobody designed.
# We took the populations of four studies in which nothing should differ between plates, donors or batches, and let those pose as stages, in four random orders each.

# %%
posing = stored("replicates")
posing["alarm"] = posing[["critical", "split"]].notna().any(axis=1)
print(f"{posing['population'].nunique()} populations")
print(posing.groupby("detector")["alarm"].agg(runs="size", alarms="sum").rename(names).to_string())

# %% [markdown]
# There is no alarm, though the orders of one population share their cells, and Ic's least rise of 1.25 was chosen with these data in view.
#
# ### Every detector, in both forms
#
# Each published form has its own test or, where it has none, that of the CCNE paper.
# Each default compares groups of equal size and depth, with a corrected test.
# "Mixed" is a pool of the simulator's eight nulls with a change, in equal shares.

# %%
mixed = ours[ours["course"].isin(cl.sim.NULLS) & (ours["course"] != "no_change")]
mixed = mixed.groupby("detector", as_index=False)["rate"].mean().assign(course="mixed")
percent(side_by_side(pd.concat([alarms, mixed]), ["no_change", "mixed"]))

# %% [markdown]
# With nothing changing at all, published CCNE, SGAE and landscape DNB raise an alarm in every run.
# Part of the blame lies with the shared test, under which even the plain mean gives {n}`41.5% <Mean>`.
# BioTIP, which brings its own test, raises none.
# When nothing changes, the defaults are all near or under 5%.
# But SGAE, SLE and landscape DNB still respond to changes that are no tipping point.
#
# ## Power
#
# Silence is easy, so we also need to know how often a detector finds what is there.
# In the fold, 60 of 1,500 genes double or triple the SD of their shared fluctuation, from 0.3 on the log scale, in a stage of 120 cells.
# Counts are Poisson with means of 3 to 7, each gene has independent noise of 0.3, and 5% of counts drop out.
# "Smallest" puts the same fold in a stage of 45 cells, and the rows after those are harder courses.
# A run succeeds if the true stage is called, and no other.

# %%
power = stored("power")
table = power.pivot(index="course", columns="detector", values="rate")[["soft_mode", "ccne"]]
soft = power[power["detector"] == "soft_mode"].set_index("course")
percent(table.loc[soft.index].rename(columns=names))
print(soft.loc[["doubled", "tripled"], ["median_score", "top_genes"]].round(2).to_string())

# %% [markdown]
# The soft mode finds a doubling in every run, or in {n}`57.0% <doubled_smallest>` with 45 cells.
# It also finds a tripling that takes seven steps, a fold among uneven replicates, and a fork among cells that are out of step.
# Its scores, {n}`1.78 <doubled>` and {n}`2.62 <tripled>`, fall a little short of 2 and 3, because noise adds to both widths.
# Default CCNE finds the tripling in {n}`91.5% <tripled>` of runs, but not a doubling, and seldom anything in a small stage.
#
# Letting movement explain spread has a price.
# When the mean creeps towards the fold, the soft mode finds it in only {n}`70.5% <moving_fold>` of runs.
# In `noisy_fold`, a true fold in which noise carries some cells over early, it **never** does: in snapshots those cells look just like cells out of step.
# So "in transit" does not rule out a tipping point.
#
# ### At an equal rate of false alarms
#
# A detector that raises many false alarms also hits the true stage more often, by luck.
# To compare fairly, we ignore each detector's own cut-off, and set a threshold that at most 5% of the runs with no change exceed.
# A run succeeds if the true stage ranks first and exceeds that threshold.
#
# Where there was a choice, we favoured the other detectors.
# Each gets the best of three statistics, chosen after seeing the results: its p-value, its rise since the stage before, or its excess over the median stage.
# DNB may use modules of up to 150 genes, since its usual limit would exclude the true one.
# One choice was for speed: SGAE and landscape DNB see the 500 most variable genes.

# %%
equal = stored("equal")
tables = {"by its own test": power, "at 5% false alarms": equal}
for effect in ["tripled", "doubled"]:
    print(f"The {effect} module")
    rates = {name: side_by_side(table, [effect])[effect] for name, table in tables.items()}
    percent(pd.concat(rates, axis=1))

# %% mystnb={"figure": {"caption": "The tripled module, at 5% false alarms. The 95% intervals leave out the uncertainty of the threshold.", "name": "detectors_compared-power"}, "image": {"alt": "Share of runs with the right stage for each detector, as published and by default."}}
fig, ax = plt.subplots()
rates = equal[equal["course"] == "tripled"].set_index("detector")
for own, form, shade, shift in [
    (names, "default", "blue", -0.17),
    (published, "published", "orange", 0.17),
]:
    y = pd.Index(names.values()).get_indexer(list(own.values())) + shift
    draw_rates(ax, rates.loc[list(own)], y, color=colours[shade], label=form)
ax.set_yticks(range(len(names)), names.values())
ax.set(xlabel="Runs with the right stage (%)", ylim=(len(names) - 0.5, -0.5))
ax.legend(loc="upper center")
plt.show()

# %% [markdown]
# As published, only classic DNB finds the stage reliably, and BioTIP in {n}`58.0% <BioTIP>` of runs.
# Much of that is unfair to the scores themselves: the true stage is the largest, and CCNE, SGAE and Ic favour small ones.
# With groups of equal size and depth, most scores carry the signal, the plain variance among them.
# What sets the soft mode, classic DNB and CCNE apart is that their defaults' own tests find it too, with no null runs to set a threshold.
# A doubling is within reach of the soft mode and of published DNB; DNB's default needs that threshold to find it.
#
# A caution applies.
# The simulated signal is one growing direction, which is what the theory predicts but also exactly what critlab's two tests were built to find.
#
# ### How many cells do I need?
#
# Here the same module widens between two stages of equal size.
# The test is at the 1% level, as it would be for one of five comparisons.

# %%
planning = stored("planning")
table = planning.pivot(index="cells", columns="effect", values="rate")
percent(table)

# %% mystnb={"figure": {"caption": "The smaller the widening, the more cells the soft mode needs. Bands are 95% intervals from 200 runs a point, and the dotted line is 80% power.", "name": "detectors_compared-planning"}, "image": {"alt": "Four rising curves of power against effect size, for 30, 60, 120 and 240 cells a stage."}}
fig, ax = plt.subplots()
for (cells, rows), shade in zip(planning.groupby("cells"), cl.pl.stage_colours(4), strict=True):
    ax.plot(rows["effect"], 100 * rows["rate"], "o-", color=shade, label=cells)
    ax.fill_between(
        rows["effect"], 100 * rows["ci_low"], 100 * rows["ci_high"], color=shade, alpha=0.2, lw=0
    )
ax.axhline(80, ls=":", color=colours["grey"])
ax.set(xlabel="Factor on the SD of the shared fluctuation", ylabel="Runs called critical (%)")
ax.legend(title="Cells a stage", loc="lower right")
plt.show()

# %% [markdown]
# With 30 cells a stage, even a tripling is found in only {n}`49.0%` of runs.
# A doubling needs about 120 cells, and a factor of 1.5 about 240.
# These figures are for 60 well-expressed genes.
# A smaller module or sparser counts need more cells, so simulate your own case, as in {ref}`detectors_compared-vary`.
#
# ## The paper's Table 1, and ours
#
# The CCNE paper compares five detectors on five datasets {cite:p}`ccne`.
#
# | The paper's calls | Pericyte to neuron | Fibroblast to neuron | Hepatoblasts | Colorectal | iPSC to hepatocyte |
# |---|---|---|---|---|---|
# | CCNE | day 7 | day 20 | E12.5 | cluster 4 | DE |
# | SGAE | day 7 | day 20 | E12.5 | none | none |
# | SLE | day 14 | day 22 | E14.5 | cluster 6 | MH |
# | BioTIP | day 14 | none | E15.5 | cluster 5 | DE |
# | Landscape DNB | day 14 | day 20 | E13.5 | cluster 6 | IH |
#
# We have partial copies of three: the fibroblasts (twice, with 290 genes and with 100 transcription factors), the hepatoblasts (3,654 genes) and the iPSCs (801 genes).
# The myoblasts and a two-stage colorectal set are {term}`stand-ins <stand-in>` for the other two, and say nothing about the paper's calls.
# The last two columns are the known forks, at 16 cells and at 48 to 60 h.
# The paper's main text gives no settings for its comparison methods, so ours may differ.
# The first table gives the peak of each published score, starred if its test also calls that stage.
# The second gives every stage that the defaults call critical.

# %%
real = stored("real")
sets = {
    "treutlein2016": "Fibroblasts",
    "treutlein2016_tf": "Fibroblasts (TFs)",
    "yang2017": "Hepatoblasts",
    "camp2017": "iPSC",
    "myoblasts": "Myoblasts",
    "colorectal": "Colorectal",
    "guo2010": "Embryo",
    "bargaje2017": "Heart",
}


def peak(rows):
    if not rows["score"].max() > 0:
        return "none"
    best = rows.loc[rows["score"].idxmax()]
    return best["stage"] + "*" * (best["verdict"] == "critical")


def calls(rows):
    if (rows["verdict"] == "cannot run").any():
        return "cannot run"
    return " ".join(rows.loc[rows["verdict"] == "critical", "stage"]) or "none"


results = real.groupby(["detector", "dataset"])[["stage", "score", "verdict"]]
peaks, called = results.apply(peak).unstack(), results.apply(calls).unstack()
print("Published: the peak")
print(peaks.loc[list(published), list(sets)].rename(index=published, columns=sets).to_string())
print("\nDefault: the critical stages")
print(called.loc[list(names), list(sets)].rename(index=names, columns=sets).to_string())

# %% [markdown]
# On the fibroblasts and the hepatoblasts, published CCNE and SGAE peak where the paper says, at day 20 and E12.5.
# Both are the smallest stage of their course, and with groups of equal size neither detector calls them.
# On the iPSCs, our CCNE peaks at MH and not at DE.
# SLE matches the paper on the iPSCs and on the fibroblasts' transcription factors, and landscape DNB on the iPSCs and the 290-gene fibroblasts; BioTIP's peaks match nowhere.
# With part of the genes and guessed settings, a mismatch need not be the paper's fault.
#
# Of the published scores, only landscape DNB and the plain mean peak at the heart's fork, and none at the embryo's.
# Among the defaults, only the soft mode calls both, and no other stage.
# The comparators' defaults are corrected for size and depth, but not for movement, so several call most stages of these two courses.
# Default CCNE calls nothing on any of the eight: in a real course most genes move, and few are left for it to test.
# The soft mode's one other call, [day 5 of the fibroblasts](fibroblast_to_neuron.ipynb), is borderline.
#
# ```{quiz}
# Detector A finds the true stage in 90% of runs, and detector B in 70%. What else must you know before choosing A?
#
# - [ ] Which has the smaller p-values.
#   A test that is not calibrated gives tiny p-values when nothing is happening.
# - [x] How often each raises an alarm when there is no tipping point.
#   A detector that calls every stage never misses. Power means something only at a known rate of false alarms.
# - [ ] Which agrees with more published calls.
#   Those calls were made with the same detectors, so agreement with them is circular.
# ```
#
# ```{quiz}
# The soft mode says "no rise" at day 2 and "split" at day 4. What should you do next?
#
# - [ ] Report day 4 as the tipping point.
#   By day 4 there are already two populations, so any decision was taken earlier.
# - [ ] Conclude that there is no tipping point.
#   There may have been one that no sample caught.
# - [x] Sample between days 2 and 4.
#   If one population parted, it widened in between, and no sample caught that.
# ```
#
# ## Takeaways
#
# - Near a tipping point one direction grows. Find it with some cells, and measure it with others, through the whole course.
# - Cells that are out of step also spread. A warning is spread beyond movement, so a fold that the mean creeps towards can go uncalled.
# - Compare detectors at an equal rate of false alarms. Under the CCNE paper's test, most published scores raise an alarm in half or more of the courses in which nothing happens.
# - To see a doubling in a module of 60 well-expressed genes, sample about 120 cells a stage.
# - The soft mode finds the known forks of the embryo and the heart, but misses others, and a winding path can fool it. Look at the cells along the axis before you believe a verdict.
#
# ## Exercises
#
# ```{exercise} A soft mode in five lines
# :label: detectors_compared-code
#
# Normalise and log the counts of `branch`.
# Take the leading principal component of 48 cells of t3.
# Along it, divide the SD of the other 72 cells by the SD of t2.
# Then do the same with the 48 cells that chose it.
# ```
#
# ```{self-check}
# With the other cells the ratio is {n}`2.4`.
# ```
#
# ```{solution-start} detectors_compared-code
# :class: dropdown
# ```

# %%
totals = branch.X.sum(axis=1, keepdims=True)
logged = np.log1p(branch.X.astype(float) / totals * np.median(totals))
old, new = (logged[branch.obs["stage"] == stage] for stage in ["t2", "t3"])
axis = np.linalg.svd(new[:48] - new[:48].mean(axis=0), full_matrices=False)[2][0]
for label, cells in [("other cells", new[48:]), ("same cells", new[:48])]:
    print(f"ratio with the {label}: {(cells @ axis).std() / (old @ axis).std():.1f}")

# %% [markdown]
# The held-out cells give {n}`2.4`, not far from the package's score.
# The cells that chose the direction give {n}`3.2`: even with a strong signal, reusing them inflates the effect.
#
# ```{solution-end}
# ```
#
# ```{exercise} A smaller module
# :label: detectors_compared-vary
#
# Simulate two stages of 120 cells, with a doubling in the second.
# Shrink the module from 60 genes to 20 and 10, and count the calls in five runs of each.
# Does the `detectable` column warn you?
# ```
#
# ```{self-check}
# With 20 genes, {n}`1 <20 genes>` of the five runs is called.
# ```
#
# ```{solution-start} detectors_compared-vary
# :class: dropdown
# ```

# %%
for size in [60, 20, 10]:
    rows = []
    for run in range(5):
        data = cl.sim.time_course(effect=2, module_size=size, sizes=(120, 120), at=1, rng=run)
        cl.tl.soft_mode(data, "stage", n_plantings=10 * (size == 10))
        rows.append(data.uns["soft_mode"]["stages"].iloc[1])
    rows = pd.DataFrame(rows)
    print(f"{size} genes: called {rows['critical'].sum()} of 5, score {rows['score'].mean():.1f}")
print(f"detectable, with 10 genes: {rows['detectable'].median():.1f}")

# %% [markdown]
# With 10 genes the doubling is never called, and the score is {n}`1.0 <10 genes: called>`: the direction is lost among 1,500 noisy genes.
# Yet `detectable` says {n}`2.0 <detectable>`, because the module that it plants has 50 genes, as the summary says.
# If you know which genes matter, test those alone.
#
# ```{solution-end}
# ```
#
# ```{exercise} A verdict to judge
# :label: detectors_compared-judge
#
# Simulate `"proliferation"`, and replace the gene names by numbers, as for a species that critlab does not know.
# What is the verdict at t3?
# What in the result should make you suspicious, and what is the cure?
# ```
#
# ```{solution-start} detectors_compared-judge
# :class: dropdown
# ```

# %%
unnamed = cl.sim.time_course("proliferation", rng=seed)
unnamed.var_names = [f"gene{i}" for i in range(unnamed.n_vars)]
own_list = unnamed.var_names[unnamed.var["cell_cycle"]][:30]
for label, cell_cycle in [("without a list", True), ("with a list", own_list)]:
    cl.tl.soft_mode(unnamed, "stage", cell_cycle=cell_cycle, n_plantings=0, rng=seed)
    found = unnamed.uns["soft_mode"]
    row, known = found["stages"].loc["t3"], found["input"]["n_cell_cycle_genes"]
    print(f"{label}: {known} cycle genes known, score {row['score']:.1f}, {row['verdict']}")

# %% [markdown]
# Without a list, a burst of division at t3 looks like cells on their way to a new state, with a score of {n}`1.5 <without a list>`.
# The clue is that no cell-cycle gene was recognised, so none could be removed.
# Naming 30 of the programme's 100 genes is enough, since their leading component tracks the rest.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
courses = {"branch": branch, "embryo": embryo, "bargaje": heart}
summary = {
    f"{name}_critical": " ".join(course.uns["soft_mode"]["stages"].query("critical").index)
    for name, course in courses.items()
}
