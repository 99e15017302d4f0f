"""The genes behind one of the soft mode's events."""

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import _results, _tables
from critlab.errors import choose, warn
from critlab.tl import _replay
from critlab.tl._docs import shared_docs


@shared_docs
def event_genes(
    adata: AnnData, key: str = "soft_mode", *, event: int | None = None
) -> pd.DataFrame:
    """The genes along the axis of one of the soft mode's events.

    Parameters
    ----------
    {adata, key}
    event
        A row of the `events` table. Left out, the leading one; with no event the table is empty.

    Returns
    -------
    :
        One row for each scored gene, the largest `loading` first, indexed by its name in `var`:

        - `symbol`, and `direction`: "up" if the gene is high where the cells' position is. Without
          `fates` that is towards the later stages
        - `fate`, at a fork: the one in which the gene is high; if unnamed, called by its top gene
        - `stability`: the share of halves of the cells in which it carried the axis
        - `correlation`, among the cells of the event's stage, of the gene (turned over if "down")
          with the position that the other genes give. At a fork, a gene that is near 0 only marks
          a fate later; one well above 0 already takes sides
        - `transcription_factor`: by `datasets.transcription_factors`; missing for an unknown symbol

    Notes
    -----
    These genes move with the event. Which of them drive it, only a perturbation can show.

    Examples
    --------
    >>> adata = cl.sim.time_course("branch")
    >>> cl.tl.soft_mode(adata, "stage")
    >>> genes = cl.tl.event_genes(adata)
    >>> bool(adata.var.loc[genes.index[:50], "module"].all())
    True
    """
    result, symbols = _results.with_events(adata, key), _replay.symbols(adata, key)
    events, params = result["events"], result["params"]
    columns = ["symbol", "direction", "fate", "loading", "stability", "correlation"]
    if event is None and events.empty:
        warn(f"{key!r} found no event, so the table is empty.")
        return pd.DataFrame(columns=[*columns, "transcription_factor"]).rename_axis("gene")
    event = result["leading"] if event is None else event
    choose("event", event, events.index.tolist())
    table, scored = symbols.to_frame("symbol"), adata.var[f"{key}_scored"].to_numpy()
    for name, slot in {
        "loading": "",
        "stability": "_stability",
        "correlation": "_correlation",
    }.items():
        table[name] = np.asarray(adata.varm[f"{key}_events{slot}"])[scored, event]
    table = table.sort_values("loading", key=abs, ascending=False, kind="stable")
    table["direction"] = np.where(table["loading"] > 0, "up", "down")
    top_genes = table.groupby("direction")["symbol"].first().reindex(["up", "down"]) + "-high"
    fates = events.loc[event].get(["fate_up", "fate_down"], params.get("fates", top_genes))
    table["fate"] = np.where(table["loading"] > 0, *fates)
    if events.loc[event, "kind"] != "fork":
        columns.remove("fate")
    species = params.get("species", "human")
    is_factor = table["symbol"].isin(_tables.transcription_factors(species)).astype("boolean")
    is_known = table["symbol"].isin(_tables.gene_ids(species)["symbol"])
    return table[columns].assign(transcription_factor=is_factor.where(is_known)).rename_axis("gene")
