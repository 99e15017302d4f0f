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
# # The 8-node network
#
# **Does CCNE find a tipping point that we put there ourselves?**
#
# This chapter rebuilds the five panels of Fig. 2 of the {term}`CCNE` paper {cite:p}`ccne`.
# All outputs are simulated, and not with the paper's own equations: **its Eq. S1 was not available to us**, and its code holds no simulation.
# The paper's text gives eight nodes, a parameter $s$ that runs from -0.5 to 0.2, a {term}`bifurcation` at $s = 0$, and nodes 1 to 5 as the {term}`biomarker <dynamic network biomarker>`.
# We built a model that meets this description, on the wiring of an 8-node model that the same authors publish with other methods.
# Compare the shapes of our panels with theirs, and not the numbers.
#
# ```{admonition} In this chapter
# You will learn to
#
# - locate a bifurcation and its soft mode from a Jacobian;
# - simulate a stochastic differential equation by the Euler-Maruyama method;
# - read CCNE's stage scores, local scores and networks where the truth is known;
# - say what such a test shows, and what it leaves open.
#
# Allow 45 minutes.
# It builds on [Why systems tip](why_systems_tip.ipynb), and uses CCNE as a black box that [the next chapter](ccne_step_by_step.ipynb) opens.
# ```

# %% tags=["parameters"]
n_cells = 100
sigma = 0.01  # noise in the dynamics
n_repeats = 10  # of the experiment with measurement noise
seed = 0

# %%
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from scipy.optimize import approx_fprime

import critlab as cl

cl.pl.use_style()
colour = cl.pl.COLOURS
nodes = [f"node{i}" for i in range(1, 9)]

# %% [markdown]
# ## The network (panel A)
#
# Each node is a gene product with a concentration $z_i \ge 0$, which changes at the rate $\dot z_i$.
# You need not follow the constants below: the figure shows all that matters.
# Nodes 1 and 2 activate each other through an S-shaped Hill function $f$, whose basal rate is raised by the {term}`control parameter` $s$:
#
# $$
# \begin{gathered}
# \dot z_1 = \tfrac{4}{15}\big(2 f(z_2) - z_1\big), \qquad
# \dot z_2 = \tfrac{8}{15}\big(f(z_1/2) - z_2\big), \\
# f(y) = \frac49 + \frac s2 + \frac{50}{9}\,\frac{y^2}{9 + y^2} .
# \end{gathered}
# $$ (eight_node-switch)
#
# This positive feedback is the switch.
# Together the two nodes repress nodes 3 to 6, through the saturating (Michaelis-Menten) terms in $R = 16/(2 + z_1) + 4/(1 + z_2)$:
#
# $$
# \begin{aligned}
# \dot z_3 &= R/3 - z_3, \qquad \dot z_4 = 1.2\,(R/3 - z_4), \qquad \dot z_5 = 1.4\,(R/3 - z_5), \\
# \dot z_6 &= 0.4 + \frac{R}{15} + 1.6\Big(\frac{2}{2 + z_5} + \frac{2}{2 + z_7} + \frac{z_8}{2 + z_8} - z_6\Big), \\
# \dot z_7 &= 3.4 + \frac{0.8\,z_8}{2 + z_8} - 1.9\,z_7, \qquad \dot z_8 = 3.4 + \frac{0.8\,z_7}{2 + z_7} - 1.9\,z_8 .
# \end{aligned}
# $$ (eight_node-rest)
#
# We chose the constants so that, at $s = 0$, small deviations behave exactly as in the authors' linear model, to which we return at the end.
# The wiring can be read from the {term}`Jacobian` $J_{ij} = \partial \dot z_i / \partial z_j$, which is positive where $j$ activates $i$ and negative where it represses.


# %%
def jacobian(s):
    return approx_fprime(cl.sim.eight_node_state(s), cl.sim.eight_node_drift, 1e-7, s)


places = [
    (-0.7, 1),
    (0.7, 1),
    (-1.9, -0.4),
    (0, 2.1),
    (1.9, -0.4),
    (0, -0.7),
    (-0.9, -1.7),
    (0.9, -1.7),
]
layout = dict(enumerate(places))
numbers = {i: i + 1 for i in layout}

