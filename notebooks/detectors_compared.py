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
# The tables are read from a stored benchmark, which `detectors.py` and `real_courses.py` in `tests/benchmarks` rerun.
#
# ```{admonition} In this chapter
# You will learn to
#
# - say what each of eight detectors measures;
# - compare detectors fairly, at one rate of false alarms;
# - work out how many cells an experiment needs.
#
# Allow 40 minutes, and 20 more for the exercises.
# It builds on [Can the peak be trusted?](trusting_the_peak.ipynb) and [The soft mode](soft_mode.ipynb).
# ```

# %% tags=["parameters"]
seed = 0

# %% tags=["hide-input"]
import pandas as pd

import critlab as cl

names = {
    "soft_mode": "Soft mode",
    "ccne": "CCNE",
    "sgae": "SGAE",
    "sle": "SLE",
    "ldnb": "L-DNB",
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
        for form, own in [("default", names), ("paper", published)]
    }
    return pd.concat(forms, axis=1).swaplevel(axis=1)[courses].rename_axis(None)


def percent(table):
    shown = table.map("{:.1%}".format, na_action="ignore").fillna("")
    return shown.rename_axis(index=None, columns=[None] * table.columns.nlevels)


# %% [markdown]
# ## What each detector measures
#
# Beside critlab's [soft mode](soft_mode.ipynb), seven detectors come from the literature.
# Each is a function in `cl.tl` with two forms: the published one, and a default that compares groups of equal size and depth.
# Our definitions follow the authors' repositories, since we had only the abstracts of most of these papers; the [reference](../book/api_tl.md) has the details.
#
# | Detector | It rises when |
# |---|---|
# | DNB, the classic dynamic network biomarker {cite:p}`chen2012` | one module of genes fluctuates widely, together, and apart from the rest |
# | BioTIP {cite:p}`biotip` | the same holds among the genes that are unusually variable at this stage |
# | Ic {cite:p}`mojtahedi2016` | genes move together while cells grow apart |
# | Landscape DNB, or L-DNB {cite:p}`ldnb` | adding one cell to a reference group disturbs the correlations around the genes in which it stands out |
# | SLE, single-sample landscape entropy {cite:p}`sle` | adding one cell changes both a gene's standard deviation (SD) and how evenly it correlates with its partners |
# | SGAE, single-cell gene association entropy {cite:p}`sgae` | cells that are alike in one gene are also alike in another |
# | CCNE {cite:p}`ccne` | a cell stands out in genes that are tied to several others |
#
# As baselines, we add the plain mean and variance of log expression.
# A useful detector must beat them.
#
# ## Where the answer is known
#
# A detector must be judged on data that its authors did not make.
# We ran the soft mode with 20 seeds on each of [21 real courses](../book/datasets.md#data-for-the-benchmark-alone).
# Ten are known to fork.
# The table gives the first stage with two groups, any critical stage, and the {term}`adjusted Rand index` between critlab's fates and the study's own labels, where it has clear ones; that is the lowest of the 20 seeds.

# %% tags=["hide-input"]
runs = stored("forks").fillna({"parted": "none", "critical": "none"})
runs["calls"] = runs["n_forks"].astype(str) + runs["parted"] + runs["critical"]
by_course = runs.groupby("dataset", sort=False)
table = by_course.first().assign(rand_index=by_course["rand_index"].min().round(2))
table["seeds"] = by_course["calls"].agg(lambda calls: calls.value_counts().max())
print(f"The fewest seeds that agree on a course: {table['seeds'].min()} of 20")
has_none = table[~table["forks"]]
print(f"False forks: {(has_none['n_forks'] > 0).sum()} in {len(has_none)} courses")
print(f"Critical stages in those: {(has_none['critical'] != 'none').sum()}")
shown = table[table["forks"]][["parted", "critical", "rand_index"]]
shown.rename(columns={"rand_index": "Rand index"}).fillna("").rename_axis(None)

