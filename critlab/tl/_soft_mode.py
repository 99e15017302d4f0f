"""The soft mode on an AnnData."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from anndata import AnnData

from critlab._choices import Scale, Species
from critlab._numeric import Seed
from critlab.errors import InputError, check_count
from critlab.gate import gene_list
from critlab.methods import soft_mode_guards as guards
from critlab.methods.soft_mode import find_mode, regress_out
from critlab.tl import _soft_mode_input as inputs
from critlab.tl import _soft_mode_output as outputs
from critlab.tl._detector import Run, detector


@detector()
def soft_mode(
    adata: AnnData,
    stage_key: str,
    *,
    covariates: str | Sequence[str] = (),
    cell_cycle: bool | Sequence[str] = True,
    min_effect: float = 1.25,
    n_top_genes: int = 2000,
    n_splits: int = 12,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    key_added: str = "soft_mode",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Test each stage for a direction in gene space along which its cells have spread out.

    Near a tipping point one combination of genes, the soft mode :math:`v`, loses its restoring
    force. Some of the cells find the :math:`v` that grew most since the stage before, and the
    others measure their robust SD :math:`w` along it. The score is the effect size

    .. math:: w_\text{now} \,/\, \sqrt{w_\text{before}^2 + \Delta},

    where :math:`\Delta` is any variance that the genes gained one by one. It is 1 if nothing grew,
    and is averaged over random splits. The verdicts are:

    - ``critical``: one population has widened, significantly and by at least `min_effect`;
    - ``split``: there are two populations, so any decision was taken earlier;
    - ``turned``: another direction narrowed about as much, as along a bending path;
    - ``confounded``: depth could not be equalised (TPM), and could explain the rise;
    - ``slight rise`` (significant, but under `min_effect`), ``no rise``, and ``not tested`` for
      the first stage.

    Parameters
    ----------
    {adata, stage_key}
    covariates
        Columns of `obs`, numbers or labels, to regress out within each stage.
    cell_cycle
        Whether to set the species' cell-cycle genes aside and regress their programme out of the
        other genes; or the `var_names` to treat so. Mitochondrial genes (MT-) always are.
    min_effect
        The smallest score to call critical. With many cells, trifles are significant.
    n_top_genes
        Only this many genes are used: those with the highest variance within any stage.
    n_splits
        The number of random splits of the cells.
    {layer, scale, order, species}
    batch_key
        The column of `obs` with each cell's sample or batch. Offsets between them are removed.
    {key_added, rng, copy}

    Returns
    -------
    :
        `None`, or the copy. `uns["soft_mode"]` holds `params`, `input`, a `summary` in words, and
        the `stages` table, with four more columns: `n_genes` that carry the mode, their mean
        `stability`, the effect that was `detectable` with 80% power, and whether the state
        `jumped` since the stage before. Genes by stages are in `varm["soft_mode"]` (size of the
        loading), `varm["soft_mode_loading"]` (with its sign) and `varm["soft_mode_stability"]`
        (share of the splits in which the gene was a carrier), for `var["soft_mode_scored"]`.
        `obsm["soft_mode"]` places every cell along every stage's mode, and `obs["soft_mode"]` is
        its distance from the middle of its own stage, in the units of the score.

    Notes
    -----
    This test is critlab's own. P-values are one-sided, Holm-corrected in `padj`, and conservative.
    They treat cells as independent, also with `batch_key`. Noise pulls the score below the true
    factor. `detectable` is a score too, and supposes that the direction can be found, which takes
    tens of well-measured genes. A widening spread thinly over many stages can be missed, and two
    cell types that overlap cannot be told from one wide population. Of a stage with more than
    10,000 cells, a random 10,000 are tested; all are placed along the modes.

    Examples
    --------
    >>> adata = cl.sim.time_course("branch")
    >>> cl.tl.soft_mode(adata, "stage")
    >>> adata.uns["soft_mode"]["stages"]["verdict"].tolist()
    ['not tested', 'no rise', 'no rise', 'critical', 'split', 'split']
    """
    run = Run("soft_mode", locals())
    check_count("n_top_genes", n_top_genes, 2)
    check_count("n_splits", n_splits, 2)
    if not min_effect >= 1:
        raise InputError(f"min_effect is a ratio of SDs, of 1 or more; it is {min_effect!r}.")
    whole, seed = run.course, run.seed
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    tested = sorted({sample.stage for sample in whole.samples})
    generator = np.random.default_rng([seed, 0])
    course = inputs.subsample(whole, generator)
    designs = [inputs.design(adata, course, stage, covariates) for stage in tested]
    course = course.most_variable(n_top_genes, [course.cells(stage) for stage in tested])
    whole = run.course = replace(course, samples=whole.samples)
    programmes = inputs.programmes(course, cell_cycle)
    scored = np.asarray(~programmes.any(axis=0))

    values = inputs.values(course, tested, seed)
    means, jumped = np.array([x.mean(axis=0) for x in values]), guards.jumps(values, scored)
    # Each stage replaces its earlier form, so that only one copy of the data is held.
    cleaned = [guards.prepare(values.pop(0), design, generator) for design in designs]
    axes = guards.programme_axes(cleaned, programmes, generator)
    for i, stage in enumerate(cleaned):
        cleaned[i] = guards.adjust(stage, stage.residuals @ axes, scored)
    modes = [find_mode(before, now, n_splits, generator) for before, now in pairwise(cleaned)]
    detected = (
        None if course.equalised else [course.expression.detected[course.cells(t)] for t in tested]
    )
    verdicts = guards.verdicts(cleaned, modes, detected, min_effect, n_splits, generator)

    loadings = np.array([mode.loading for mode in modes], dtype=means.dtype).T
    along = np.full((adata.n_obs, len(modes)), np.nan)
    if any(len(whole.cells(t)) > len(course.cells(t)) for t in tested):
        projected = inputs.values(whole, tested, seed, np.hstack([loadings, axes]))
        for t, both in zip(tested, projected, strict=True):
            x, activity = np.hsplit(both, [len(modes)])
            design = np.hstack([inputs.design(adata, whole, t, covariates), activity])
            along[whole.cells(t)] = regress_out(x, design, np.ones(len(x), dtype=bool))
    for i, t in enumerate(tested):
        along[course.cells(t)] = cleaned[i].residuals @ loadings
        if i:  # a stage's own mode was fitted to it, and would make it look too wide
            along[course.cells(t), i - 1] = modes[i - 1].position
        along[whole.cells(t)] += (means[i] - means[0]) @ loadings

    by_stage = dict(zip(tested[1:], modes, strict=True))
    table = run.guarded(outputs.table(whole, by_stage, verdicts, min_effect))
    table["jumped"] = table.index.isin(table.index[tested][jumped])
    run.params["covariates"] = covariates or None
    run.params["cell_cycle"] = cell_cycle if isinstance(cell_cycle, bool) else gene_list(cell_cycle)
    slots = outputs.gene_slots(run, by_stage, scored) | outputs.cell_slots(run, by_stage, along)
    about = {"n_cell_cycle_genes": int(programmes[0].sum())}
    return run.write(table, slots, input=about, summary=outputs.summary(table))
