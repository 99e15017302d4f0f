"""Complexity across datasets and species."""

from collections.abc import Mapping

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from critlab import _results, gate
from critlab._choices import Scale, Species
from critlab._numeric import rescale
from critlab.errors import InputError, warn
from critlab.methods.sctc import average
from critlab.tl._docs import shared_docs

_FEWEST_SHARED = 20  # our choice: fewer suggest that the names did not match


def _human_names(var: pd.DataFrame, species: str | None = None) -> pd.Index:
    return pd.Index(gate.symbols(var, species, to="human"))


def _require_shared(count: int) -> None:
    if count < _FEWEST_SHARED:
        raise InputError(
            f"The datasets share {count} expressed genes, and {_FEWEST_SHARED} are needed. "
            "Name the genes by symbol or Ensembl id in each."
        )


@shared_docs
def transfer(
    adata: AnnData,
    reference: AnnData,
    *,
    key: str = "sctc",
    layer: str | None = None,
    scale: Scale = "auto",
    species: Species | None = None,
    key_added: str = "transfer",
    copy: bool = False,
) -> AnnData | None:
    r"""Score cells by the gene complexity of another dataset, which may be of another species.

    .. math:: \mathrm{CCI}_c \propto \sum_g M_{cg} \mathrm{GCI}_g \Big/ \sum_g M_{cg}

    The sums run over shared genes, matched through their human orthologues. The direction is the
    reference's, and the result means something only if both datasets cover the same process.

    Parameters
    ----------
    adata
        The cells to score. `layer`, `scale` and `species` describe these.
    reference
        Data on which `sctc` has given an ordering.
    {key, layer, scale, species, key_added, copy}

    Returns
    -------
    :
        `None`, or the copy. It writes:

        - `obs["transfer_cci"]` and `obs["transfer_pseudotime"]`, as `sctc` does
        - `uns["transfer"]["n_genes"]`: the number of shared genes

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> reference, rest = adata[::2].copy(), adata[1::2].copy()
    >>> cl.tl.sctc(reference)
    >>> cl.tl.transfer(rest, reference)
    >>> float(rest.obs["transfer_pseudotime"].max())
    1.0
    """
    source = _human_names(reference.var, _results.ordering(reference, key)["params"].get("species"))
    values = gate.expression(adata, layer=layer, scale=scale)
    known = reference.var[f"{key}_gci"].groupby(source.to_numpy()).mean()
    gci = known.reindex(_human_names(values.var, species)).to_numpy()
    shared = int(np.count_nonzero(np.isfinite(gci) & (values.gene_cells > 0)))
    _require_shared(shared)
    cci = rescale(average(values.operator, gci))
    if blank := np.count_nonzero(np.isnan(cci) & (values.detected > 0)):
        warn(f"{blank} cell(s) express no shared gene and get NaN.")
    slots = {f"obs/{key_added}_cci": cci, f"obs/{key_added}_pseudotime": 1 - cci}
    params = {"layer": layer, "scale": values.scale}
    return _results.write(adata, key_added, "transfer", params, slots, copy=copy, n_genes=shared)


def merge_datasets(
    parts: Mapping[str, AnnData], *, layer: str | None = None, scale: Scale = "auto"
) -> AnnData:
    """Stack datasets on the expressed genes that they share one to one, named by human symbol.

    Values are kept as stored, so `parts` must be all linear or all logged, and no batch effect is
    removed. The result has each cell's source in ``obs["dataset"]``, and the columns of `obs` that
    all parts have, without critlab's results, which held for one part only.

    Examples
    --------
    >>> adata = cl.datasets.myoblasts()
    >>> merged = cl.tl.merge_datasets({"a": adata[:100], "b": adata[100:]})
    >>> merged.obs["dataset"].value_counts().to_dict()
    {'b': 171, 'a': 100}
    """
    found = {name: gate.expression(part, layer=layer, scale=scale) for name, part in parts.items()}
    scales = {values.scale for values in found.values()}
    if len(parts) < 2 or len(scales) > 1:
        raise InputError("Give two or more datasets, either all linear or all logged.")
    renamed = {}
    for name, values in found.items():
        genes = _human_names(values.var)
        keep = ~genes.duplicated(keep=False) & (values.gene_cells > 0)
        stored, var = sparse.csr_matrix(values.stored()[:, keep]), pd.DataFrame(index=genes[keep])
        obs = parts[name].obs.drop(columns=_results.columns(parts[name], "obs"))
        renamed[name] = AnnData(stored, obs, var)
    merged = anndata.concat(renamed, label="dataset", index_unique="-")
    _require_shared(merged.n_vars)
    note = f"{', '.join(map(str, parts))}, merged on {merged.n_vars} shared genes."
    loaded = [part.uns.get("critlab", {}).get("dataset", "") for part in parts.values()]
    merged.uns["critlab"] = {"scale": scales.pop(), "note": note, "dataset": " ".join(loaded)}
    return merged