# %% mystnb={"figure": {"caption": "Panel A. Nodes 1 and 2 form the switch, and nodes 3 to 5 follow it; these five (red) are the biomarker.", "name": "eight_node-wiring"}, "image": {"alt": "A graph of eight numbered nodes joined by activating arrows and repressing bars."}} tags=["hide-input"]
effects = jacobian(0).T.round(4) * (1 - np.eye(8))
wiring = nx.DiGraph(effects)
fig, ax = plt.subplots(figsize=(5.6, 4))
shades = [colour["red"]] * 5 + [colour["grey"]] * 3
nx.draw(
    wiring,
    layout,
    ax,
    edgelist=[],
    labels=numbers,
    node_color=shades,
    node_size=600,
    font_color="white",
)
for sign, style, shade, name in [
    (1, "-|>", "green", "activates"),
    (-1, "|-|,widthA=0,widthB=0.35", "black", "represses"),
]:
    links = [edge for edge in wiring.edges if sign * effects[edge] > 0]
    bend = f"arc3,rad={0.15 if sign > 0 else 0}"
    nx.draw_networkx_edges(
        wiring,
        layout,
        links,
        ax=ax,
        arrowstyle=style,
        edge_color=colour[shade],
        connectionstyle=bend,
        node_size=950,
        arrowsize=14,
        width=1.4,
    )
    ax.plot([], [], color=colour[shade], label=name)
ax.legend(loc="lower right")
plt.show()

# %% [markdown]
# ## It really bifurcates
#
# Each eigenvalue of $J$ is minus the recovery rate of one {term}`eigenvector`, so a state is stable while all of them are negative.
# We follow the one closest to zero as $s$ rises.

# %%
approach = pd.DataFrame(
    [
        [s, *cl.sim.eight_node_state(s)[[0, 2, 5]], np.linalg.eigvals(jacobian(s)).real.max()]
        for s in [-0.5, -0.1, -0.01, -0.001, 0.001, 0.2]
    ],
    columns=["s", "node 1", "node 3", "node 6", "slowest eigenvalue"],
)
print(approach.round(3).to_string(index=False))

eigenvalues, eigenvectors = np.linalg.eig(jacobian(0))
soft_mode = eigenvectors[:, eigenvalues.real.argmax()].real
print("\nSoft mode at s = 0:", (soft_mode / soft_mode[1]).round(2) + 0)

# %% [markdown]
# The eigenvalue creeps up to zero, shrinking about threefold for each tenfold step towards $s = 0$: the square-root law of a {term}`fold`.
# Between $s = -0.001$ and $0.001$, node 1 jumps from {n}`1.9` to {n}`8.0` and node 3 drops from {n}`2.0` to {n}`0.8`, into a new state that is firmly stable.
# The {term}`soft mode` moves nodes 1 and 2 against nodes 3 to 5, and leaves the rest alone.
# Node 6 is a decoy: it is wired to the biomarker, but more repression from nodes 1 and 2 is cancelled by less from node 5.
#
# ## Adding noise: the Euler-Maruyama method
#
# Write equations {eq}`eight_node-switch` and {eq}`eight_node-rest` as $\dot z = F(z, s)$, and add independent noise to each node: $dz = F\,dt + \sigma\,dW$.
# To simulate this, take small steps
#
# $$
# z \leftarrow z + F(z, s)\,\Delta t + \sigma\sqrt{\Delta t}\;\xi ,
# $$ (eight_node-step)
#
# with eight fresh standard normal numbers $\xi$ each time.
# The square root is there because independent kicks add in variance, so that their sum does not depend on how finely we cut time.
# We use $\Delta t = 0.05$, a tenth of the network's fastest time scale, and reflect any concentration that would fall below zero.
# First, one cell, while $s$ creeps from -0.5 to 0.2.

# %% mystnb={"figure": {"caption": "One cell under a slowly rising s. Nodes 1 to 5 switch shortly after s = 0, and nodes 6 to 8 hardly notice.", "name": "eight_node-path"}, "image": {"alt": "Eight noisy concentration curves against s. Two jump up and three drop just after zero."}} tags=["hide-input"]
times, path = cl.sim.euler_maruyama(
    lambda z, t: cl.sim.eight_node_drift(z, -0.5 + 0.7 * t / 2000),
    cl.sim.eight_node_state(-0.5),
    sigma=3 * sigma,  # tripled, to be visible on this scale
    duration=2000,
    every=20,
    floor=0,
    rng=seed,
)
fig, ax = plt.subplots()
for name, columns, shade in [
    ("node 1", [0], "red"),
    ("node 2", [1], "orange"),
    ("nodes 3-5", [2, 3, 4], "blue"),
    ("nodes 6-8", [5, 6, 7], "grey"),
]:
    ax.plot(-0.5 + 0.7 * times / 2000, path[:, columns], color=colour[shade], lw=0.8)[0].set_label(
        name
    )