# %% [markdown]
# Nine of the ten forks are found at the expected stage, seven of them with a warning, and the seed changes no call.
# The eleven courses without a fork, from the myoblasts to an embryo that lacks *Gata6*, get neither a fork nor a critical stage.
# Where a course has a column of samples, such as the two cell lines of `stumpf2017`, the soft mode finds and uses it.
# The miss is `treutlein2014_all`: only one fate was sampled at its last stage, so the two groups do not last.
#
# These figures flatter the method, since its rules were chosen on these courses.
# Seven were kept aside for a first version, which found two of their three forks and no false one.
# It missed `gong2017`, where the cells part three ways, and the rules were then revised with all 21 in view.
#
# Eight more courses were simulated by other groups (`harissa`, `calista`), or have a less clear answer.
# The table counts, of ten runs, those with a fork and those with a critical stage.

# %% tags=["hide-input"]
known = stored("known")
known = known.assign(fork=known["n_forks"] > 0, critical=known["critical"].notna())
known.groupby("dataset", sort=False)[["fork", "critical"]].sum().rename_axis(None)

# %% [markdown]
# The simulated forks are found in every run, and the cascade `harissa_trees20` never forks.
# Three events are **missed**.
# `zreika2022` and `semrau2017` are thought to tip without forking, and `larry2020` branches into several blood types that overlap.
#
# ## False alarms
#
# A *{term}`null`* is a course with no tipping point, and a {term}`false alarm` is a critical verdict at any of its stages.
# Every rate below rests on 200 runs, with seeds that were not used in development.
# Our nulls include drift, outliers, shallow samples, batches, contaminants, cells out of step, and real cells dealt into stages at random; `tests/benchmarks` defines each in a few lines.
# To save time, most have 300 genes.
# In "distance bins" one round cloud is cut by a pseudotime; in the "uneven" ones, replicates differ in width.
# The table lists only those on which either of critlab's two defaults ever erred, and also counts the soft mode's false verdicts of "split".

# %% tags=["hide-input"]
alarms = stored("false_alarms")
ours = alarms[alarms["detector"].isin(["soft_mode", "ccne"]) & (alarms["course"] != "mixed")]
table = ours.pivot(index="course", columns="detector", values="rate").rename(columns=names)
table["False split"] = ours[ours["detector"] == "soft_mode"].set_index("course")["split"]
erred = table[table.any(axis=1)].sort_values("Soft mode", ascending=False, kind="stable")
print(f"No error in any run on {len(table) - len(erred)} of {len(table)} nulls")
percent(erred[["Soft mode", "False split", "CCNE"]].rename(lambda name: name.replace("_", " ")))

# %% [markdown]
# Both aim at no more than 5% false alarms.
# The soft mode meets that aim on every null but `waves`, where it **fails** in {n}`29.5% <waves>` of runs: genes rise and fall while the cells grow far [out of step](out_of_step.ipynb), so that leaders and laggards look like two fates.
# CCNE misses the aim narrowly on one, with {n}`8.0% <three uneven programmes>`: there, three sets of genes vary more in some replicates than in others.
#
# Real replicates make a null that nobody designed.
# We take 20 populations from four studies, and pretend that their plates, donors or batches are stages, in four random orders each.

# %% tags=["hide-input"]
posing = stored("replicates")
posing["alarm"] = posing[["critical", "split"]].notna().any(axis=1)
print(f"{posing['population'].nunique()} populations")
counted = posing.groupby("detector")["alarm"].agg(runs="size", alarms="sum")
counted.rename(names | {"ccne published": "CCNE, as published"})

# %% [markdown]
# The defaults raise no alarm, and published CCNE raises one in {n}`32` of the {n}`80` runs.
# The runs are not independent, since the four orders of a population use the same cells.
# And we chose the 1.25-fold rise that default Ic requires after seeing these data.
#
# ### Every detector, in both forms
#
# Each published form, headed "paper" in the tables, has its own test or, where it has none, the CCNE paper's.
# That paper's test [can be read in two ways](trusting_the_peak.ipynb), and we use the one that fits the paper's p-values; the other raised no alarm in 20 shuffles of the stage labels.
# In `no_change` all stages are alike; `mixed` pools, in equal shares, the simulator's eight nulls in which something changes but nothing tips.

