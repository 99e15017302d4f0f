"""The background network, cut down to the genes that were measured."""

import zlib
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from critlab import _tables
from critlab._choices import SPECIES
from critlab.errors import InputError, choose, examples
from critlab.gate._genes import detect_species, match_genes

OWN_NETWORK = "given by the user"


@dataclass(frozen=True)
class Network:
    genes: pd.Index  # sorted names of the measured genes that have a measured neighbour
    edges: np.ndarray  # pairs of positions in `genes`, each undirected edge once
    columns: np.ndarray  # per column of the matrix: a position in `genes`, or -1
    name: str

    @property
    def checksum(self) -> int:
        return zlib.crc32("\t".join(self.genes).encode() + self.edges.astype("<i8").tobytes())


def _are_row_numbers(column: pd.Series) -> bool:
    """R and pandas write them by default."""
    return len(column) > 1 and pd.to_numeric(column, errors="coerce").diff()[1:].eq(1).all()


def edge_list(given: Any) -> np.ndarray:
    table = pd.DataFrame(list(given.edges()) if isinstance(given, nx.Graph) else given)
    if table.shape[1] > 2 and _are_row_numbers(table.iloc[:, 0]):
        table = table.iloc[:, 1:]
    if table.shape[1] < 2 or table.empty:
        raise InputError("The network needs two columns of gene names, with one edge to a row.")
    return table.iloc[:, :2].dropna().astype(str).to_numpy()


def network(
    var: pd.DataFrame, given: Any = None, species: str | None = None, use: Any = True
) -> Network:
    """Match a graph, a table or the bundled network to the genes for which `use` holds."""
    name = OWN_NETWORK
    if given is None:
        choose("species", species, [None, *SPECIES])
        bundled = _tables.network_for(species or detect_species(var))
        given, name = _tables.network(bundled), f"STRING v12, {bundled}"
    pairs = edge_list(given)
    ends, nodes = pd.factorize(pairs.ravel(), sort=True)
    node_of_column = np.where(use, match_genes(var, nodes, species), -1)

    ends = ends.reshape(-1, 2)
    ends = ends[np.isin(ends, node_of_column).all(axis=1) & (ends[:, 0] != ends[:, 1])]
    if not len(ends):
        raise InputError(
            f"No two connected genes of the network ({name}) are in the data. The data have "
            f"{examples(var.index, 4)}; the network has {examples(nodes, 4)}. "
            "Use gene symbols or Ensembl ids, or pass species= or network= (--species, --network)."
        )
    kept = pd.Index(np.unique(ends))
    low, high = np.sort(np.searchsorted(kept, ends), axis=1).T
    edges = np.column_stack(np.divmod(np.unique(low * len(kept) + high), len(kept)))
    return Network(pd.Index(nodes[kept]), edges, kept.get_indexer(node_of_column), name)