ax.axvline(0, color=colour["black"], ls=":")
ax.set(xlabel="Control parameter $s$", ylabel="Concentration")
ax.legend(loc="upper left", ncols=2)
plt.show()

# %% [markdown]
# The jump comes a little after $s = 0$, because the cell is still slow where its old state used to be.
#
# ```{play} eight-node
# ```
#
# An experiment sees snapshots instead.
# For each of ten values of $s$, `cl.sim.eight_node` starts independent cells at the resting state, runs equation {eq}`eight_node-step` for 50 time units, and keeps only the end points.
# At $s = 0$ nothing pulls the cells back along the soft mode, so their spread there depends on that running time.
#
# ## The score (panel B)
#
# We run CCNE with its defaults, on the 13 links of panel A without their directions.

# %%
adata = cl.sim.eight_node(n_cells=n_cells, sigma=sigma, rng=seed)
network = adata.uns["network"]
cl.tl.ccne(adata, "stage", network=network, rng=seed)
table = adata.uns["ccne"]["stages"]
shown = table.assign(**{"score x 1000": 1000 * table["score"]})
print(shown[["score x 1000", "padj", "verdict"]].round(3).to_string())

chosen = adata.varm["ccne_module"]["0"] >= 0.5
print("\nNodes tested at s = 0:", *chosen.index[chosen])
cut_short = adata[adata.obs["stage"].astype(float) <= 0].copy()
cl.tl.ccne(cut_short, "stage", network=network, rng=seed)
print("Verdict if the course ends there:", cut_short.uns["ccne"]["stages"].loc["0", "verdict"])

# %% mystnb={"figure": {"caption": "Panel B. The CCNE score peaks at the bifurcation, and falls again in the new state.", "name": "eight_node-score"}, "image": {"alt": "CCNE score at ten values of s, flat except for a peak at zero that is marked critical."}}
ax = cl.pl.stages(adata, "ccne", cells=False)
ax.set_xlabel("Control parameter $s$ (cells)")
plt.show()

# %% [markdown]
# The score at $s = 0$ is about three times the resting level, and this is the only stage called critical.
# The peak is narrow: at $s = -0.05$ there is hardly a hint of it.
#
# The verdict does not come from this curve, but from a test of chosen nodes that the next chapter explains.
# That test sets aside a node whose mean is moving, as those of nodes 1 to 5 are here, unless a far larger leap follows.
# Nodes 1 and 2 do leap after $s = 0$, and carry the call.
# If the course ends at $s = 0$, the verdict is "no rise": in this model the default confirms a tipping point, and does not forecast it.
#
# ## Which nodes carry it? (panel C)
#
# CCNE gives each node of each cell a *{term}`local score`*.
# A cell's score is the sum of the top 5% of these, which with eight nodes means the single largest.
# Here are the mean local scores, times 1,000.

# %%
local = 1000 * adata.varm["ccne"]
print(local.round(2).to_string())

# %% mystnb={"figure": {"caption": "Panel C. The landscape of mean local scores has a ridge at s = 0, on nodes 1 to 5 only.", "name": "eight_node-local"}, "image": {"alt": "Stacked curves of local score against s, one for each node. The five red curves peak at zero and the three grey ones are flat."}}
fig, ax = plt.subplots(figsize=(6.4, 4))
grid, unit = local.columns.astype(float), local.max(axis=None) / 2.5
for number, (node, shade) in enumerate(zip(nodes, shades, strict=True), start=1):
    ridge = number + local.loc[node] / unit
    ax.fill_between(grid, number, ridge, color=shade, alpha=0.3, lw=0)
    ax.plot(grid, ridge, "o-", ms=3, color=shade)
ax.set(xlabel="Control parameter $s$", ylabel="Node (height: mean local score)", yticks=range(1, 9))
plt.show()

