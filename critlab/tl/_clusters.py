"""Clustering cells on their local scores."""

import warnings
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab._numeric import Seed, principal_components, seed_of
from critlab.errors import choose
from critlab.tl import _replay
from critlab.tl._docs import shared_docs

NEIGHBOURS = 15  # scanpy's default


class Clusters(NamedTuple):
    agreement: pd.DataFrame
    cells: pd.DataFrame


def _cluster(points: np.ndarray, stages: np.ndarray, seed: int) -> tuple[np.ndarray, dict]:
    """On the neighbour graph, since k-means would spend its clusters on a few outlying cells."""
    from sklearn.cluster import spectral_clustering
    from sklearn.metrics import adjusted_rand_score
    from sklearn.neighbors import kneighbors_graph

    graph, sizes = kneighbors_graph(points, NEIGHBOURS), np.unique(stages, return_counts=True)[1]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a graph in pieces
        clusters = spectral_clustering(
            graph + graph.T, n_clusters=len(sizes), assign_labels="cluster_qr", random_state=seed
        )
    alike = np.equal(*stages[np.array(graph.nonzero())]).mean()
    chance = sizes @ (sizes - 1) / len(stages) / (len(stages) - 1)
    ari = adjusted_rand_score(stages, clusters)
    return clusters, {"ari": ari, "neighbours": (alike - chance) / (1 - chance)}


def _embed(points: np.ndarray, embedding: str | None, seed: int) -> np.ndarray:
    if embedding == "tsne":
        from sklearn.manifold import TSNE

        return TSNE(perplexity=min(30, len(points) / 4), random_state=seed).fit_transform(points)
    if embedding == "umap":
        from umap import UMAP

        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of its defaults
            return UMAP(random_state=seed, n_jobs=1).fit_transform(points)
    return points[:, :2]


@shared_docs
def cluster_scores(
    adata: AnnData,
    key: str = "ccne",
    *,
    embedding: Literal["tsne", "umap", "pca"] = "tsne",
    network: Any = None,
    rng: Seed = 0,
) -> Clusters:
    """Cluster and embed the cells by local scores and by expression, and compare both with stage.

    Each matrix, over the same genes, is cut to 30 principal components. The graph of each cell's
    15 nearest neighbours is split by spectral clustering into as many clusters as there are stages.
    Local scores are computed within stages, so they can carry the labels themselves. As a control
    the detector is run again on shuffled labels: any agreement with those is such a leak.
    Local scores that were not kept are computed again.

    Parameters
    ----------
    {adata, key, run's network, rng}
    embedding
        `"tsne"`, `"umap"` or `"pca"`. It has no effect on the clusters.

    Returns
    -------
    :
        Two tables. `agreement` has a row for each matrix (expression, scores, shuffled scores)
        with `ari`, the adjusted Rand index of clusters and stages, and `neighbours`, how often a
        cell's neighbours share its stage. For both, 1 is perfect and 0 is chance. `cells` has
        `matrix`, `cell`, `stage`, `cluster`, `x` and `y`.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()[:, :2000].copy()
    >>> cl.tl.ccne(adata, "stage", method="published")
    >>> agreement, cells = cl.tl.cluster_scores(adata, embedding="pca")
    >>> agreement.index.tolist()
    ['expression', 'scores', 'shuffled scores']
    """
    choose("embedding", embedding, ["tsne", "umap", "pca"])
    seed, params = seed_of(rng), _replay.params_of(adata, key)
    course = _replay.course_of(adata, key, network)
    if params["method"] == "published":  # which does not normalise, as expression must be here
        course = _replay.course_of(adata, key, network, published=False)
    local, cells = _replay.local_scores(adata, key, network), course.cells()
    stages = pd.Categorical.from_codes(course.stages.codes, course.stages.labels, ordered=True)
    genes = course.shown(adata.var_names)[adata.var[f"{key}_scored"].to_numpy()]

    control, moved = _replay.bare(adata, key), np.arange(adata.n_obs)
    moved[cells] = np.random.default_rng(seed).permutation(cells)
    for name in filter(None, {params["stage_key"], course.batch_key}):
        control.obs[name] = control.obs[name].array[moved]
    _replay.rerun(params, key, control, network, keep_local=True)
    shuffled = _replay.local_scores(control, key, network)
    matrices = {
        "expression": (course.values(cells, None)[:, genes[genes >= 0]], stages[cells]),
        "scores": (local[cells], stages[cells]),
        "shuffled scores": (shuffled[cells], stages[moved[cells]]),
    }

    agreement, parts = {}, []
    for matrix, (values, labels) in matrices.items():
        points = principal_components(np.nan_to_num(values))
        clusters, agreement[matrix] = _cluster(points, labels.codes, seed)
        x, y = _embed(points, embedding, seed).T
        part = {"matrix": matrix, "cell": adata.obs_names[cells], "stage": labels}
        parts.append(pd.DataFrame(part).assign(cluster=clusters, x=x, y=y))
    table = pd.concat(parts, ignore_index=True)
    table.attrs["embedding"] = embedding
    return Clusters(pd.DataFrame(agreement).T.rename_axis("matrix"), table)
