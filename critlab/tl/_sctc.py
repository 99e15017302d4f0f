"""SCTC: each cell's developmental potential, and the evidence for which way it runs."""

from collections.abc import Collection
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, _tables, gate
from critlab._choices import Scale, Species
from critlab._numeric import Seed, ranks, ratio, seed_of
from critlab.errors import InputError, choose, examples, warn
from critlab.methods import axes, direction, marks
from critlab.methods import sctc as core
from critlab.tl import _sctc_summary
from critlab.tl._docs import shared_docs


@cache
def _marked_genes() -> pd.DataFrame:
    """By human symbol: what the marks of young cells know of a gene."""
    sets, cycle = _tables.gene_sets("go_bp"), set(_tables.cell_cycle_genes())
    regulation = {*sets["GOBP_CHROMATIN_ORGANIZATION"], *sets["GOBP_MRNA_PROCESSING"]} - cycle
    return pd.DataFrame(
        {
            "proliferation": pd.Series(1, sorted(cycle)),
            "regulation": pd.Series(1, sorted(regulation)),
            "hubs": _tables.degrees("human"),
        }
    )


def _ends(adata: AnnData, found: axes.Axes, symbols: pd.Index) -> direction.Ends:
    """The references, but for any that comes from the study that `adata` was loaded from."""
    references, signs = _tables.potency_references(), _tables.reference_signs()
    loaded = set(str(adata.uns.get("critlab", {}).get("dataset")).split())
    others = references[references["datasets"].str.split().map(loaded.isdisjoint)]
    known = np.flatnonzero(symbols.isin(signs.index) & (found.ubiquity > 0))
    signs = signs.loc[symbols[known], others.index].set_axis(known)
    return direction.Ends.of(found, signs, others["kind"] == "mature types")


def _by_marks(
    values: gate.Expression, found: axes.Axes, symbols: pd.Index, trends: np.ndarray, turn: bool
) -> direction.Direction:
    """The first axis; with `turn`, the way that the marks point."""
    genes = _marked_genes().reindex(symbols).fillna(0).assign(ubiquity=found.ubiquity)
    detected = values.detected, values.detected_at_equal_depth()
    table = marks.votes(found.cells[:, 0], trends, genes, *detected)
    sign = -1 if turn and table["vote"].sum() < 0 else 1
    table[["effect", "vote"]] = sign * table[["effect", "vote"]] + 0.0
    return direction.Direction(
        sign * found.first, "marks", table["vote"].sum(), marks.ENOUGH, table
    )


def _root_cells(adata: AnnData, root: Any, early_stage: object, stage_key: str) -> Any:
    if root is not None and early_stage is not None:
        raise InputError("Give root or early_stage, not both.")
    if early_stage is not None:
        labels = gate.column(adata, stage_key)
        root = labels == gate.find_label("early_stage", early_stage, labels.categories)
    if root is None:
        return None
    if isinstance(getattr(root, "dtype", None), pd.BooleanDtype):  # from a nullable column
        root = root.fillna(False).astype(bool)
    if isinstance(root, pd.Series) and root.dtype == bool and adata.obs_names.is_unique:
        root = root.reindex(adata.obs_names) if root.index.isin(adata.obs_names).all() else root
    given = np.atleast_1d(sorted(root) if isinstance(root, set) else root)
    if given.dtype != bool:
        if len(unknown := given[~pd.Index(given).isin(adata.obs_names)]):
            raise InputError(
                f"root takes cell names, or one boolean per cell; {examples(unknown)} name no cell."
            )
        given = adata.obs_names.isin(given)
    if given.shape != (adata.n_obs,) or given.all() or not given.any():
        raise InputError(f"The early cells must be some of the {adata.n_obs} cells, but not all.")
    return given


