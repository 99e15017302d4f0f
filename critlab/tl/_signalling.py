"""The genes behind a stage's score, and the network among them."""

from collections.abc import Iterable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, gate
from critlab._numeric import Seed, seed_of
from critlab.errors import check_count
from critlab.methods import ccne
from critlab.methods.ccne import TOP_FRACTION
from critlab.methods.gene_tests import is_top
from critlab.methods.stages import LARGEST_GROUP
from critlab.tl import _replay
from critlab.tl._docs import shared_docs


@shared_docs
def signalling_genes(
    adata: AnnData,
    key: str = "ccne",
    *,
    stage: object = None,
    top_fraction: float = TOP_FRACTION,
    n_resamples: int = 20,
    network: Any = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """The genes that score highest at a stage, and how often other cells would pick them too.

    Every stage has a top 5%, critical or not. `dark_genes` tests whether a score has risen.

    Parameters
    ----------
    {adata, key, stage}
    top_fraction
        The share of the scored genes to keep.
    n_resamples
        How many random halves of the stage's cells (at most 256 a sample) are scored afresh.
    {run's network, rng}

    Returns
    -------
    :
        One row for each gene, best first, indexed by its name in `var`: `symbol`, `stage`,
        `score`, and `stability`, the share of the halves that put it in the top fraction again.
        Stability is NaN if half the cells are too few to score.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> cl.tl.signalling_genes(adata, stage=adata.obs["stage"].iloc[-1]).columns.tolist()
    ['symbol', 'stage', 'score', 'stability']
    """
    check_count("n_resamples", n_resamples, 0)
    label = _replay.stage_of(adata, key, stage)
    table = _replay.top_genes(adata, key, label, top_fraction).assign(stability=np.nan)
    if label is None or not n_resamples:
        return table
    replay = _replay.Replay(adata, key, network, seed_of(rng))
    own = np.unique(replay.sample[replay.stage == label])
    samples = [np.flatnonzero(replay.sample == sample) for sample in own]
    pools_samples = replay.params["detector"] == "soft_mode"
    if (sum if pools_samples else min)(len(places) // 2 for places in samples) < replay.min_cells:
        return table

    # Halves, since a bootstrap's repeated cells would be each other's nearest neighbours.
    def half() -> np.ndarray:
        rows = np.arange(len(replay.sample))
        for places in samples:
            rows[places] = replay.rng.permutation(places)
            rows[places[len(places) // 2 :]] = -1
        return is_top(replay.score(rows, [label])[0], top_fraction)

    picked = np.mean([half() for _ in range(n_resamples)], axis=0)
    return table.assign(stability=pd.Series(picked, _results.gene_scores(adata, key).index))


@shared_docs
def gene_profiles(adata: AnnData, genes: Iterable[str], key: str = "ccne") -> pd.DataFrame:
    """Follow the score and the expression of some genes over the stages.

    Parameters
    ----------
    {adata, key}
    genes
        Names in `var`, symbols, or a table of genes such as that of `signalling_genes`.

    Returns
    -------
    :
        One row for each `gene` and `stage`: `score`, its `percentile` among the stage's scored
        genes, mean log `expression` and its standard `error`. What was not measured, or not
        scored, is NaN.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> cl.tl.gene_profiles(adata, ["MEF2C", "no such gene"])["expression"].count().item()
    4
    """
    genes, scores = gate.name_list(genes), _results.gene_scores(adata, key)
    # Without the network, so that genes outside it still get their expression.
    course = _replay.course_of(adata, key, None, use_network=False, min_cells=2)
    scored = gate.find_genes(
        adata.var[adata.var[f"{key}_scored"]], genes, course.species, need="none"
    )
    columns = course.find(genes, need="none")
    parts = []
    for stage, label in enumerate(course.stages.labels):
        cells = course.cells(stage)
        values = np.full((len(cells), len(genes)), np.nan)
        if len(cells):
            (values,) = course.gather(lambda _, v: v[:, columns].toarray(), [cells], None)
        shown = pd.DataFrame(np.where(columns >= 0, values, np.nan))
        part = {
            "gene": genes,
            "stage": pd.Categorical([label] * len(genes), course.stages.labels, ordered=True),
            "score": np.append(scores[label], np.nan)[scored],
            "percentile": np.append(100 * scores[label].rank(pct=True), np.nan)[scored],
        }
        parts.append(pd.DataFrame(part).assign(expression=shown.mean(), error=shown.sem()))
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


@shared_docs
def subnetwork(
    adata: AnnData,
    key: str = "ccne",
    *,
    stage: object = None,
    genes: Iterable[str] | None = None,
    top_fraction: float = TOP_FRACTION,
    network: Any = None,
) -> pd.DataFrame:
    """The largest connected network among the signalling genes, with its weights at each stage.

    The weights are CCNE's cell-specific ones, whichever detector chose the genes. They depend on
    the number of cells, so stages are scored in equal groups unless the run was the published one.

    Parameters
    ----------
    {adata, key, stage}
    top_fraction
        The share of the scored genes that are signalling genes.
    genes
        Genes to connect in place of the signalling genes.
    network
        The background network, if it is not the bundled one.

    Returns
    -------
    :
        One row for each `stage` and directed edge from `source` to `target`: the mean `weight`
        over the stage's cells, the `share` of cells that have the edge, and the source gene's
        `score` and mean log `expression`. It is empty if no two genes are connected.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage")
    >>> cl.tl.subnetwork(adata, genes=["AURKA", "TPX2", "CDC6"]).columns.tolist()
    ['stage', 'source', 'target', 'weight', 'share', 'score', 'expression']
    """
    if genes is None:
        genes = _replay.top_genes(adata, key, _replay.stage_of(adata, key, stage), top_fraction)
    replay = _replay.Replay(adata, key, network, use_network=True)
    course, k = replay.course, replay.params.get("k")
    chosen = np.isin(course.edges, course.find(genes, need="none")).all(axis=1)
    parts = nx.connected_components(nx.Graph(course.edges[chosen].tolist()))
    nodes = np.array(sorted(max(parts, key=len, default=[])), dtype=int)
    directed = np.searchsorted(nodes, course.edges[np.isin(course.edges, nodes).all(axis=1)])
    directed = ccne.both_ways(directed)
    source, target = nodes[directed].T
    scores = _results.gene_scores(adata, key)
    scores = scores.set_axis(replay.columns.reindex(scores.index)).loc[lambda s: s.index.notna()]
    size = min(LARGEST_GROUP, np.bincount(replay.sample).min())

    def describe(label: str) -> pd.DataFrame:
        if replay.params["method"] == "published":
            groups = [course.values(course.cells(course.stages.labels.index(label)), None)]
        else:
            groups = [replay.values[rows] for rows in replay.groups(label, size)]
        weights = np.concatenate([ccne.edge_weights(g[:, nodes], directed, k) for g in groups])
        table = {
            "stage": pd.Categorical([label] * len(source), replay.labels, ordered=True),
            "source": course.genes[source],
            "target": course.genes[target],
            "weight": weights.mean(axis=0),
            "share": (weights > 0).mean(axis=0),
            "score": scores[label].reindex(source).to_numpy(),
            "expression": replay.values[replay.stage == label].mean(axis=0)[source],
        }
        return pd.DataFrame(table)

    return pd.concat(map(describe, replay.labels), ignore_index=True)
