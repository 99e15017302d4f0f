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
# # Why systems tip
#
# **Why should a population of cells give any warning before it changes state?**
#
# Everything on this page is simulated.
# It develops the picture behind Fig. 1A of the CCNE paper {cite:p}`ccne`: a stable state, a sensitive pre-transition state, and a new stable state.
#
# ```{admonition} In this chapter
# You will learn to
#
# - read a landscape and a bifurcation diagram;
# - tell a fold from a pitchfork;
# - derive why recovery slows, and cells spread out, near either one;
# - recognise a dynamic network biomarker, and name what can imitate or hide it.
#
# Allow 45 minutes.
# It follows [A first analysis](first_analysis.ipynb), and you need to know what a derivative and a standard deviation (SD) are.
# ```

# %% tags=["parameters"]
sigma = 0.03  # strength of the noise
n_cells = 1000
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import critlab as cl

cl.pl.use_style()
colour = cl.pl.COLOURS

# %% [markdown]
# ## A ball in a landscape
#
# Let one number $x$ describe a cell: say, how far it has switched on a set of genes.
# Regulation pushes $x$ at a rate $f(x)$, and the randomness of transcription jostles it:
#
# $$
# dx = f(x)\,dt + \sigma\,dW .
# $$ (why_systems_tip-sde)
#
# Read $\sigma\,dW$ as a small random kick in every instant, of strength $\sigma$.
# With one variable we can always write $f = -dU/dx$, so the cell moves like a ball rolling through honey on a landscape $U(x)$.
# A valley is a stable state, and a hilltop an unstable one.
#
# Now let a *{term}`control parameter`* $s$, such as the dose of a growth factor, slowly reshape the landscape.
# A value of $s$ at which a valley appears, vanishes or divides is a *{term}`bifurcation`*.
# Two kinds matter most for cell fate, and each has a simplest example, its *normal form*:
#
# $$
# \text{fold:}\quad f(x) = s + x^2 - \tfrac12 x^3, \qquad\qquad \text{pitchfork:}\quad f(x) = s x - x^3 .
# $$ (why_systems_tip-forms)
#
# At a {term}`fold` a valley vanishes, and at a {term}`pitchfork` it divides.
# The textbook fold stops at $s + x^2$; our cubic term gives the cell a second valley to fall into.
# `cl.sim.normal_form` returns $f$ as a polynomial, which NumPy can integrate, differentiate and solve.
# We release cells near $x = 0$, let them wander, and draw each where it ends up.


# %%
def release(kind, s, start, duration, n=n_cells, noise=sigma):
    """Where `n` cells are, `duration` time units after they were all at `start`."""
    f = cl.sim.normal_form(kind, s)
    _, path = cl.sim.euler_maruyama(
        lambda x, t: f(x), np.full(n, start), sigma=noise, duration=duration, rng=seed
    )
    return path[-1]


# %% mystnb={"figure": {"caption": "The valley flattens before it vanishes (fold) or divides (pitchfork), and the cells in it spread out.", "name": "why_systems_tip-landscape"}, "image": {"alt": "Six landscapes in two rows, before, near and after a fold and a pitchfork, with simulated cells as dots in the valleys."}} tags=["hide-input"]
views = {
    "fold": ([-0.25, -0.02, 0.04], -0.2, np.linspace(-1.0, 2.6, 300)),
    "pitchfork": ([-0.6, 0.0, 0.6], 0.0, np.linspace(-1.15, 1.15, 300)),
}
phases = {"before": "blue", "pre-transition": "red", "after": "green"}
fig, panels = plt.subplots(2, 3, figsize=(8.4, 4.6), sharex="row", sharey="row")
for row, (kind, (values, start, x)) in zip(panels, views.items(), strict=True):
    for ax, s, (phase, shade) in zip(row, values, phases.items(), strict=True):
        landscape = -cl.sim.normal_form(kind, s).integ()
        cells = release(kind, s, start, duration=30, n=40, noise=0.06)
        lift = np.linspace(0.02, 0.16, len(cells)) * (1.5 if kind == "fold" else 0.7)
        ax.plot(x, landscape(x), color=colour["black"])
        ax.scatter(cells, landscape(cells) + lift, s=9, color=colour[shade], alpha=0.7, lw=0)
        ax.set(title=f"{phase}, $s$ = {s:g}", xlabel="State $x$", yticks=[])
    row[0].set_ylabel(f"{kind.capitalize()}: $U(x)$")
