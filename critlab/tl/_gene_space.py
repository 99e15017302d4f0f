"""Gene space: the network of genes that are favoured by the same cells."""

from collections.abc import Iterable

import networkx as nx
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from critlab import _results, gate
from critlab._choices import Scale
from critlab._kernels.gene_space import spanning_tree
from critlab.errors import InputError
from critlab.methods import gene_space as core
from critlab.tl._docs import shared_docs

_LARGEST_TABLE = 25_000_000  # values: 200 MB


def _shares(values: gate.Expression) -> np.ndarray:
    ubiquity = values.tdot(np.ones(values.shape[0]))
    return ubiquity / ubiquity.sum()


def _advantages(values: gate.Expression, columns: np.ndarray, n_rows: int) -> sparse.csr_array:
    if n_rows * len(columns) > _LARGEST_TABLE:
        raise InputError(
            f"A table of {n_rows} by {len(columns)} is too large. Choose fewer with genes=; "
            "critlab.tl.gene_space handles all genes."
        )
    shares = _shares(values)
    parts = values.map(lambda _, block: core.rca(block, shares)[:, columns])
    return sparse.vstack(list(parts), format="csr")


def rca(
    adata: AnnData,
    genes: Iterable[str] | None = None,
    *,
    layer: str | None = None,
    scale: Scale = "auto",
) -> pd.DataFrame:
    r"""Revealed comparative advantage, as cells by genes.

    .. math:: \mathrm{RCA}_{cg} = (M_{cg} / k_c) \,/\, (k_g / \textstyle\sum M)

    A cell favours a gene when this is at least 1. The sums run over all genes, whichever `genes`
    are shown. `layer` and `scale` are as in `sctc`.

    Examples
    --------
    >>> cl.tl.rca(cl.datasets.myoblasts(), ["MYOG", "CDK1"]).shape
    (271, 2)
    """
    values = gate.expression(adata, layer=layer, scale=scale)
    columns = values.columns(genes)
    table = _advantages(values, columns, adata.n_obs).toarray()
    return pd.DataFrame(table, adata.obs_names, values.var.index[columns])


def proximity(
    adata: AnnData,
    genes: Iterable[str] | None = None,
    *,
    layer: str | None = None,
    scale: Scale = "auto",
) -> pd.DataFrame:
    """The proximity of up to 5,000 `genes`, as genes by genes with 0 on the diagonal.

    It is the number of cells that favour both genes (see `rca`), divided by the number that favour
    the commoner of the two. `layer` and `scale` are as in `sctc`.

    Examples
    --------
    >>> table = cl.tl.proximity(cl.datasets.myoblasts(), ["CDK1", "CCNB1", "MYOG"])
    >>> table["CDK1"].idxmax()
    'CCNB1'
    """
    values = gate.expression(adata, layer=layer, scale=scale)
    columns = values.columns(genes)
    table = core.proximity(core.favoured(_advantages(values, columns, len(columns))))
    return pd.DataFrame(table, values.var.index[columns], values.var.index[columns])


@shared_docs
def gene_space(
    adata: AnnData,
    genes: Iterable[str] | None = None,
    *,
    layer: str | None = None,
    scale: Scale = "auto",
    key_added: str = "gene_space",
) -> nx.Graph:
    """Build the maximum spanning tree of the genes' proximities.

    Parameters
    ----------
    {adata}
    genes
        The genes to connect; by default all that are expressed.
    {layer, scale, key_added}

    Returns
    -------
    :
        The tree, with proximity as each edge's `weight`; a forest, if some genes share no cell.
        It also writes:

        - `var["gene_space_degree"]`: each gene's degree, which is 0 outside the tree
        - `obs["gene_space_degree"]`: the mean degree of the tree's genes that a cell expresses

    Notes
    -----
    Proximities are ratios of small counts and often tie, so many trees have the same weight.
    Ties go to the gene that joined the tree first, starting from the first name in the alphabet.
    Memory grows with cells times genes, at one bit each.

    Examples
    --------
    >>> tree = cl.tl.gene_space(cl.datasets.myoblasts(), ["CDK1", "CCNB1", "MYOG", "MYH3"])
    >>> tree.has_edge("CDK1", "CCNB1"), tree.number_of_edges()
    (True, 3)
    """
    values = gate.expression(adata, layer=layer, scale=scale)
    columns = values.columns(genes)
    columns = columns[values.gene_cells[columns] > 0]
    if len(columns) < 2:
        raise InputError("Gene space needs at least two genes that are expressed.")
    columns = columns[np.argsort(values.var.index[columns])]
    shares, names = _shares(values), values.var.index[columns]
    parts = values.map(lambda _, b: core.bit_sets(core.favoured(core.rca(b, shares))[:, columns]))
    parents, weights = spanning_tree(np.hstack(list(parts)))
    tree = nx.empty_graph(names)
    linked = parents >= 0
    edges = zip(names[linked], names[parents[linked]], weights[linked].tolist(), strict=True)
    tree.add_weighted_edges_from(edges)

    degree = np.full(values.shape[1], np.nan)
    degree[columns] = [tree.degree[name] for name in names]
    slots = {
        f"var/{key_added}_degree": np.nan_to_num(values.per_var(degree)),
        f"obs/{key_added}_degree": values.detected_mean(degree[:, None]).ravel(),
    }
    params = {"layer": layer, "scale": values.scale, "n_genes": len(names)}
    _results.write(adata, key_added, "gene_space", params, slots, digest=values.digest)
    return tree
