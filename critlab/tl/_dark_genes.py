"""Genes whose score rises while their expression holds still, and their neighbours that move."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, gate
from critlab._choices import Method
from critlab._numeric import Seed, seed_of
from critlab.errors import InputError, check_count
from critlab.methods.ccne import TOP_FRACTION
from critlab.methods.gene_tests import adjust, expression_change, is_top, rise_test
from critlab.methods.stages import ALPHA
from critlab.tl import _replay
from critlab.tl._detector import is_published
from critlab.tl._docs import shared_docs

_CHANGE = ["change", "change_low", "change_high"]


def _check_margin(margin: float) -> None:
    if not margin > 0:
        raise InputError(f"margin is a number of standard deviations above 0; it is {margin!r}.")


def _earlier(replay: _replay.Replay, stage: str) -> list[str]:
    if stage == replay.labels[0]:
        raise InputError(f"{stage!r} has no earlier stage to compare with. Choose a later stage.")
    return replay.labels[: replay.labels.index(stage)]


def _by_dealing(
    replay: _replay.Replay, table: pd.DataFrame, fraction: float, margin: float, n_deals: int
) -> pd.DataFrame:
    stage, genes = table["stage"].iloc[0], _results.gene_scores(replay.adata, replay.key).index
    pair = [_earlier(replay, stage)[-1], stage]
    places = np.flatnonzero(np.isin(replay.stage, pair))
    deals = np.tile(np.arange(len(replay.stage)), (n_deals + 1, 1))
    deals[1:, places] = replay.rng.permuted(deals[1:, places], axis=1)
    before, now = np.stack([replay.score(rows, pair) for rows in deals], axis=1)
    picked = is_top(now, fraction)
    picked[0] = genes.isin(table.index)
    tests = pd.DataFrame(
        {"rise": (now - before)[0], "pvalue": rise_test(now - before, picked)}, genes
    )

    values = replay.values[:, replay.columns[table.index]]
    old, new = (values[replay.stage == label] for label in pair)
    moved = expression_change(old, new, margin)
    table = table.join(tests).assign(padj=lambda t: adjust(t["pvalue"]))
    table = table.join(moved.set_axis(table.index))
    rises = table["padj"] < ALPHA
    table["padj_change"] = adjust(table["pvalue_change"])
    table.loc[rises, "padj_bound"] = adjust(table.loc[rises, "pvalue_bound"])
    cases = [~rises, table["padj_change"] < ALPHA, table["padj_bound"] < ALPHA]
    return table.assign(verdict=np.select(cases, ["no rise", "changes", "dark"], "undecided"))


def _as_published(replay: _replay.Replay, table: pd.DataFrame, network: Any) -> pd.DataFrame:
    course, stage = replay.course, table["stage"].iloc[0]
    cells = {label: course.cells(i) for i, label in enumerate(course.stages.labels)}
    pair = [np.concatenate([cells[label] for label in _earlier(replay, stage)]), cells[stage]]
    scored = _results.gene_scores(replay.adata, replay.key).index.get_indexer(table.index)
    local = _replay.local_scores(replay.adata, replay.key, network)[:, scored]
    columns = replay.columns[table.index].to_numpy()
    score = expression_change(local[pair[0]], local[pair[1]]).set_axis(table.index)
    values = list(course.gather(lambda _, block: block[:, columns].toarray(), pair, None))
    table = table.assign(rise=score["difference"], pvalue=score["pvalue_change"])
    table = table.join(expression_change(values[0], values[1]).set_axis(table.index))
    table = table.assign(padj=table["pvalue"], padj_change=table["pvalue_change"])
    cases = [(table["padj"] >= ALPHA) | (table["rise"] <= 0), table["padj_change"] < ALPHA]
    return table.assign(verdict=np.select(cases, ["no rise", "changes"], "dark"))


@shared_docs
def dark_genes(
    adata: AnnData,
    key: str = "ccne",
    *,
    stage: object = None,
    method: Method = "matched",
    margin: float = 0.5,
    top_fraction: float = TOP_FRACTION,
    n_deals: int = 40,
    network: Any = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Find the signalling genes whose score has risen while their mean expression has not moved.

    The cells of the stage and of the one before are dealt out between the two at random. Each deal
    is scored afresh and picks its own signalling genes, so the null distribution has the same
    head start from selection, and the same dependence between cells, as the real genes.
    A gene is dark if its score rises beyond that null, its expression shows no significant change,
    and that change is shown to be under `margin`. Each of the three is Benjamini-Hochberg
    corrected: the first two over the signalling genes, the last over those that rise.

    Parameters
    ----------
    {adata, key, stage, run's network, rng}
    top_fraction
        The share of the scored genes that are signalling genes.
    method
        `"matched"` is described above. `"published"` compares the stage with all earlier cells by
        two uncorrected t tests, and finds dark genes in pure noise.
    margin
        The largest change that counts as none, in standard deviations of the gene within a stage.
    n_deals
        The number of random deals, 40 or more: `padj` cannot fall far below 1 / n_deals, so more
        deals find more genes. With a detector other than CCNE, each is a whole run.

    Returns
    -------
    :
        The signalling genes with `rise` in score, its `pvalue` and `padj`; `change` in expression
        (in standard deviations) with its 90% interval `change_low` to `change_high`; `padj_change`
        against no change and `padj_bound` against one of `margin` or more; the boolean `dark`; and
        a `verdict`: dark, changes, undecided (too few cells to bound the change) or no rise.

    Notes
    -----
    The paper names no test for either criterion; Welch's is our reading. Cells count as
    replicates, so a difference between batches is not told from one between stages.

    Examples
    --------
    >>> adata = cl.sim.time_course("no_change", n_genes=400)
    >>> cl.tl.ccne(adata, "stage", network=adata.uns["network"])
    >>> int(cl.tl.dark_genes(adata, stage="t3", network=adata.uns["network"])["dark"].sum())
    0
    """
    published = is_published(method)
    _check_margin(margin)
    check_count("n_deals", n_deals, 40)
    table = _replay.top_genes(adata, key, _replay.stage_of(adata, key, stage), top_fraction)
    if len(table):
        replay = _replay.Replay(adata, key, network, seed_of(rng))
        if published:
            table = _as_published(replay, table, network)
        else:
            table = _by_dealing(replay, table, top_fraction, margin, n_deals)
    tests = ["rise", "pvalue", "padj", *_CHANGE, "padj_change", "padj_bound"]
    table = table.reindex(columns=["symbol", "stage", "score", *tests, "verdict"])
    table.insert(len(table.columns) - 1, "dark", table["verdict"] == "dark")
    table.attrs["margin"] = margin
    return table


