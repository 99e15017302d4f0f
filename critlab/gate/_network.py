"""The background network, cut down to the genes that were measured."""

import csv
import zlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from critlab import _tables
from critlab._choices import SPECIES
from critlab.errors import InputError, choose, examples
from critlab.gate._genes import detect_species, match_genes

OWN_NETWORK = "given by the user"
_AS_TEXT: dict[str, Any] = {"dtype": str, "keep_default_na": False, "encoding": "utf-8-sig"}


@dataclass(frozen=True)
class Network:
    genes: pd.Index  # sorted names of the measured genes that have a measured neighbour
    edges: np.ndarray  # pairs of positions in `genes`, each undirected edge once
    columns: np.ndarray  # per column of the matrix: a position in `genes`, or -1
    name: str

    @property
    def checksum(self) -> int:
        return zlib.crc32("\t".join(self.genes).encode() + self.edges.astype("<i8").tobytes())


def _read_edges(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(f"The network file {str(path)!r} does not exist.")
    # A header row becomes an edge between two names that match no gene, which does no harm.
    try:
        return pd.read_csv(path, sep=None, engine="python", header=None, **_AS_TEXT)
    except (ValueError, csv.Error) as error:
        raise InputError(f"Cannot read the network in {path.name!r}: {error}") from error


def _are_row_numbers(column: pd.Series) -> bool:
    """R and pandas write them by default."""
    return bool(
        pd.to_numeric(column, errors="coerce").diff().iloc[1:].eq(1).all() and len(column) > 1
    )


def edge_list(given: Any) -> np.ndarray:
    if isinstance(given, str | PathLike):
        given = _read_edges(Path(given))
    table = pd.DataFrame(list(given.edges()) if isinstance(given, nx.Graph) else given)
    if table.shape[1] > 2 and _are_row_numbers(table.iloc[1:, 0]):
        table = table.iloc[:, 1:]
    if table.shape[1] < 2 or table.empty:
        raise InputError("The network needs two columns of gene names, with one edge to a row.")
    return table.iloc[:, :2].dropna().astype(str).to_numpy()


def network(
    var: pd.DataFrame, given: Any = None, species: str | None = None, use: Any = True
) -> Network:
    """Match a graph, a table, a file or the bundled network to the genes for which `use` holds."""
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