# %% tags=["hide-input"]
mixed = ours[ours["course"].isin(cl.sim.NULLS) & (ours["course"] != "no_change")]
mixed = mixed.groupby("detector", as_index=False)["rate"].mean().assign(course="mixed")
percent(side_by_side(pd.concat([alarms, mixed]), ["no_change", "mixed"]))

# %% [markdown]
# With nothing changing at all, published CCNE, SGAE and landscape DNB raise an alarm in every run.
# Part of the blame lies with the CCNE paper's test, with which even the plain mean raises an alarm in {n}`41.5% <Mean>` of runs.
# BioTIP, which brings its own test, raises none.
# In `no_change`, the defaults all stay under 5%.
# But in `mixed`, SGAE, SLE and landscape DNB are far above 5%, and DNB and the two baselines are above it too.
#
# ## Power
#
# A detector's *{term}`power`* is how often it finds what is there.
# We simulate a {term}`fold`, in which 60 of 1,500 genes fluctuate together with an SD of 0.3 on the log scale.
# In one stage, of 120 cells, that SD is doubled or tripled.
# Each gene also has noise of its own, with an SD of 0.3; its counts are drawn at random (Poisson) around a mean of 3 to 7, and 5% of them are set to zero.
# "Smallest" puts the same fold in a stage of 45 cells, and the rows after those are harder courses.
# A run succeeds if the true stage is called, and no other.

# %% tags=["hide-input"]
power = stored("power")
table = power.pivot(index="course", columns="detector", values="rate")[["soft_mode", "ccne"]]
soft = power[power["detector"] == "soft_mode"].set_index("course")
percent(table.loc[soft.index].rename(lambda name: name.replace("_", " ")).rename(columns=names))

# %% [markdown]
# The soft mode finds a doubling in nearly every run, or in {n}`67.0% <doubled smallest>` with 45 cells.
# It also finds a tripling spread over seven stages ("gradual"), and a fork among cells that are out of step.
# Among uneven replicates it finds a fold in only {n}`65.5% <fold in replicates>` of runs, because it must allow for having chosen the axis on those same samples.
# In "poor sample", a doubling shares its course with one very shallow sample.
# Default CCNE finds the tripling in {n}`91.5% <tripled>` of runs, but not a doubling, and seldom anything in a small stage.
#
# Published CCNE never calls the true stage alone, even where that is the smallest, which its score favours.
#
# Allowing for movement has a price.
# When the mean creeps towards the fold, the soft mode finds it in only {n}`72.5% <moving fold>` of runs.
# In the noisy fold, where noise pushes some cells into the new state early, it **never** does: in snapshots those cells look just like cells out of step.
#
# ### At an equal rate of false alarms
#
# A detector that raises many false alarms also hits the true stage more often, by luck.
# To compare fairly, we ignore each detector's own cut-off, and set a threshold that at most 5% of the runs with no change exceed.
# A run succeeds if the true stage ranks first and exceeds that threshold.
#
# Each rival of the soft mode and default CCNE may rank the stages by whichever of three numbers turns out best for it: its p-value, its rise since the stage before, or its excess over the median stage.
# DNB may use modules of up to 150 genes, since its usual limit would exclude the true one.
# For speed, SGAE and landscape DNB see only the 500 most variable genes.

# %% tags=["hide-input"]
percent(side_by_side(stored("equal"), ["tripled", "doubled"]))

# %% [markdown]
# With groups of equal size and depth, most scores find the tripling in most runs, the plain variance among them.
# Classic DNB does about as well as the soft mode, in either form.
# Published BioTIP finds the tripling in just over half of the runs, and the other published forms do poorly, partly because the true stage is the largest, and CCNE, SGAE and Ic favour small ones.
#
# But with real data you have no null runs from which to set a threshold, and must rely on the detector's own test.

# %% tags=["hide-input"]
percent(side_by_side(power, ["tripled", "doubled"]))

