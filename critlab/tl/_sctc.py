"""SCTC: each cell's developmental potential, and the evidence for which way it runs."""

from collections.abc import Collection
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, _tables, gate
from critlab._choices import Scale, Species
from critlab._numeric import Seed, ratio, seed_of
from critlab.errors import InputError, choose, examples, warn
from critlab.methods import direction
from critlab.methods import sctc as core
from critlab.tl._docs import shared_docs

_SETTLE = "Name early cells with root= or early_stage= to settle it."
_FAULTS = {
    "identical": "all cells have the same expression profile",
    "few": "fewer than ten cells cannot show a pattern to be more than chance",
    "disconnected": "the cells fall into groups that share almost no gene, and the axis only "
    "labels the groups",
    "outliers": "a few outlying cells make the axis, and setting them aside only brings up more",
    "noise": "genes' shares of the transcripts change along the axis no more than sampling noise "
    "and sequencing depth would make them",
    "tie": "a second axis is about as strong as the first, so the choice between them is arbitrary",
    "batch": "the axis is almost wholly a difference between batches",
    "cell cycle": "the axis is mainly the cell cycle",
}
_RIVALS = ("batch", "cell cycle")  # real axes, which the user may know to be development too
# Our choice: the values of `direction.checks` that earn a warning.
_CAUTIONS = [
    ("depth", 0.8, "The axis follows sequencing depth (rank correlation {:.2f})."),
    ("batch", 0.5, "Batches explain {:.0%} of the axis's variance."),
    ("cell cycle", 1 / 6, "Cell-cycle genes carry {:.0%} of the axis's variance."),
]


@cache
def _gene_facts() -> pd.DataFrame:
    """By human symbol: what the direction rule knows of a gene."""
    sets, cycle = _tables.gene_sets("go_bp"), set(_tables.cell_cycle_genes())
    regulation = {*sets["GOBP_CHROMATIN_ORGANIZATION"], *sets["GOBP_MRNA_PROCESSING"]} - cycle
    return pd.DataFrame(
        {
            "proliferation": pd.Series(1, sorted(cycle)),
            "regulation": pd.Series(1, sorted(regulation)),
            "hubs": _tables.degrees("human"),
        }
    )


def _root_cells(adata: AnnData, root: Any, early_stage: object, stage_key: str) -> Any:
    if root is not None and early_stage is not None:
        raise InputError("Give root or early_stage, not both.")
    if early_stage is not None:
        labels, label = gate.column(adata, stage_key), gate.label_of(early_stage)
        choose("early_stage", label, list(labels.categories))
        root = labels == label
    if root is None:
        return None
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


def _conclusion(faults: list[str], total: float, by_user: bool) -> tuple[str, str]:
    """The strength of the direction, and a sentence on it."""
    source = "the early cells that were named" if by_user else "the marks of young cells"
    if blocking := [fault for fault in faults if not (by_user and fault in _RIVALS)]:
        cure = f" If that is also development: {_SETTLE}" if blocking[0] in _RIVALS else ""
        return "none", f"SCTC gives no ordering, because {_FAULTS[blocking[0]]}.{cure}"
    score = f"evidence {abs(total):.2f}, where {direction.ENOUGH_EVIDENCE} is needed"
    if abs(total) < direction.ENOUGH_EVIDENCE:
        cure = "Choose cells that lie towards one end of the axis." if by_user else _SETTLE
        return "none", f"SCTC gives no ordering: {source} favour neither end ({score}). {cure}"
    strength = "strong" if abs(total) >= 2 * direction.ENOUGH_EVIDENCE else "weak"
    advice = " Check it against genes or cells that you know." if strength == "weak" else ""
    return (
        strength,
        f"The direction of pseudotime has {strength} support from {source} ({score}).{advice}",
    )


def _published_conclusion(faults: list[str], total: float) -> tuple[bool, str]:
    """Whether the published direction is in doubt, and a sentence on it."""
    doubt = ""
    if faults:
        doubt = f" Do not rely on the ordering: {_FAULTS[faults[0]]}."
    elif total <= -direction.ENOUGH_EVIDENCE:
        doubt = " It is probably backwards: the marks of young cells point the other way."
    return bool(doubt), f"The direction is that of the published rule.{doubt}"