plt.show()

# %% [markdown]
# The dots are stacked above the curve only so that they can be seen.
# On the left the valley is steep, and the cells huddle.
# In the middle its floor has flattened, and the same noise spreads them out; in the fold, a few have already slipped over the edge.
# On the right they huddle again, in one new valley or in two.
#
# A bifurcation diagram shows all values of $s$ at once, by plotting the equilibria, where $f(x) = 0$.

# %% mystnb={"figure": {"caption": "At a fold the occupied state ends, and the cell must jump. At a pitchfork it turns unstable, and two new states grow out of it.", "name": "why_systems_tip-diagram"}, "image": {"alt": "Equilibria against s: an S-shaped curve for the fold and a three-pronged fork for the pitchfork, with stable parts in blue and unstable parts in grey."}} tags=["hide-input"]
fig, panels = plt.subplots(1, 2, figsize=(8.4, 3.2))
for ax, kind in zip(panels, views, strict=True):
    points = {"stable": [], "unstable": []}
    for s in np.linspace(-0.75, 0.4, 1500):
        f = cl.sim.normal_form(kind, s)
        for x in f.roots()[np.isreal(f.roots())].real:
            points["stable" if f.deriv()(x) < 0 else "unstable"].append((s, x))
    for (name, found), shade in zip(points.items(), ["blue", "grey"], strict=True):
        ax.plot(*np.transpose(found), ".", ms=2, color=colour[shade], label=name)
    ax.plot(0, 0, "o", color=colour["red"])
    ax.set(title=kind.capitalize(), xlabel="Control parameter $s$", ylabel="Equilibrium $x$")
panels[0].annotate("", (0, 1.95), (0, 0.1), arrowprops={"arrowstyle": "->", "color": colour["red"]})
panels[1].legend(markerscale=5)
plt.show()

# %% [markdown]
# At the fold, the lower valley meets the hilltop and both disappear.
# The cell jumps to the upper state, and stays there even if $s$ is lowered a little again: the decision has a memory, called *hysteresis*.
# At the pitchfork nothing jumps, but noise chooses one of two fates.
# A perfect pitchfork needs perfect symmetry between the fates; with a bias, cells slide into the favoured one, and the other appears by a fold.
#
# ## Slowing down
#
# Close to the bottom of a valley at $x^*$, the push is proportional to the displacement $u = x - x^*$:
#
# $$
# du = -k\,u\,dt + \sigma\,dW, \qquad k = -f'(x^*) = U''(x^*) .
# $$ (why_systems_tip-linear)
#
# The *recovery rate* $k$ is the curvature of the valley, and a displacement fades like $e^{-kt}$.
# From equation {eq}`why_systems_tip-forms`, $k \approx 2\sqrt{-s}$ just before the fold and $k = -s$ before the pitchfork.
# Both reach zero at $s = 0$.
# This is *{term}`critical slowing down`* {cite:p}`scheffer2009`.
#
# Sequencing destroys a cell, so we never watch one recover.
# But slow recovery leaves a mark on a snapshot.
# Noise adds variance at the rate $\sigma^2$, recovery removes it at the rate $2k\,\mathrm{Var}(u)$, and the two balance at
#
# $$
# \mathrm{SD}(x) = \frac{\sigma}{\sqrt{2k}} .
# $$ (why_systems_tip-spread)
#
# The noise is the same as ever; the cells only forget it more slowly.
# Let us test that on the approach to the fold.