@shared_docs
def de_neighbours(
    adata: AnnData,
    genes: Iterable[str],
    key: str = "ccne",
    *,
    stage: object = None,
    margin: float = 0.5,
    network: Any = None,
) -> pd.DataFrame:
    """Test which first neighbours of some genes change their expression across a stage.

    The stage before is compared with the stage after (or, for the last stage, with itself) by
    Welch's test on at most 256 cells a sample, corrected over all the neighbours.

    Parameters
    ----------
    {adata, key, stage, run's network}
    genes
        Usually the dark genes: ``table[table["dark"]]``.
    margin
        The smallest change that counts, in standard deviations of the gene within a stage.

    Returns
    -------
    :
        One row for each neighbour, largest change first: `symbol`, whom it is the `neighbour_of`,
        `change` with its 90% interval `change_low` to `change_high`, `pvalue`, `padj` and the
        boolean `de`.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", n_genes=400)
    >>> cl.tl.ccne(adata, "stage", network=adata.uns["network"])
    >>> member = adata.var_names[adata.var["module"]][0]
    >>> table = cl.tl.de_neighbours(adata, member, stage="t3", network=adata.uns["network"])
    >>> bool(adata.var.loc[table.index[0], "module"])
    True
    """
    _check_margin(margin)
    label = _replay.stage_of(adata, key, stage)
    replay = _replay.Replay(adata, key, network, use_network=True)
    linked = replay.course.expression.var[replay.course.columns >= 0]
    found = gate.find_genes(linked, genes if label else [], need="any", among="in the network")
    centres = replay.course.find(linked.index[found[found >= 0]])
    label = label or replay.labels[-1]
    before = _earlier(replay, label)
    after = replay.labels[min(len(before) + 1, len(replay.labels) - 1)]
    source, target = replay.directed[np.isin(replay.directed[:, 0], centres)].T
    partners = pd.Series(replay.course.genes[source], dtype=object).groupby(target).agg(", ".join)
    shown = replay.columns.isin(partners.index) & ~replay.columns.isin(centres)
    columns = replay.columns[shown]
    old, new = (replay.values[replay.stage == name][:, columns] for name in (before[-1], after))
    moved = expression_change(old, new).set_axis(columns.index.rename("gene"))
    table = moved[_CHANGE].assign(
        pvalue=moved["pvalue_change"], padj=adjust(moved["pvalue_change"])
    )
    table["de"] = (table["padj"] < ALPHA) & (table["change"].abs() >= margin)
    table.insert(0, "neighbour_of", partners.reindex(columns).to_numpy())
    table.insert(0, "symbol", replay.symbols[shown])
    return table.sort_index().sort_values("change", key=abs, ascending=False, kind="stable")