def _notes(checks: pd.DataFrame, n_outliers: int) -> tuple[list[str], list[str]]:
    """What deserves a warning, and what is only worth knowing."""
    value, serious, mild = checks["value"], [], []
    if n_outliers:
        serious.append(
            f"{n_outliers} outlying cell(s) made an axis of their own and were set aside; "
            "their scores are NaN."
        )
    serious += [text.format(value[name]) for name, limit, text in _CAUTIONS if value[name] > limit]
    if unchecked := list(value.index[value.isna()]):
        needs = {"depth": "counts", "batch": "batch_key", "cell cycle": "known gene names"}
        mild.append(f"Not checked: {', '.join(f'{n} (needs {needs[n]})' for n in unchecked)}.")
    return serious, mild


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
    the cell complexity index (CCI) is the second eigenvector of

    .. math:: W_{cc'} = \sum_g \frac{M_{cg} M_{c'g}}{k_c k_g},

    rescaled to [0, 1]. A high CCI is read as high potential, and pseudotime is 1 - CCI. The gene
    complexity index (GCI) is the mean CCI of the cells that express a gene, weighted by :math:`M`
    and rescaled. Both only order the cells or genes of one dataset.

    Parameters
    ----------
    adata
        Cells by genes, with all genes if possible.
    method
        ``"oriented"``, or ``"published"`` for the paper's rule, which is sometimes backwards.
    root
        Cells known to be early, as names or as one boolean per cell. They settle the direction.
    early_stage
        Instead of `root`, the label of an early stage.
    stage_key
        The column of `obs` that holds `early_stage`. It is not read otherwise.
    batch_key
        A column of `obs`, to check whether the axis only tells batches apart.
    {layer, scale, species, key_added}
    rng
        Seeds the eigensolver's start, which moves no result beyond rounding.
    {copy}

    Returns
    -------
    :
        `None`, or the copy. If no ordering can be given, the first three are NaN, with a warning.

        - `obs["sctc_cci"]`: each cell's complexity
        - `obs["sctc_pseudotime"]`: 1 - CCI
        - `var["sctc_gci"]`: each gene's complexity; NaN if no cell expresses it
        - `obs["sctc_axis"]`: the eigenvector, whose sign means nothing
        - `obs["sctc_outlier"]`: the cells that were set aside
        - `var["sctc_cells"]`: the number of cells that express each gene
        - `uns["sctc"]`: `decided`, `strength` (strong, weak or none), `support` (the evidence for
          the direction returned), a `summary` in words, `notes`, the second and third
          `eigenvalues`, and the tables `evidence` and `checks`

    Notes
    -----
    An eigenvector has no sign. The paper takes the one that correlates with :math:`k_c`. The
    default adds up four marks of young cells, each reduced by its standard error, and needs 0.25:
    more genes detected, even at equal depth, and higher expression of cell-cycle genes,
    of chromatin and mRNA-processing genes, and of hubs of the protein network. Without known gene
    names only the first can speak. Resting stem cells with dividing progeny defeat these marks:
    give `root` there.

    The default also sets aside outliers that make an axis of their own, and gives no ordering for
    identical cells, under ten cells, disconnected groups, an axis that is noise or depth, or a
    third eigenvalue above 0.9 of the second. An axis that is batch or cell cycle needs `root`.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> cl.tl.sctc(adata)
    >>> adata.uns["sctc"]["strength"]
    'strong'
    """
    choose("method", method, ["oriented", "published"])
    published, seed = method == "published", seed_of(rng)
    values = gate.expression(adata, layer=layer, scale=scale)
    early = _root_cells(adata, root, early_stage, stage_key)
    if published and early is not None:
        raise InputError("The published rule takes no early cells. Leave out method='published'.")
    batches = gate.column(adata, batch_key).codes if batch_key else None
    genes = _gene_facts().reindex(gate.symbols(values.var, species, to="human")).fillna(0)
    if (filled := values.detected > 0).sum() < 3:
        raise InputError(f"SCTC needs at least 3 cells that express a gene, not {filled.sum()}.")

    found = direction.find_axis(values.operator, filled, values.round_trip, seed, not published)
    set_aside = filled & (found.diversity == 0)
    gene_axis = core.average(values.operator.T, found.cells)
    sums = values.trend_sums(ratio(1, found.diversity), direction.ranks(found.cells))
    trends, signal = direction.gene_trends(found, sums)
    depth = values.counts.totals if values.counts else None
    cycle = genes["proliferation"].to_numpy() > 0
    checks = direction.checks(found, signal, depth, batches, gene_axis, cycle)
    faults = direction.faults(found, checks, trimmed=not published)
    detected = values.detected, values.detected_at_equal_depth()
    evidence = direction.evidence(found, trends, genes, *detected)

    marks = evidence["vote"].sum()
    total = marks if early is None else direction.root_evidence(found.cells, early)
    strength, summary = _conclusion(faults, total, by_user=early is not None)
    sign, decided = -1 if total < 0 and not published else 1, strength != "none"
    doubtful = not decided
    if published and not found.is_flat:
        doubtful, summary = _published_conclusion(faults, total)
        strength, decided = strength if total > 0 else "none", True
    serious, mild = _notes(checks, set_aside.sum())
    if early is not None and decided and sign * marks <= -direction.ENOUGH_EVIDENCE:
        mild.append("The marks of young cells point the other way, and were overruled.")
    evidence[["effect", "vote"]] = sign * evidence[["effect", "vote"]] + 0.0

    cci, gci = core.indices(values.operator, (sign if decided else np.nan) * found.cells)
    slots = {
        f"obs/{key_added}_cci": cci,
        f"obs/{key_added}_pseudotime": 1 - cci,
        f"obs/{key_added}_axis": found.cells * (not found.is_flat),
        f"obs/{key_added}_outlier": set_aside,
        f"var/{key_added}_gci": values.per_var(gci),
        f"var/{key_added}_cells": values.per_var(values.gene_cells, 0),
    }
    params: dict[str, Any] = {"method": method, "layer": layer, "scale": values.scale, "rng": seed}
    params |= {"species": species or gate.detect_species(values.var), "batch_key": batch_key}
    params |= {"n_root": None if early is None else int(early.sum())}
    record = {"decided": decided, "strength": strength, "support": float(sign * total)}
    record |= {"summary": summary, "notes": " ".join([*values.notes, *serious, *mild])}
    record |= {"eigenvalues": found.eigenvalues, "evidence": evidence, "checks": checks}
    out = _results.write(
        adata, key_added, "sctc", params, slots, copy=copy, digest=values.digest, **record
    )
    if doubtful:
        serious.insert(0, summary + ("" if decided else " CCI, pseudotime and GCI are NaN."))
    if serious:
        warn(" ".join(serious))
    return out