# %%
rows, recoveries = {}, {}
for s in [-0.5, -0.2, -0.1, -0.05, -0.02, -0.01]:
    f = cl.sim.normal_form("fold", s)
    rest = f.roots().real.min()
    k = -f.deriv()(rest)
    times, path = cl.sim.euler_maruyama(lambda x, t, f=f: f(x), rest - 0.05, sigma=0, duration=15)
    recoveries[s] = (rest - path) / 0.05
    cells = release("fold", s, rest, duration=25)
    stayed = cells[cells < 0.5]
    rows[s] = [k, sigma / np.sqrt(2 * k), stayed.std(), n_cells - len(stayed)]
spread = pd.DataFrame(rows, ["k", "predicted SD", "simulated SD", "cells that left"]).T
print(spread.rename_axis("s").round(3).to_string())

# %% mystnb={"figure": {"caption": "Nearer the fold, a nudged cell returns more slowly (left), and a snapshot of many cells is wider (right).", "name": "why_systems_tip-slowing"}, "image": {"alt": "Left, six decay curves that get slower as s nears zero. Right, the standard deviation rising towards s = 0, with all but the last simulated point on the predicted line."}}
fig, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.2))
for (s, remaining), shade in zip(recoveries.items(), cl.pl.stage_colours(6), strict=True):
    left.plot(times, remaining, color=shade, label=f"$s$ = {s:g}")
left.set(xlabel="Time since the nudge", ylabel="Share of the nudge left")
left.legend(fontsize="small")
right.plot(spread["predicted SD"], color=colour["grey"], label=r"$\sigma/\sqrt{2k}$")
right.plot(spread["simulated SD"], "o", color=colour["blue"], label="simulated")
right.set(xlabel="Control parameter $s$", ylabel="SD across cells", ylim=(0, None))
right.legend()
plt.show()

# %% [markdown]
# From $s = -0.5$ to $s = -0.02$ recovery becomes six times slower, and the SD grows from {n}`0.016` to {n}`0.041`, as predicted.
# At $s = -0.01$ the prediction starts to fail.
# The valley is now so shallow that cells reach its rim, and {n}`8` of the 1,000 have left it before the bifurcation.
#
# ## From one variable to many genes
#
# A cell has thousands of genes, and near a stable state they obey a matrix version of equation {eq}`why_systems_tip-linear`.
# That matrix, the *{term}`Jacobian`*, says how a change in each gene pushes every other.
# Its *{term}`eigenvectors <eigenvector>`* are the combinations of genes that fade without changing shape, each at its own recovery rate.
# At a fold or a pitchfork just one of these rates goes to zero.
# Its eigenvector $v$, the *{term}`soft mode`*, is the flat direction of the valley.
# The covariance of genes $i$ and $j$, which is their correlation $r$ times both SDs, becomes
#
# $$
# \mathrm{Cov}(x_i, x_j) \approx \frac{\sigma_v^2}{2k}\, v_i v_j + \text{terms that stay bounded},
# $$ (why_systems_tip-covariance)
#
# where $\sigma_v$ is the noise that falls along $v$.
# The genes with $v_i \ne 0$ form a *{term}`dynamic network biomarker`* (DNB) {cite:p}`chen2012`.
# As $k \to 0$, equation {eq}`why_systems_tip-covariance` makes three predictions:
#
# 1. each of these genes varies more;
# 2. their correlations with one another approach $+1$ or $-1$;
# 3. any correlation with other genes fades, since the covariance stays bounded while the SD grows.
#
# Here is how that looks in counts.
# `cl.sim.time_course` gives a *{term}`module`*, here 20 of 100 genes, a shared fluctuation, and triples its SD at stage t3.