# %% [markdown]
# At $s = 0$ nodes 1 to 5 are the top five, as in the paper.
# Node 1 leads by a factor of about two, as it does in the soft mode.
# The decoy, node 6, stays flat.
#
# ## The network changes (panel D)
#
# CCNE gives every cell its own weighted network.
# We average those networks over a sample of each stage's cells, and over the two directions of each link.

# %%
weights = {}
for stage in ["-0.5", "-0.05", "0", "0.2"]:
    cells = adata.obs_names[adata.obs["stage"] == stage][:20]
    graphs = [cl.tl.cell_network(adata, cell, network=network) for cell in cells]
    for graph in graphs:
        graph.add_nodes_from(nodes)
    mean = np.mean([nx.to_numpy_array(graph, nodes) for graph in graphs], axis=0)
    weights[stage] = (mean + mean.T) / 2

for stage, w in weights.items():
    inside, others = w[:5, :5].sum() / 14, (w.sum() - w[:5, :5].sum()) / 12  # 7 and 6 links
    print(f"s = {stage:>5}: mean weight {inside:.3f} among nodes 1-5, {others:.3f} on other links")

# %% mystnb={"figure": {"caption": "Panel D. Links among nodes 1 to 5 strengthen at the bifurcation and relax after it. Width shows mean weight.", "name": "eight_node-networks"}, "image": {"alt": "The network at four values of s. At zero the links among the first five nodes are thick and those nodes are darker."}} tags=["hide-input"]
fig, panels = plt.subplots(1, 4, figsize=(9, 2.7))
for ax, (stage, w) in zip(panels, weights.items(), strict=True):
    graph = nx.Graph(w)
    widths = [70 * w[edge] for edge in graph.edges]
    nx.draw_networkx_edges(graph, layout, ax=ax, width=widths, edge_color=colour["grey"])
    dots = nx.draw_networkx_nodes(
        graph,
        layout,
        ax=ax,
        node_color=local[stage],
        node_size=230,
        cmap="YlOrRd",
        vmin=0,
        vmax=1.3 * local.max(axis=None),
        edgecolors=colour["black"],
    )
    nx.draw_networkx_labels(graph, layout, numbers, ax=ax, font_size=9)
    ax.set(title=f"$s$ = {stage}", frame_on=False)
    ax.margins(0.1)
fig.colorbar(dots, ax=panels, label="Local score × 1000", shrink=0.85)
plt.show()

# %% [markdown]
# The links within the biomarker have a mean weight of {n}`0.040` at $s = 0$, against {n}`0.008` at rest, while the others do not change.
# That is the second sign of a dynamic network biomarker, rising correlation, as CCNE's weights see it.
#
# ## Robustness to noise (panel E)
#
# The paper raises the noise strength $\sigma$, and compares CCNE with expression.
# In a nearly linear system that is a weak test: $\sigma$ scales the fluctuations of every stage alike, and the curve keeps its shape.
# We add *measurement* noise instead, which buries the signal without feeding it.
# Besides mean expression we show the plain variance, which is a harder baseline to beat.

# %%
detectors = {
    "ccne": lambda data: cl.tl.ccne(data, "stage", network=network),
    "expression_variance": lambda data: cl.tl.expression_variance(data, "stage"),
    "mean_expression": lambda data: cl.tl.mean_expression(data, "stage"),
}
rng = np.random.default_rng(seed)
pool = cl.sim.eight_node(n_cells=n_cells * n_repeats, sigma=sigma, rng=rng)
runs = []
for repeat in range(n_repeats):
    for noise in [0, 0.02, 0.05, 0.1]:
        noisy = pool[repeat::n_repeats].copy()
        noisy.X += rng.normal(0, noise, noisy.shape)
        for name, detect in detectors.items():
            detect(noisy)
            runs.append(noisy.uns[name]["stages"].assign(detector=name, noise=noise, repeat=repeat))
runs = pd.concat(runs).reset_index()
runs["s"] = runs["stage"].astype(float)
runs["peak"] = runs["score"] == runs.groupby(["detector", "noise", "repeat"])["score"].transform(
    "max"
)
found = runs[runs["s"] == 0].groupby(["detector", "noise"])[["peak", "critical"]].sum()
print(f"Runs out of {n_repeats} in which s = 0 is the peak, and is called critical:")
print(found.unstack().to_string())

