"""Networks from STRING's own downloads."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from critlab.errors import InputError


def read_string(links: str | Path, info: str | Path, *, min_score: int = 800) -> pd.DataFrame:
    """Read a network of any species and confidence from STRING's files, gzipped or not.

    Parameters
    ----------
    links
        A file such as ``9606.protein.links.v12.0.txt.gz``.
    info
        The same species' ``9606.protein.info.v12.0.txt.gz``, which names the proteins.
    min_score
        The lowest combined score to keep, on the files' scale of 1 to 1000.

    Returns
    -------
    Gene symbols in the columns ``source`` and ``target``, each undirected edge once, ready to pass
    to a detector as ``network``.

    Examples
    --------
    >>> from io import StringIO
    >>> links = StringIO("protein1 protein2 combined_score\\nP1 P2 990\\nP2 P1 990")
    >>> info = StringIO("#string_protein_id\\tpreferred_name\\nP1\\tCDK1\\nP2\\tCCNB1")
    >>> cl.datasets.read_string(links, info).to_numpy().tolist()
    [['CCNB1', 'CDK1']]
    """
    if not 1 <= min_score <= 1000:
        raise InputError(
            f"min_score={min_score} is off STRING's scale of 1 to 1000. "
            "For a confidence of 0.7, pass 700."
        )
    try:
        proteins = pd.read_csv(info, sep="\t", dtype=str, na_filter=False, quoting=csv.QUOTE_NONE)
        symbols = proteins.set_index("#string_protein_id")["preferred_name"]
        with pd.read_csv(links, sep=" ", chunksize=1_000_000) as chunks:
            kept = pd.concat(
                c.loc[c["combined_score"] >= min_score, ["protein1", "protein2"]] for c in chunks
            )
    except (OSError, EOFError, ValueError, LookupError) as error:
        raise InputError(
            f"{links} and {info} cannot be read as STRING's protein.links and protein.info files, "
            f"in that order ({type(error).__name__}: {error})."
        ) from error
    if kept.empty:
        raise InputError(f"No link in {links} scores {min_score} or more. Lower min_score.")
    ends = kept.apply(lambda ids: ids.map(symbols))
    if ends.isna().any(axis=None):
        raise InputError(
            f"{info} does not name every protein in {links}. "
            "Use the two files of one species and version."
        )
    edges = pd.DataFrame(np.sort(ends.to_numpy(dtype=str), axis=1), columns=["source", "target"])
    edges = edges[edges["source"] != edges["target"]].drop_duplicates()
    return edges.sort_values(["source", "target"], ignore_index=True)