# %%
adata = cl.sim.time_course("fold", n_genes=100, module_size=20, sizes=[150] * 6, rng=seed)
loading = adata.var["loading"]
genes = loading.iloc[np.lexsort([loading, loading == 0])].index  # the module first
counts = adata.to_df()[genes].astype(float)
logged = np.log1p(counts.div(counts.sum(axis=1), axis=0) * 500)
stages = dict(list(logged.groupby(adata.obs["stage"], observed=True)))

rows = {}
for stage, values in stages.items():
    r = values.corr().abs().to_numpy()
    rows[stage] = {
        "SD in module": values.iloc[:, :20].std().mean(),
        "|r| within": r[np.triu_indices(20, 1)].mean(),
        "|r| with others": r[:20, 20:].mean(),
        "module's position": (values @ loading).mean() / 20,
    }
signs = pd.DataFrame(rows).T
print(signs.round(2).to_string())

# %% mystnb={"figure": {"caption": "The module stands out only while the population is critical. After the transition its genes have new means, but are as quiet as before.", "name": "why_systems_tip-dnb"}, "image": {"alt": "Three gene-by-gene correlation matrices. Only the middle one has a strong red and blue block in its corner."}}
fig, panels = plt.subplots(1, 3, figsize=(8.4, 2.9), sharey=True)
for ax, stage, phase in zip(panels, ["t2", "t3", "t4"], phases, strict=True):
    image = ax.imshow(stages[stage].corr().iloc[:50, :50], cmap="RdBu_r", vmin=-1, vmax=1)
    ax.set(title=f"{phase} ({stage})", xlabel="Gene (0 to 19: module)")
panels[0].set_ylabel("Gene")
fig.colorbar(image, label="Correlation", shrink=0.8)
plt.show()

# %% [markdown]
# At t3 the module's SD rises from {n}`0.67 <t2>` to {n}`0.85 <t3>`, and its mean $|r|$ from {n}`0.16 <t2>` to {n}`0.49 <t3>`.
# The blue blocks appear because half of the genes go up when the other half go down.
# The third prediction has nothing to work on here: the module was never linked to the other genes, and {n}`0.07 <t3>` is what chance gives with 150 cells.
# Notice the last column of the table.
# The module's mean position hardly moves until t4, so a test for differential expression would see the transition only after it had happened.
#
# Every *{term}`detector`* of tipping points in this book looks for some part of this pattern.
# The CCNE paper's Fig. 1B-D sketches its own route: [build a network for each cell and score it](ccne_step_by_step.ipynb), look for a rise in the score, and then study the genes behind the rise.
#
# ## What the theory does not promise
#
# The argument assumed that $s$ changes slowly, that noise is small and constant, and that the cells of a stage are copies of one system.
# So the warning can be missing, and it can be false {cite:p}`boettiger2013`.
#
# | What happens | What a snapshot shows |
# |---|---|
# | A strong signal, or noise, carries cells over the hill | A transition with no warning |
# | The critical moment falls between two samples | A transition with no warning |
# | Cells run the same smooth programme, but out of step | A wide, correlated cloud with no bifurcation |
# | A stage mixes cell types, batches or cell-cycle phases | The same |
# | Stages were sequenced to different depths | A change in each gene's variance, but little in their correlation |
#
# A wide stage is therefore evidence for a tipping point, and not proof.
# critlab says "in transit" of a widening that the cells' movement could explain, and "{term}`confounded`" of one that depth or a second population could.
# The direct test is an experiment: nudge the cells, and time their return.
#
# ```{quiz}
# Why does a population spread out as it nears a fold?
#
# - [ ] Transcription becomes noisier.
#   In our model $\sigma$ never changed, and the cells spread all the same.
# - [x] Cells recover more slowly from the same noise.
#   The valley flattens, so $k$ falls and $\sigma/\sqrt{2k}$ grows.
# - [ ] The cells have already moved to two different states.
#   That also widens a population, but it is the outcome of a transition and not a warning.
# ```
#
# ## Takeaways
#
# - A state tips when its valley vanishes (a fold) or divides (a pitchfork).
# - Before either, the valley flattens and recovery slows, so constant noise spreads the cells further.
# - With many genes the spread grows along one direction, whose genes become variable and correlated.
# - The warning is in the spread, and comes before the large change of the mean.
# - Mixtures and technical noise also widen a population, which is why [a peak must be tested](trusting_the_peak.ipynb).
#
# ## Exercises
#
# ```{exercise} The pitchfork at its bifurcation
# :label: why_systems_tip-code
#
# Measure the SD of cells in the pitchfork at $s$ = -0.5, -0.1, -0.02 and 0, and compare it with equation {eq}`why_systems_tip-spread`.
# The equation predicts an infinite spread at $s = 0$.
# What stops it?
# ```
#
# ```{self-check}
# At $s = -0.5$ the SD is {n}`0.030`, and at $s = 0$ it is {n}`0.12`.
# ```
#
# ```{solution-start} why_systems_tip-code
# :class: dropdown
# ```