# %% [markdown]
# Of the defaults, the soft mode, DNB and CCNE usually find the tripling with their own tests, and only the soft mode the doubling.
# Published DNB finds both, but we saw that it also raises an alarm in more than half of the null runs.
#
# Bear in mind that the simulated signal is one growing direction, which is what the theory predicts but also exactly what critlab's two tests were built to find.
#
# ### How many cells do I need?
#
# Here the same module widens between two stages of equal size.
# We ask for a p-value under 0.01, as a course with five tested stages would (0.05 / 5); blank entries were not run.

# %% tags=["hide-input"]
planning = stored("planning")
table = planning.pivot(index="cells", columns="effect", values="rate")
percent(table.transpose().rename(index="SD × {:g}".format, columns="{} cells".format))

# %% [markdown]
# With 30 cells a stage, even a tripling is found in only {n}`73.5%` of runs.
# A doubling needs about 120 cells, and a factor of 1.5 about 240.
# These figures are for 60 well-expressed genes.
# A smaller module or sparser counts need more cells, and [Designing the experiment](designing.ipynb) works out the number from a pilot of your own.
#
# ## The paper's Table 1, and ours
#
# The CCNE paper compares five detectors on five datasets {cite:p}`ccne`.
#
# | Dataset | CCNE's call | The others' calls |
# |---|---|---|
# | Pericytes | day 7 | SGAE day 7; SLE, BioTIP and L-DNB day 14 |
# | Fibroblasts | day 20 | SGAE and L-DNB day 20; SLE day 22; BioTIP none |
# | Hepatoblasts | E12.5 | SGAE E12.5; L-DNB E13.5; SLE E14.5; BioTIP E15.5 |
# | Colorectal | cluster 4 | BioTIP 5; SLE and L-DNB 6; SGAE none |
# | iPSCs | DE | BioTIP DE; L-DNB IH; SLE MH; SGAE none |
#
# We have partial copies of three: the fibroblasts (twice, with 290 genes and with 100 transcription factors, or TFs), the hepatoblasts (3,654 genes) and the iPSCs (801 genes), whose later stages are definitive and hepatic endoderm (DE, HE), and immature and mature hepatocytes (IH, MH).
# The paper's main text gives no settings for its comparison methods, so ours may differ.
# Here is the peak of each published score, starred if its test also calls that stage.