# %% mystnb={"figure": {"caption": "Panel E. Measurement noise wears down the peaks of CCNE and of the variance. Mean expression has a step, but no peak. Lines are means over the repeats, and bands hold 80% of them.", "name": "eight_node-noise"}, "image": {"alt": "Three panels of curves against s at four noise levels: CCNE and variance peak at zero, less so with more noise, and mean expression steps up after zero."}} tags=["hide-input"]
fig, panels = plt.subplots(1, 3, figsize=(9, 3.1))
for ax, name, title in zip(panels, detectors, ["CCNE", "Variance", "Mean expression"], strict=True):
    by_noise = runs[runs["detector"] == name].groupby("noise")
    for (noise, part), shade in zip(by_noise, cl.pl.stage_colours(4), strict=True):
        scores = part.pivot(index="s", columns="repeat", values="score")
        scores /= scores.iloc[0].mean()
        ax.plot(scores.mean(axis=1), color=shade, label=f"{noise:g}")
        ax.fill_between(
            scores.index,
            *scores.quantile([0.1, 0.9], axis=1).to_numpy(),
            color=shade,
            alpha=0.2,
            lw=0,
        )
    ax.set(title=title, xlabel="$s$")
panels[0].set_ylabel("Score, relative to $s$ = -0.5")
panels[0].legend(title="Noise SD")
plt.show()

# %% [markdown]
# Mean expression never peaks at $s = 0$, and reveals the transition only once it is over; in that sense we agree with the paper.
# CCNE calls $s = 0$ in every run up to a noise SD of 0.02, about the size of the biomarker's resting fluctuations.
# At 0.05 it still peaks there in {n}`9 <ccne>` runs of 10, but calls it critical in only {n}`1 <ccne>`, against {n}`7 <expression_variance>` for the plain variance.
# At 0.1 neither calls it in any run.
#
# ## The authors' linear model
#
# The model that the authors publish with other methods (the sNMB repository, for one) is linear: $z \leftarrow e^{J} z + \sigma \xi$, repeated 1,999 times.
# Its slowest eigenvalue is set by hand to $-0.4 \cdot 0.96^{1/|s|}$.
# That CCNE's Fig. 2 used this model is plausible, but we cannot confirm it.

# %%
linear = cl.sim.eight_node(model="linear", n_cells=n_cells, sigma=0.5, rng=seed)
cl.tl.ccne(linear, "stage", network=network, rng=seed)
node_1 = linear.to_df()["node1"].groupby(linear.obs["stage"], observed=True)
linear_table = linear.uns["ccne"]["stages"][["score", "verdict"]]
print(
    linear_table.assign(**{"mean of node 1": node_1.mean(), "SD": node_1.std()})
    .round(2)
    .to_string()
)
print("\nTop nodes at s = 0:", *sorted(linear.varm["ccne"]["0"].nlargest(5).index))

# %% [markdown]
# CCNE finds $s = 0$ and nodes 1 to 5 here too, as it should when node 1's SD grows from {n}`0.58` to {n}`21.45`.
# But the mean of node 1 is the same on both sides: this model depends only on $|s|$, so it slows down without tipping into anything.
# At $s = 0$ the cells never forget their start, so the mean moves there too.
# The default usually sets moving genes aside, but not when the widest SD grows over tenfold and the mean is back a stage later.
# No snapshot can tell that from a brief programme whose strength varies between cells, measured almost without noise.
#
# ```{quiz}
# Node 6 is repressed by three biomarker nodes, yet its local score does not rise at $s = 0$.
# Why not?
#
# - [ ] It has too few links to be scored.
#   It has five, as many as nodes 1 and 2.
# - [ ] It recovers too quickly to follow them.
#   Nodes 3 to 5 are nearly as quick, and a quick node follows a slow input all the better.
# - [x] Its inputs cancel along the soft mode.
#   When nodes 1 and 2 rise, node 5 falls, and the total repression stays the same.
# ```
#
# ## Takeaways
#
# - The network has a fold at $s = 0$: one eigenvalue reaches zero, its eigenvector lies on nodes 1 to 5, and a new state follows.
# - Default CCNE finds that point and those nodes, in our nonlinear model and in the authors' linear one.
#   In ours, its verdict needs a stage after the jump.
# - It does better than mean expression, as the paper says, but no better than the plain variance.
# - This is an easy test: five of eight genes carry the signal, stages are equally large, and there is no sequencing.
#   [Can the peak be trusted?](trusting_the_peak.ipynb) removes those comforts.
#
# ## Exercises
#
# ```{exercise} Write the integrator
# :label: eight_node-code
#
# Code equation {eq}`eight_node-step` yourself for 2,000 cells at $s = -0.5$, and measure the SD of node 7 with $\Delta t$ = 0.5, 0.05 and 0.01.
# Node 7 recovers at a rate close to 1.9, so theory predicts $\sigma / \sqrt{2 \times 1.9}$.
# ```
#
# ```{self-check}
# With $\Delta t = 0.5$ the SD is about {n}`1.4` times the prediction.
# ```
#
# ```{solution-start} eight_node-code
# :class: dropdown
# ```

