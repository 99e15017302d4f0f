"""The one time course that ships with the package."""

import numpy as np
from anndata import AnnData

from critlab._tables import RESOURCES, table
from critlab.datasets._loader import LOADERS, finish


def myoblasts() -> AnnData:
    """Human myoblasts at 0, 24, 48 and 72 h of differentiation (Trapnell et al. 2014).

    Returns
    -------
    FPKM of 271 cells and the 14,887 genes that exceed 1 FPKM in at least 10 of them, with
    ``obs["stage"]``. Symbols are current; the study's own are in ``var["original_symbol"]``.

    Examples
    --------
    >>> cl.datasets.myoblasts().obs["stage"].value_counts(sort=False).to_dict()
    {'0h': 69, '24h': 74, '48h': 79, '72h': 49}
    """
    obs = table("myoblasts_cells").set_index("cell").rename_axis(None)
    var = table("myoblasts_genes").set_index("symbol").rename_axis(None)
    obs.insert(0, "stage", obs["hours"].astype(str) + "h")
    with np.load(RESOURCES / "myoblasts.npz") as arrays:
        return finish("myoblasts", AnnData(arrays["fpkm"], obs=obs, var=var))


LOADERS["myoblasts"] = myoblasts