# %% tags=["hide-input"]
real = stored("real")
sets = {
    "treutlein2016": "Fibro.",
    "treutlein2016_tf": "Fibro. TFs",
    "yang2017": "Hepato.",
    "camp2017": "iPSCs",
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
peaks = results.apply(peak).unstack().loc[list(published)].rename(published)
called = results.apply(calls).unstack().loc[list(names)].rename(names)
peaks[list(sets)].rename(columns=sets).rename_axis(index=None, columns=None)

# %% [markdown]
# On the fibroblasts and the hepatoblasts, published CCNE and SGAE peak where the paper says, at day 20 and E12.5.
# SLE matches the paper on the iPSCs and on the fibroblasts' transcription factors, and landscape DNB on the iPSCs and the 290-gene fibroblasts.
# BioTIP's peaks match nowhere, and on the iPSCs our CCNE peaks at MH and not at DE.
# With part of the genes and guessed settings, a mismatch need not be the paper's fault.
#
# And here is every stage that the defaults call critical.

# %% tags=["hide-input"]
called[list(sets)].rename(columns=sets).rename_axis(index=None, columns=None)

# %% [markdown]
# Day 20 and E12.5 are the smallest stages of their courses, and with groups of equal size neither CCNE nor SGAE calls them.
# Default CCNE calls nothing here: it tests genes whose mean stays put, and a real course has few of those.
# The soft mode's one call is [day 5 of the fibroblasts](fibroblast_to_neuron.ipynb), before their fork.
#
# ### Back to the known forks
#
# Last, here are the published peaks and the default calls where we know the answer: 16 cells for the embryo, and 48 to 60 h for the heart.

# %% tags=["hide-input"]
forks = {"guo2010": "Embryo (cells)", "bargaje2017": "Heart"}
both = pd.concat({"paper peak": peaks, "default calls": called}, axis=1).swaplevel(axis=1)
both = both.loc[called.index, list(forks)].fillna("").replace("-cell", "", regex=True)
both.rename(columns=forks).rename_axis(index=None, columns=[None, None])

# %% [markdown]
# Of the published scores, only landscape DNB and the plain mean peak at the heart's fork, and none at the embryo's.
# The rivals' defaults are corrected for size and depth, but not for movement, so several call most stages.
# Only the soft mode calls both forks and no other stage.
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
# ## Takeaways
#
# - The soft mode finds nine of ten known forks and rarely raises a false alarm. It misses some tipping points, and cells far out of step can fool it if their genes rise and then fall.
# - Compare detectors at an equal rate of false alarms. Several published scores carry a real signal once the groups are of equal size and depth.
# - To see a doubling in a module of 60 well-expressed genes, sample about 120 cells a stage.
#
# ## Further reading
#
# - {cite:t}`mojtahedi2016` introduce Ic, and explain why it should rise as a progenitor's valley flattens.
# - {cite:t}`freedman2023` test a trajectory for the signs of a bifurcation, and find them on the way to neutrophils.
#
# ## Exercises
#
# The first exercise uses a simulated branch, the embryo and the heart.

# %%
embryo = cl.datasets.guo2010()
courses = {
    "branch": cl.sim.time_course("branch", rng=seed),
    "embryo": embryo[embryo.obs["stage"] != "1-cell"].copy(),
    "bargaje": cl.datasets.bargaje2017(),
}
for course in courses.values():
    cl.tl.soft_mode(course, "stage", rng=seed)

# %% [markdown]
# ```{exercise} A second opinion
# :label: detectors_compared-code
#
# Run `cl.tl.ic` on the three `courses`.
# On which stages does it agree with the soft mode?
# ```
#
# ```{solution-start} detectors_compared-code
# :class: dropdown
# ```

# %%
opinions = pd.DataFrame(index=list(courses), columns=["soft_mode", "ic"])
for name, course in courses.items():
    cl.tl.ic(course, "stage", rng=seed)
    for key in opinions:
        opinions.loc[name, key] = " ".join(course.uns[key]["stages"].query("critical").index)
opinions.replace("", "none")

# %% [markdown]
# They agree on the heart's 48 h, which makes that call the best supported.
# Ic misses the other two, and calls stages in which the cells are moving or have already parted, since genes move together there too.
#
# ```{solution-end}
# ```
#
# ```{exercise} A smaller module
# :label: detectors_compared-vary
#
# Simulate two stages of 120 cells, with a doubling in the second.
# Shrink the module from 60 genes to 20 and 10, and count the calls in five runs of each.
# Does the `detectable` column, the smallest widening that the soft mode expects to find, warn you?
# ```
#
# ```{self-check}
# With 20 genes, {n}`4 <20 genes>` of the five runs are called.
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
# With 10 genes the doubling is never called, and the score is {n}`1.1 <10 genes: called>`: the direction is lost among 1,500 noisy genes.
# Yet `detectable` says {n}`2.0 <detectable>`, because the module that it plants has 50 genes, as the summary says.
# If you know which genes matter, test those alone.
#
# ```{solution-end}
# ```
#
# ```{exercise} A perfect record?
# :label: detectors_compared-judge
#
# A colleague prefers default landscape DNB, "because it finds both known forks, and also day 20 of the fibroblasts".
# In the table `real`, work out what share of the tested stages of the embryo and the heart each default calls.
# What do you reply?
# ```
#
# ```{solution-start} detectors_compared-judge
# :class: dropdown
# ```

# %%
untested = ["not tested", "too few cells"]
tested = real[real["dataset"].isin(list(forks)) & ~real["verdict"].isin(untested)]
is_called = tested["verdict"].eq("critical").groupby(tested["detector"])
is_called.agg(called="sum", tested="size").loc[list(names)].rename(names)

# %% [markdown]
# Landscape DNB calls {n}`10 <L-DNB>` of the {n}`12 <L-DNB>` stages, so it could hardly have missed.
# The soft mode calls two, and both are right.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    f"{name}_critical": " ".join(course.uns["soft_mode"]["stages"].query("critical").index)
    for name, course in courses.items()
}