# %%
for s in [-0.5, -0.1, -0.02, 0]:
    predicted = sigma / np.sqrt(-2 * s) if s else np.inf
    simulated = release("pitchfork", s, 0.0, duration=150).std()
    print(f"s = {s:5}: predicted {predicted:.3f}, simulated {simulated:.3f}")

# %% [markdown]
# The prediction holds at $s = -0.5$ and is too large near the bifurcation.
# Equation {eq}`why_systems_tip-linear` dropped the term $-x^3$, which still holds the cells when $k = 0$: the valley is flat at the bottom, but it has walls.
#
# ```{solution-end}
# ```
#
# ```{exercise} Tipping early
# :label: why_systems_tip-vary
#
# Hold the fold at $s = -0.1$, well before the bifurcation, and raise the noise from 0.05 to 0.3.
# What share of the cells has reached the other valley after 100 time units?
# ```
#
# ```{self-check}
# With $\sigma = 0.15$, about {n}`18%` have tipped.
# ```
#
# ```{solution-start} why_systems_tip-vary
# :class: dropdown
# ```

# %%
for noise in [0.05, 0.1, 0.15, 0.2, 0.3]:
    cells = release("fold", -0.1, -0.3, duration=100, noise=noise)
    print(f"sigma = {noise:4}: {np.mean(cells > 1):.0%} have tipped")

# %% [markdown]
# Up to $\sigma = 0.1$ almost no cell leaves; at 0.2, {n}`66%` have.
# The landscape never changed, so no slowing down announced these jumps.
# This is *noise-induced* tipping, and the theory of this chapter gives no warning of it.
#
# ```{solution-end}
# ```
#
# ```{exercise} Is the widest stage the critical one?
# :label: why_systems_tip-judge
#
# A colleague follows a population through a pitchfork, and proposes to call the stage with the largest SD critical.
# Try it at $s$ = -0.3, 0 and 0.3.
# What else would you look at?
# ```
#
# ```{solution-start} why_systems_tip-judge
# :class: dropdown
# ```

# %%
for s in [-0.3, 0, 0.3]:
    cells = release("pitchfork", s, 0.0, duration=100)
    central = np.mean(np.abs(cells - cells.mean()) < cells.std() / 2)
    print(f"s = {s:4}: SD {cells.std():.2f}; {central:.0%} of cells within half an SD of the mean")

# %% [markdown]
# The widest stage is $s = 0.3$, where the decision is already over.
# Its SD measures the distance between two narrow valleys, and no cell lies near its mean.
# At $s = 0$ the population is wide but still in one piece.
# So look at the shape of the distribution.
# The soft-mode detector of [Detectors compared](detectors_compared.ipynb) does, and separates "split" from "critical" stages.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "dataset": "simulated",
    "widening_before_fold": float(spread["simulated SD"].iloc[-1] / spread["simulated SD"].iloc[0]),
    "most_correlated_stage": signs["|r| within"].idxmax(),
}
