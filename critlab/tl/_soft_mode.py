"""The soft mode on an AnnData."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData

from critlab._choices import Scale, Species
from critlab._numeric import Seed
from critlab.errors import InputError, check_count
from critlab.methods.rises import MIN_EFFECT
from critlab.methods.soft_mode import silence
from critlab.methods.soft_mode.course import examine, follow
from critlab.methods.soft_mode.fates import named_fork
from critlab.tl import _soft_mode_input as inputs
from critlab.tl import _soft_mode_output as outputs
from critlab.tl import _soft_mode_words as words
from critlab.tl._detector import Run, detector

PLANTED_STAGES = 5  # the smallest, where a widening is hardest to see


@detector()
def soft_mode(
    adata: AnnData,
    stage_key: str,
    *,
    fates: Sequence[str] | None = None,
    fate_key: str | None = None,
    covariates: str | Sequence[str] = (),
    cell_cycle: bool | Sequence[str] = True,
    min_effect: float = MIN_EFFECT,
    n_top_genes: int = 2000,
    n_splits: int = 10,
    n_plantings: int = 10,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    key_added: str = "soft_mode",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Do the cells part into two fates? And did they widen first?

    A fork is two groups that appear and last, on either side of where the earlier cells were.
    Each fate is then searched for a fork of its own.

    Every stage before a fork has an axis: the combination of genes whose variance grew most, or
    the one along which the cells later part. With :math:`w` the cells' robust SD along it, and
    :math:`\Delta` any variance that its genes gained one by one, the stage's score is

    .. math:: w \,/\, \sqrt{w_\text{earlier}^2 + \Delta}.

    The verdict is ``no rise`` unless the score is significantly above 1. It is ``wider`` if the
    score is under `min_effect` or has another `explanation`, and otherwise ``critical``.
    Stages from a fork onwards are ``split``, and the first is ``not tested``; these have no score.

    Parameters
    ----------
    {adata, stage_key, fates, fate_key, covariates, cell_cycle, min_effect}
    n_top_genes
        Only this many genes are used: those with the highest variance within any stage.
    {n_splits}
    n_plantings
        If nothing is found, how often a module is planted in each of the five smallest stages, at
        each size of effect, to measure what could have been found. 0 skips this.
    {layer, scale, order, species}
    {batch_key or a column}
    {key_added, rng, copy}

    Returns
    -------
    :
        `None`, or the copy. It writes:

        - `uns["soft_mode"]["events"]`: the forks, then the widenings. Each has its `kind`, `stage`,
          that stage's figures, and the genes at the ends of its axis (`genes_up`, `genes_down`).
          A fork also has the first stage with two groups (`parted`), its two fates (`fate_up`,
          `fate_down`) and, if it is a later one, the fate that forks (`branch`). Its `stage` is
          the last that was critical along its axis, or else the one before `parted`
        - `uns["soft_mode"]["stages"]`: the usual table, with the `explanation`, whether a verdict
          is `borderline`, the `n_genes` that carry the axis, their mean `stability`, the planted
          effect that was `detectable`, and whether the state `jumped` since the stage before
        - `uns["soft_mode"]["summary"]`: the same in words; and `params` and `input`
        - `uns["soft_mode"]["leading"]`: 0, or -1 without events. The leading axis is the first
          event's, or else that of the stage with the highest score
        - `uns["soft_mode"]["samples"]`: each sample's mean `position` and `width` on that axis
        - `obs["soft_mode_fate"]`: the fate of each cell after a fork
        - `obs["soft_mode_position"]`: each cell's expression times the leading axis's loadings
        - `obs["soft_mode"]`: a cell's distance from its stage's middle, in the units of the score
        - `obsm["soft_mode"]`, `varm["soft_mode_loading"]`: cells and genes along each stage's axis.
          `varm["soft_mode"]` has the loadings without their signs
        - `obsm["soft_mode_events"]`, `varm["soft_mode_events"]`: the same for each event
        - `varm["soft_mode_stability"]`: the share of halves of the cells in which a gene carried it
        - `var["soft_mode_scored"]`: the genes scored

    Notes
    -----
    This method is critlab's own. P-values are one-sided, and `padj` corrects for the number of
    stages. Without replicates they speak only of these cells.
    Two groups are no fork if they overlap, or if one holds under a fifth of the cells.
    The seed only thins counts to equal depth, and picks 2,000 cells of a larger stage to test.
    With `fates`, or stages that `cut_stages` cut for them, the only axis is that between the two.

    Examples
    --------
    >>> adata = cl.sim.time_course("branch")
    >>> cl.tl.soft_mode(adata, "stage")
    >>> adata.uns["soft_mode"]["stages"]["verdict"].tolist()
    ['not tested', 'no rise', 'no rise', 'critical', 'split', 'split']
    >>> adata.uns["soft_mode"]["events"][["kind", "stage", "parted"]].to_numpy().tolist()
    [['fork', 't3', 't4']]
    """
    run = Run("soft_mode", locals())
    check_count("n_plantings", n_plantings, 0)
    weights = inputs.fate_weights(run)
    course, cells = inputs.prepare(run)
    if weights is None:
        found, lacks = follow(cells, min_effect), ""
    else:
        lean = weights[course.cells()] @ [1, -1]
        if not any(np.ptp(lean[rows]) for rows in cells.at):
            raise InputError("At no stage do the cells differ in their fates. Choose two others.")
        axis, fork, lacks = named_fork(cells, lean)
        found = examine(cells, fork, lambda _: [axis], min_effect)

    table, events = outputs.stage_table(run, found), outputs.event_table(run, found)
    if n_plantings and weights is None and not found.decision:
        signed = course.expression.signed
        for t in 1 + np.argsort(np.bincount(cells.stage)[1:], kind="stable")[:PLANTED_STAGES]:
            effect = silence.detectable(cells, t, min_effect, n_plantings, signed)
            table.loc[table.index[course.tested[t]], "detectable"] = effect
    about = {
        "n_cell_cycle_genes": int(np.sum(cells.programmes == "cell cycle")),
        "n_planted": silence.module_size(len(course.genes)),
        "fork_lacks": lacks,
        "samples_named": batch_key is not None,
    }
    return run.write(
        table,
        outputs.slots(run, course, found, events),
        input=about,
        events=events,
        leading=0 if found.events else -1,
        samples=outputs.sample_table(run, found.leading),
        summary=words.summary(run, table, events, about),
    )