@shared_docs
def sctc(
    adata: AnnData,
    *,
    method: Literal["oriented", "published"] = "oriented",
    root: Collection[str] | Collection[bool] | None = None,
    early_stage: object = None,
    stage_key: str = "stage",
    batch_key: str | None = None,
    layer: str | None = None,
    scale: Scale = "auto",
    species: Species | None = None,
    key_added: str = "sctc",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each cell's developmental potential by its transcriptional complexity.

    With :math:`M` the log-normalised matrix and :math:`k_c`, :math:`k_g` its row and column sums,
    the paper's cell complexity index (CCI) is the second eigenvector of

    .. math:: W_{cc'} = \sum_g \frac{M_{cg} M_{c'g}}{k_c k_g},

    rescaled to [0, 1]. That eigenvector is the first *axis*. The default takes the mixture of the
    first eight axes that runs as known hierarchies do. A high CCI is read as high potential, and
    pseudotime is 1 - CCI. The gene complexity index (GCI) is the mean CCI of the cells that express
    a gene, weighted by :math:`M` and rescaled. Both only order the cells or genes of one dataset.

    Parameters
    ----------
    adata
        Cells by genes, with all genes if possible.
    method
        ``"oriented"``, or ``"published"`` for the paper's rule, which is sometimes backwards.
    root
        Cells known to be early, as names or as one boolean per cell. They choose the mixture.
    early_stage
        Instead of `root`, the label of an early stage.
    stage_key
        The column of `obs` that holds `early_stage`. It is not read otherwise.
    batch_key
        A column of `obs`, to tell which axes only part the batches.
    {layer, scale, species, key_added}
    rng
        Seeds the eigensolver's start, which moves a CCI by under 0.001. From 5,000 cells, minor
        axes are found only roughly, and it can be a few hundredths.
    {copy}

    Returns
    -------
    :
        `None`, or the copy. If no ordering can be given, the first three are NaN, with a warning.

        - `obs["sctc_cci"]`: each cell's complexity
        - `obs["sctc_pseudotime"]`: 1 - CCI
        - `var["sctc_gci"]`: each gene's complexity; NaN if no cell expresses it
        - `obs["sctc_axis"]`: the first axis, whose sign means nothing
        - `obs["sctc_outlier"]`: the cells that were set aside
        - `var["sctc_cells"]`: the number of cells that express each gene
        - `uns["sctc"]`: `decided`, `decided_by` (references, marks or early cells), their
          `support`, its `strength` (strong, weak or none), a `summary` in words, `notes`, the
          first two axes' `eigenvalues`, and the tables `axes` (each one's `weight` in the
          mixture), `evidence` (each reference's or mark's `vote` on it) and `checks`

    Notes
    -----
    An eigenvector has no sign. The paper takes the one that correlates with :math:`k_c`; all the
    rest is critlab's. A reference (`datasets.potency_references`) lists the genes that are high at
    the early and at the late end of a known hierarchy. Its vote is the weaker end's mean trend
    along the mixture, in SDs of all genes' trends. The support is the best vote for, less the best
    against, discounted if the axes are minor. An answer needs 0.1, and is strong from 0.5.
    A dataset from `cl.datasets` is never judged by a reference from its own study.

    With under 1,000 known genes and no answer from the references, four marks of young cells orient
    the first axis, never strongly: more genes detected, even at equal depth, and higher expression
    of cell-cycle genes, of chromatin and mRNA-processing genes, and of hubs of the protein network.

    Outliers that make an axis of their own are set aside. There is no ordering for under ten cells,
    disconnected groups, mature blood types, or a mixture that is noise, depth, batch or cell cycle.
    With early cells named there always is one, unless all cells are identical.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> cl.tl.sctc(adata)
    >>> adata.uns["sctc"]["decided_by"]
    'references'
    """
    choose("method", method, ["oriented", "published"])
    published, seed = method == "published", seed_of(rng)
    values = gate.expression(adata, layer=layer, scale=scale)
    early = _root_cells(adata, root, early_stage, stage_key)
    if published and early is not None:
        raise InputError("The published rule takes no early cells. Leave out method='published'.")
    batches = gate.column(adata, batch_key).codes if batch_key else None
    symbols = pd.Index(gate.symbols(values.var, species, to="human"))
    if (filled := values.detected > 0).sum() < 3:
        raise InputError(f"SCTC needs at least 3 cells that express a gene, not {filled.sum()}.")
    if early is not None and np.ptp(early[filled].astype(int)) == 0:
        raise InputError("The early cells must be some of those that express a gene, but not all.")

    count, kept = (1, filled) if published else (axes.N_AXES, early)
    found = axes.find_axes(values.operator, filled, values.round_trip, seed, count, kept)
    ends = _ends(adata, found, symbols)
    say = found.say(batches, ends.of_cell_types)
    if published:
        chosen = direction.judge(found.first, ends, say)
    elif early is None:
        chosen = direction.by_references(ends, say)
    else:
        chosen = direction.by_early_cells(early, found, ends, say)
    needs_marks = abs(chosen.support) < chosen.needed and ends.n_genes < marks.UP_TO_GENES
    places = found.cells @ (found.first if needs_marks else chosen.mixture)
    sums = values.trend_sums(ratio(1, found.diversity), ranks(places))
    trends, signal = axes.gene_trends(found, places, sums)
    if needs_marks:
        chosen = _by_marks(values, found, symbols, trends, turn=not published)

    depth = values.counts.totals if values.counts else None
    cycle = symbols.isin(_tables.cell_cycle_genes())
    checks = axes.checks(found, chosen.mixture, signal, depth, batches, cycle)
    faults = axes.faults(found, checks, trimmed=not published)
    strength, summary = _sctc_summary.conclusion(chosen, faults)
    decided = strength != "none"
    doubtful = not decided or bool(faults)
    if published and not found.is_flat:
        decided, (doubtful, summary) = True, _sctc_summary.published_conclusion(chosen, faults)
    set_aside = filled & (found.diversity == 0)
    serious, mild = _sctc_summary.notes(chosen, checks, set_aside.sum())

    weights = ratio(chosen.mixture, np.linalg.norm(chosen.mixture))
    cci, gci = core.indices(values.operator, found.cells @ weights * (1 if decided else np.nan))
    used = pd.DataFrame({"eigenvalue": found.eigenvalues[:-1], "say": say, "weight": weights})
    slots = {
        f"obs/{key_added}_cci": cci,
        f"obs/{key_added}_pseudotime": 1 - cci,
        f"obs/{key_added}_axis": found.cells[:, 0] * (not found.is_flat),
        f"obs/{key_added}_outlier": set_aside,
        f"var/{key_added}_gci": values.per_var(gci),
        f"var/{key_added}_cells": values.per_var(values.gene_cells, 0),
    }
    params: dict[str, Any] = {"method": method, "layer": layer, "scale": values.scale, "rng": seed}
    params |= {"species": species or gate.detect_species(values.var), "batch_key": batch_key}
    params |= {"n_root": None if early is None else int(early.sum())}
    record = {"decided": decided, "decided_by": chosen.source, "support": float(chosen.support)}
    record |= {"strength": strength, "summary": summary}
    record |= {"notes": " ".join([*values.notes, *serious, *mild])}
    record |= {"eigenvalues": found.eigenvalues[:2], "axes": used.set_axis(used.index + 1)}
    record |= {"evidence": chosen.evidence, "checks": checks}
    out = _results.write(
        adata, key_added, "sctc", params, slots, copy=copy, digest=values.digest, **record
    )
    if doubtful:
        serious.insert(0, summary + ("" if decided else " CCI, pseudotime and GCI are NaN."))
    if serious:
        warn(" ".join(serious))
    return out