# %%
rng = np.random.default_rng(seed)
for dt in [0.5, 0.05, 0.01]:
    z = np.tile(cl.sim.eight_node_state(-0.5), (2000, 1))
    for _ in range(round(5 / dt)):
        z += cl.sim.eight_node_drift(z, -0.5) * dt + sigma * np.sqrt(dt) * rng.normal(size=z.shape)
    print(f"dt = {dt:4}: SD is {z[:, 6].std() / (sigma / np.sqrt(3.8)):.2f} times the prediction")

# %% [markdown]
# A step of 0.5 makes the SD {n}`1.42` times too large, and our step of 0.05 only {n}`1.04` times.
# The error is largest for the fastest nodes, and negligible for the soft mode.
#
# ```{solution-end}
# ```
#
# ```{exercise} Miss the moment
# :label: eight_node-vary
#
# No experiment samples exactly at the bifurcation.
# Take three stages, $s$ = -0.3, a middle one and 0.1, and move the middle one from -0.1 towards 0.
# How close must it be?
# ```
#
# ```{self-check}
# At $s = -0.01$ the score is about {n}`1.6` times that of the first stage.
# ```
#
# ```{solution-start} eight_node-vary
# :class: dropdown
# ```

# %%
for middle in [-0.1, -0.03, -0.01, -0.003, 0]:
    sparse = cl.sim.eight_node([-0.3, middle, 0.1], n_cells=n_cells, sigma=sigma, rng=seed)
    cl.tl.ccne(sparse, "stage", network=network, rng=seed)
    first, second, _ = sparse.uns["ccne"]["stages"].itertuples()
    print(
        f"s = {middle:6}: {second.score / first.score:.1f} times the first stage, {second.verdict}"
    )

# %% [markdown]
# In this run the stage must lie within about 0.01 of the bifurcation, in a course that spans 0.4.
# The SD grows only like $|s|^{-1/4}$ before a fold, so the warning comes late.
# A course with no critical stage may simply have stepped over it.
#
# ```{solution-end}
# ```
#
# ```{exercise} Is it the network?
# :label: eight_node-judge
#
# Panel D suggests that the peak comes from stronger links.
# Shuffle each node's values among the cells of each stage, which destroys every link and keeps every variance.
# Does the peak survive, and what follows?
# ```
#
# ```{solution-start} eight_node-judge
# :class: dropdown
# ```

# %%
shuffled = adata.copy()
for rows in adata.obs.groupby("stage", observed=True).indices.values():
    shuffled.X[rows] = rng.permuted(adata.X[rows], axis=0)
cl.tl.ccne(shuffled, "stage", network=network, rng=seed)
for name, data in {"intact": adata, "shuffled": shuffled}.items():
    result = data.uns["ccne"]["stages"]
    height = result.loc["0", "score"] / result["score"].median()
    print(f"{name}: s = 0 scores {height:.1f} times the median stage, {result.loc['0', 'verdict']}")

# %% [markdown]
# The peak stands as far above the other stages without any links.
# A local score multiplies a measure of the gene's links by a term that is proportional to its SD, as [the next chapter](ccne_step_by_step.ipynb) shows, and here that term does the work.
# The links of panel D are real, but a CCNE peak is not in itself evidence that a network has changed.
#
# ```{solution-end}
# ```

# %% tags=["remove-cell"]
summary = {
    "dataset": "simulated 8-node network",
    "peak": table["score"].idxmax(),
    "critical": ", ".join(table.index[table["critical"]]),
    "top_nodes": ", ".join(sorted(local["0"].nlargest(5).index)),
}
