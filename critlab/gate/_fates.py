"""Fates, as CellRank, Palantir and Slingshot store them, or as labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab.errors import InputError, examples
from critlab.gate._stages import column, label_of, match_label


def _table(adata: AnnData, key: str | None) -> pd.DataFrame:
    """Cells by every fate that there is."""
    if key is None:
        return adata.obs.select_dtypes("number")
    if key not in adata.obsm:
        if key not in adata.obs:
            raise InputError(
                f"fate_key={key!r} is neither a column of obs nor in obsm, which has "
                f"{examples(adata.obsm, 10)}."
            )
        return pd.get_dummies(column(adata, key))
    if isinstance(weights := adata.obsm[key], pd.DataFrame):
        return weights
    names = getattr(weights, "names", adata.uns.get(f"{key}_columns"))  # CellRank's; Palantir's
    table = pd.DataFrame(np.asarray(weights), columns=names)
    if names is None and (states := key.replace("lineages_", "term_states_")) in adata.obs:
        # In a file CellRank's columns have lost their names, and need not be in the order of its
        # terminal states. But it gives the cells of a state exactly 1 for their own fate.
        is_own = table.eq(1).groupby(column(adata, states), observed=True).all()
        table.columns = [", ".join(is_own.index[is_own[fate]]) or "?" for fate in table]
    return table


def fate_weights(adata: AnnData, fates: Sequence[str] | None, key: str | None) -> np.ndarray | None:
    """Each cell's weight for each of two fates; None if no fates were asked for."""
    if fates is None and key is None:
        return None
    table = _table(adata, key).rename(columns=label_of)
    wanted = [] if fates is None else [match_label(fate, table.columns) for fate in fates]
    if len(set(wanted)) != 2 or len(wanted) != 2 or table.columns.isin(wanted).sum() != 2:
        raise InputError(
            f"fates (--fates) must name two of {examples(table, 20)}. For the fates of a table in "
            "obsm or of a column of labels, add fate_key= (--fate-key). A '?' is a fate of "
            "CellRank's whose terminal cells were removed, so that its name is not known."
        )
    return np.nan_to_num(table[wanted].to_numpy(float))
