"""Ligands and receptors that stages express, scored by liana."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from critlab import gate
from critlab._choices import Scale, Species
from critlab._numeric import Seed, seed_of
from critlab.errors import InputError, check_count, choose
from critlab.methods.gene_tests import adjust
from critlab.tl._docs import shared_docs

EXPRESSED = 0.1  # of a stage's cells must express a ligand or a receptor, as in liana


@shared_docs
def ligand_receptor(
    adata: AnnData,
    stage_key: str,
    *,
    resource: str = "cellchatdb",
    n_permutations: int = 1000,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Score each ligand in one stage against its receptor in another, as CellChat does.

    With L and R the trimeans of the two genes, over the largest value of any ligand or receptor,
    the strength is LR / (0.5 + LR). Its p-value comes from shuffling the stage labels. It shows
    expression, not contact: cells taken on different days never met.
    Genes of other species are given the names of their human orthologues.
    This needs ``pip install liana``, and runs offline.

    Parameters
    ----------
    {adata, stage_key, layer, scale, order, species, rng}
    resource
        One of liana's lists of human pairs.
    n_permutations
        How often the labels are shuffled.

    Returns
    -------
    :
        One row for each `source` stage, `target` stage, `ligand` and `receptor` that a tenth of
        those stages' cells express, strongest first: `strength`, `pvalue` and `padj`
        (Benjamini-Hochberg over all rows). It is empty if no pair was measured.

    Examples
    --------
    >>> pairs = cl.tl.ligand_receptor(cl.datasets.myoblasts()[::3].copy(), "stage")
    >>> sorted(set(pairs["source"]))
    ['0h', '24h', '48h', '72h']
    """
    try:
        import liana
    except ImportError as error:
        raise InputError("This needs liana. Install it with: pip install liana") from error

    check_count("n_permutations", n_permutations, 20)
    choose("resource", resource, sorted(set(liana.rs.show_resources()) - {"mouseconsensus"}))
    course = gate.time_course(
        adata, stage_key, layer=layer, scale=scale, order=order, species=species
    )
    cells, seed = course.cells(), seed_of(rng)
    names = pd.Index(gate.symbols(course.genes, course.species, to="human"))
    pairs, labels = liana.rs.select_resource(resource), course.stages.labels
    subunits = pairs.map(lambda name: set(name.split("_")))
    columns = np.flatnonzero(names.isin(set().union(*np.ravel(subunits))))
    (values,) = course.gather(lambda _, block: block[:, columns].toarray(), [cells], None)
    if (values < 0).any():
        raise InputError("Ligands and receptors need values of 0 or more. Choose another layer.")
    # Of several genes with one human orthologue, the highest in each cell stands for it.
    table = pd.DataFrame(values.T, names[columns]).groupby(level=0).max().T
    stage = np.array(labels)[course.stages.codes[cells]]
    shares = (table > 0).groupby(stage).mean().to_numpy()
    expressed = [set(table.columns[share >= EXPRESSED]) for share in shares]
    # liana fails if no pair is left, so that case must not reach it.
    pairs = pairs[subunits.map(lambda genes: any(genes <= s for s in expressed)).all(axis=1)]

    found = pd.DataFrame(columns=["source", "target", "ligand_complex", "receptor_complex"])
    found = found.assign(lr_probs=0.0, cellchat_pvals=0.0)
    if len(pairs):
        obs = pd.DataFrame({"stage": pd.Categorical(stage)}).rename(index=str)
        data = AnnData(sparse.csr_matrix(table), obs, table.T[[]])
        with warnings.catch_warnings(action="ignore"):  # liana's own use of anndata and pandas
            found = liana.mt.cellchat(
                data, "stage", resource=pairs, expr_prop=EXPRESSED, use_raw=False,
                n_perms=n_permutations, seed=seed, inplace=False, verbose=False,
            )  # fmt: skip
    # The true labels count as one more shuffle, so that no p-value is zero.
    pvalues = (found["cellchat_pvals"].astype(float) * n_permutations + 1) / (n_permutations + 1)
    result = {
        "source": pd.Categorical(found["source"], labels, ordered=True),
        "target": pd.Categorical(found["target"], labels, ordered=True),
        "ligand": found["ligand_complex"],
        "receptor": found["receptor_complex"],
        "strength": found["lr_probs"].astype(float),
        "pvalue": pvalues,
        "padj": adjust(pvalues),
    }
    by = ["strength", "ligand", "receptor", "source", "target"]
    return pd.DataFrame(result).sort_values(by, ascending=[False] + [True] * 4, ignore_index=True)
