"""Count time courses in which it is known whether, and when, the population tips."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _tables
from critlab.errors import InputError, choose
from critlab.sim._record import record

TRANSITIONS = ("fold", "branch")
NULLS = (
    "no_change",
    "drift",
    "jump",
    "shallow",
    "deep",
    "outliers",
    "proliferation",
    "second_type",
    "batch",
)
RESTING_SD = 0.3
NOISE_SD = 0.3
SHIFT = 1.5
DEPTH_FACTOR = {"shallow": 0.4, "deep": 2.5}


def time_course(
    scenario: str = "fold",
    *,
    n_genes: int = 1500,
    module_size: int = 60,
    effect: float = 3.0,
    sizes: Sequence[int] = (90, 60, 75, 120, 45, 100),
    at: int = 3,
    dropout: float = 0.05,
    depth_sd: float = 0.25,
    rng: int | np.random.Generator = 0,
) -> AnnData:
    r"""Simulate counts over a series of stages, with or without a tipping point.

    The count of gene :math:`g` in cell :math:`c` is Poisson with mean

    .. math:: d_c \, m_g \exp(v_g a_c + \varepsilon_{cg}).

    Here :math:`d_c` is the cell's depth, :math:`m_g` lies between 3 and 7, and
    :math:`\varepsilon` is independent noise with SD 0.3. The loading :math:`v_g` is +1 or -1 for
    the genes of one module and 0 for the rest, and their shared fluctuation :math:`a_c` has SD 0.3
    at rest. The scenario says what happens at stage number `at`:

    ================= ======================================================================
    ``fold``          The SD of :math:`a` is multiplied by `effect`; later stages rest at 1.5.
    ``branch``        The same widening; later, each cell rests at either +1.5 or -1.5.
    ``no_change``     Nothing.
    ``drift``         A fifth of the genes move steadily, up or down, by 1 over the course.
    ``jump``          :math:`a` rests at 1.5 from this stage on, with no widening.
    ``shallow``       This stage has 0.4 times the depth.
    ``deep``          This stage has 2.5 times the depth.
    ``outliers``      Three of its cells shift a second set of genes by 3.
    ``proliferation`` Half of its cells raise the cell-cycle genes; elsewhere a tenth do.
    ``second_type``   From here on, 30% of the cells shift a second set of genes by 1.5.
    ``batch``         Its two batches differ by an offset with SD 0.3 in every gene.
    ================= ======================================================================

    Only the first two hold a tipping point. The widening is imposed, not the outcome of dynamics:
    for that, see `normal_form` and `eight_node`.

    Parameters
    ----------
    scenario
        One of the names above, which `TRANSITIONS` and `NULLS` list.
    n_genes
        Number of genes. Up to one in fifteen bears the name of a human cell-cycle gene.
    module_size
        Number of genes in the module, and in the second set.
    effect
        Factor on the SD of the shared fluctuation in the critical stage.
    sizes
        Number of cells in each stage.
    at
        Position of the stage at which something happens, counted from 0.
    dropout
        Chance that a count is set to zero, on top of the Poisson zeros.
    depth_sd
        SD of the logarithm of depth between cells.
    rng
        Seed or generator.

    Returns
    -------
    :
        Counts, with `obs["stage"]` (t0, t1, ...), `obs["batch"]` (two to a stage) and the truth:
        `obs["state"]` (:math:`a`), `obs["depth"]`, `obs["kind"]` (fate, cell type, cycling or
        outlier), `var["module"]`, `var["loading"]`, `var["second_set"]`, `var["cell_cycle"]` and
        `uns["truth"]`, whose `"critical"` is the critical stage's label, or empty. `uns["network"]`
        is a table for a detector's `network=`: about five neighbours to a gene, and nine more
        within the module.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold")
    >>> adata.shape, adata.uns["truth"]["critical"], int(adata.var["module"].sum())
    ((490, 1500), 't3', 60)
    """
    choose("scenario", scenario, TRANSITIONS + NULLS)
    if not 0 <= at < len(sizes) or min(sizes) < 1:
        raise InputError(f"sizes must be positive, and at={at} one of their positions, from 0.")
    if not 2 <= module_size <= 0.4 * n_genes:
        raise InputError(f"module_size must lie between 2 and 40% of n_genes={n_genes}.")
    if not (effect > 0 and depth_sd >= 0 and 0 <= dropout < 1):
        raise InputError("effect must be above 0, depth_sd at least 0, and dropout in [0, 1).")
    rng = np.random.default_rng(rng)
    stage = np.repeat(range(len(sizes)), sizes)
    n_cells, now, later = len(stage), stage == at, stage > at
    genes = _genes(n_genes, module_size, rng)
    loading = genes["loading"].to_numpy()
    second_set = genes["second_set"].to_numpy() * rng.choice([-1, 1], n_genes)

    state = rng.normal(0, RESTING_SD, n_cells)
    depth = rng.lognormal(0, depth_sd, n_cells) * np.where(now, DEPTH_FACTOR.get(scenario, 1), 1)
    batch = np.concatenate([rng.permutation(size) % 2 for size in sizes])
    kind = np.full(n_cells, "main", dtype=object)
    log_mean = NOISE_SD * rng.standard_normal((n_cells, n_genes), dtype=np.float32)
    log_mean += np.log(rng.uniform(3, 7, n_genes)).astype(np.float32)

    if scenario in TRANSITIONS:
        state[now] *= effect
    match scenario:
        case "fold":
            state[later] += SHIFT
        case "branch":
            fate = rng.choice([-1, 1], later.sum())
            state[later] += SHIFT * fate
            kind[later] = np.where(fate > 0, "fate A", "fate B")
        case "jump":
            state[now | later] += SHIFT
        case "drift":
            slope = rng.choice([-1, 0, 1], n_genes, p=[0.1, 0.8, 0.1])
            log_mean += np.outer(stage / max(len(sizes) - 1, 1), slope)
        case "outliers":
            odd = rng.permutation(np.flatnonzero(now))[:3]
            log_mean[odd] += 2 * SHIFT * second_set
            kind[odd] = "outlier"
        case "second_type":
            other = (now | later) & (rng.random(n_cells) < 0.3)
            log_mean[other] += SHIFT * second_set
            kind[other] = "second type"
        case "proliferation":
            cycling = rng.random(n_cells) < np.where(now, 0.5, 0.1)
            activity = cycling * rng.uniform(0.5, 1.5, n_cells)
            log_mean += np.outer(activity, genes["cell_cycle"])
            kind[cycling] = "cycling"
        case "batch":
            log_mean[now & (batch == 1)] += rng.normal(0, 0.3, n_genes)

    module = np.flatnonzero(loading)
    log_mean[:, module] += np.outer(state, loading[module])
    counts = rng.poisson(depth[:, None] * np.exp(log_mean)).astype(np.float32)
    counts *= rng.random(counts.shape, dtype=np.float32) >= dropout

    labels = [f"t{position}" for position in range(len(sizes))]
    tips = scenario in TRANSITIONS and effect > 1
    adata = record(
        counts,
        list(genes.index),
        labels,
        sizes,
        _edges(n_genes, module, rng),
        about={
            "scale": "linear",
            "dataset": f"simulated {scenario}",
            "note": f"Simulated counts, scenario {scenario!r}; not data from any experiment.",
        },
        truth={
            "scenario": scenario,
            "critical": labels[at] if tips else "",
            "event": "" if scenario in ("no_change", "drift") else labels[at],
            "effect": effect if scenario in TRANSITIONS else 1.0,
            "dropout": dropout,
        },
    )
    adata.var = genes
    adata.obs["batch"] = pd.Categorical(
        [labels[s] + "ab"[b] for s, b in zip(stage, batch, strict=True)]
    )
    adata.obs["state"], adata.obs["depth"], adata.obs["kind"] = state, depth, pd.Categorical(kind)
    return adata


def _genes(n_genes: int, module_size: int, rng: np.random.Generator) -> pd.DataFrame:
    """Give disjoint random sets of genes their roles."""
    symbols = rng.permutation(_tables.cell_cycle_genes())[: n_genes // 15]
    role = rng.permutation(n_genes)
    cell_cycle = role >= n_genes - len(symbols)
    names = np.array([f"SIM{i:05d}" for i in range(n_genes)], dtype=object)
    names[cell_cycle] = symbols.tolist()
    module = role < module_size
    return pd.DataFrame(
        {
            "module": module,
            "loading": np.where(module, 1.0 - 2 * (role % 2), 0),
            "second_set": ~module & (role < 2 * module_size),
            "cell_cycle": cell_cycle,
        },
        index=names,
    )


def _edges(n_genes: int, module: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random graph that is denser within the module, each edge once."""
    anywhere = rng.integers(n_genes, size=(5 * n_genes // 2, 2))
    within = rng.choice(module, size=(5 * len(module), 2))
    low, high = np.sort(np.vstack([anywhere, within]), axis=1).T
    return np.column_stack(np.divmod(np.unique((low * n_genes + high)[low < high]), n_genes))
