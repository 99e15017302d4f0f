"""Whether a call survives other settings and other networks."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import gate
from critlab._numeric import Seed, seed_of
from critlab.errors import InputError, check_count
from critlab.methods.ccne import TOP_FRACTION
from critlab.reading._network import read_network
from critlab.tl import _replay
from critlab.tl._docs import shared_docs

SWAPS_PER_EDGE = 10  # igraph's default


@shared_docs
def rewire(network: Any, *, rng: Seed = 0) -> pd.DataFrame:
    """Shuffle who is linked to whom, while every gene keeps its number of neighbours.

    Pairs of edges swap ends (a-b, c-d become a-d, c-b) unless that makes a loop or a repeat.

    Parameters
    ----------
    network
        A networkx graph, a table whose first two columns name genes, or a file of such a table.
    {rng}

    Returns
    -------
    :
        The columns `source` and `target`, each undirected edge once.

    Examples
    --------
    >>> len(cl.tl.rewire([("A", "B"), ("C", "D"), ("D", "E"), ("B", "A")]))
    3
    """
    import igraph

    ends, names = pd.factorize(gate.edge_list(read_network(network)).ravel(), sort=True)
    pairs = np.unique(np.sort(ends.reshape(-1, 2), axis=1), axis=0)
    graph = igraph.Graph(len(names), pairs[pairs[:, 0] != pairs[:, 1]].tolist())
    igraph.set_random_number_generator(random.Random(seed_of(rng)))
    try:
        graph.rewire(SWAPS_PER_EDGE * graph.ecount())
    finally:
        igraph.set_random_number_generator(random)  # igraph's default
    edges = np.array(graph.get_edgelist(), dtype=int).reshape(-1, 2)
    return pd.DataFrame(names[edges], columns=["source", "target"])


@shared_docs
def sensitivity(
    adata: AnnData,
    key: str = "ccne",
    *,
    top_fractions: Sequence[float] = (0.01, 0.2),
    networks: Mapping[str, Any] | None = None,
    n_rewired: int = 3,
    network: Any = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Repeat a detector's run with other top fractions, other networks and rewired networks.

    A call that changes with the fraction is fragile. One that survives rewiring owes nothing to
    which genes interact. A setting that the detector does not have is skipped.

    Parameters
    ----------
    {adata, key, run's network, rng}
    top_fractions
        Other shares of the genes to sum into a cell's score.
    networks
        Other background networks, by name.
    n_rewired
        How often to rewire the network among the scored genes, keeping their degrees.

    Returns
    -------
    :
        One row for each `setting` and `stage`, starting with the run itself: what was `varied`,
        `score`, the score `relative` to the setting's mean over stages, `padj`, `critical`, and
        `genes_kept`, the share of the stage's signalling genes that stay among the top 5%.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage", method="published")
    >>> cl.tl.sensitivity(adata, top_fractions=[0.1], n_rewired=1)["setting"].unique().tolist()
    ['as run', 'top 10%', 'rewired 1']
    """
    check_count("n_rewired", n_rewired, 0)
    params, seed = _replay.params_of(adata, key), seed_of(rng)
    if "top_fraction" not in params and "network" not in params:
        raise InputError(f"{key!r} has neither a top fraction nor a network, so nothing to vary.")

    course = _replay.course_of(adata, key, network)

    def again(network: Any, **changes: Any) -> AnnData:
        return _replay.rerun(params, key, _replay.bare(adata, key), network, **changes)

    def runs() -> Iterator[tuple[str, str, AnnData]]:
        yield "nothing", "as run", adata
        for share in top_fractions if "top_fraction" in params else []:
            yield "top fraction", f"top {100 * share:g}%", again(network, top_fraction=share)
        if "network" in params:
            for name, other in (networks or {}).items():
                yield "network", str(name), again(other)
            for turn in range(n_rewired):
                other = rewire(course.genes.to_numpy()[course.edges], rng=seed + turn)
                yield "wiring", f"rewired {turn + 1}", again(other)

    def kept(run: AnnData, stage: str) -> float:
        if key not in adata.varm:
            return np.nan
        old, new = (
            _replay.top_genes(data, key, stage, TOP_FRACTION).index for data in (adata, run)
        )
        return pd.Series(old.isin(new)).mean()

    parts = []
    for varied, setting, run in runs():
        table = run.uns[key]["stages"].reset_index(names="stage")
        table["relative"] = table["score"] / table["score"].mean()
        table["genes_kept"] = [kept(run, stage) for stage in table["stage"]]
        parts.append(table.assign(varied=varied, setting=setting))
    columns = ["varied", "setting", "stage", "score", "relative", "padj", "critical", "genes_kept"]
    return pd.concat(parts, ignore_index=True)[columns]
