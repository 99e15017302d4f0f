"""The soft mode in the arms of an experiment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from critlab import gate
from critlab._choices import Scale, Species
from critlab._numeric import Seed
from critlab.errors import InputError, examples
from critlab.methods import conditions
from critlab.methods.conditions import Design
from critlab.methods.rises import MIN_EFFECT
from critlab.methods.soft_mode.course import Findings, follow
from critlab.methods.soft_mode.verdicts import Test
from critlab.methods.stages import ALPHA
from critlab.tl import _soft_mode_input as inputs
from critlab.tl import _soft_mode_output as outputs
from critlab.tl._detector import Run
from critlab.tl._docs import shared_docs


@shared_docs
def compare_conditions(
    adata: AnnData,
    stage_key: str,
    condition_key: str,
    *,
    control: object = None,
    stage: object = None,
    batch_key: str | None = None,
    covariates: str | Sequence[str] = (),
    cell_cycle: bool | Sequence[str] = True,
    min_effect: float = MIN_EFFECT,
    n_top_genes: int = 2000,
    n_splits: int = 10,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    key_added: str = "compare_conditions",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    """Did a treatment move a tipping point or a fork, or remove it?

    The `soft_mode` of all arms together gives one axis, and each arm is followed along it.
    At each stage, an arm's width is divided by the control's and tested across samples.
    The outcome for each arm is one of:

    - ``stayed``: both show the event at the same stage;
    - ``moved``, ``went`` or ``appeared``: the arms' events differ, and so do their widths there;
    - ``undecided``: their events differ, but chance could explain that;
    - ``no event``: neither shows one.

    Parameters
    ----------
    {adata, stage_key}
    condition_key
        The column of `obs` with each cell's arm. Stages from before the arms part may have one
        label, or none, and then count for every arm.
    control
        The arm that the others are compared with. Left out, the first in the column's order.
    stage
        The stage whose axis is followed. Left out, that of the leading tipping point or fork or,
        without one, the stage with the highest score.
    {batch_key or a column}
    {covariates, cell_cycle, min_effect}
    n_top_genes
        Only this many genes are used: those with the highest variance within any stage.
    {n_splits, layer, scale, order, species, key_added, rng, copy}

    Returns
    -------
    :
        `None`, or the copy. It writes `uns["compare_conditions"]`, with:

        - `stages`: for each `condition` and `stage`, the `ratio` of its width to the control's, the
          95% interval `ci_low` to `ci_high`, and the two-sided `pvalue` and `padj`
        - `arms`: for each condition, the `kind` and `stage` of its event, and the `outcome`
        - `samples`: each sample's mean `position` and `width` along the axis
        - `axis`: its `stage`, and the genes at its ends (`genes_up`, `genes_down`)
        - `summary`: the same in words; and `params` and `input`

    Notes
    -----
    A label of `batch_key` that recurs in the arms makes a paired design. Without replicates, the
    p-values cannot tell a treatment from any other difference between two dishes.
    `padj` corrects for all stages and arms. If the axis was left to the data, which chose it blind
    to the arms, half of the error rate is kept for its stage.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", sizes=[200] * 5)
    >>> is_calm = adata.obs["stage"].ne("t3") | (adata.obs["state"].abs() < 0.5)
    >>> is_treated = is_calm & adata.obs.pop("batch").str.endswith("b")
    >>> adata.obs["arm"] = is_treated.map({False: "control", True: "treated"})
    >>> cl.tl.compare_conditions(adata, "stage", "arm")
    >>> adata.uns["compare_conditions"]["arms"]["outcome"].to_dict()
    {'control': 'control', 'treated': 'went'}
    """
    run = Run("compare_conditions", locals())
    names, design = _design(run, control)
    labels = [run.course.stages.labels[t] for t in run.course.tested]
    run.params["control"] = names[0]
    if stage is not None:
        run.params["stage"] = gate.find_label("stage", stage, labels[1:])
    course, cells = inputs.prepare(run)
    test = _axis(
        follow(cells, min_effect), None if stage is None else labels.index(run.params["stage"])
    )

    pairs = [(arm, t) for arm in range(1, len(names)) for t in design.compared(arm)]
    ratios = list(design.log_ratios(test.axis, pairs))
    table = pd.DataFrame(
        [np.exp(r.interval) for r in ratios], columns=["ratio", "ci_low", "ci_high"]
    )
    table["pvalue"] = [2 * min(r.pvalue(), 1 - r.pvalue()) for r in ratios]
    is_expected = np.array([stage is None and t == test.stage for _, t in pairs])
    table["padj"] = conditions.adjusted(table["pvalue"].to_numpy(), is_expected)
    table.insert(0, "stage", [labels[t] for _, t in pairs])
    table.insert(0, "condition", [names[arm] for arm, _ in pairs])

    found = [
        conditions.event_of_arm(test.axis, design, arm, min_effect) or ("", None)
        for arm in range(len(names))
    ]
    arms = pd.DataFrame(
        {
            "kind": [kind for kind, _ in found],
            "stage": ["" if t is None else labels[t] for _, t in found],
            "outcome": "control",
        },
        pd.Index(names, name="condition"),
    )
    for arm, name in enumerate(names[1:], 1):
        own = table[table["condition"] == name].itertuples()
        by_stage = {labels.index(row.stage): (row.ratio, row.padj) for row in own}
        arms.loc[name, "outcome"] = conditions.outcome(found[0][1], found[arm][1], by_stage)

    axis = {"stage": labels[test.stage]} | outputs.ends(course.genes, test.axis.loading)
    replicates = design.replicates
    about = {
        "replicates": run.course.batch_key if replicates.df else "",
        "paired": replicates.paired,
    }
    return run.write(
        table,
        {},
        input=about,
        arms=arms,
        axis=axis,
        samples=outputs.sample_table(run, test),
        summary="\n".join(_sentences(table, arms, axis["stage"], bool(replicates.df))),
    )


def _design(run: Run, control: object) -> tuple[list[str], Design]:
    """The arms' names, the control's first, and the samples."""
    course, key = run.course, run.params["condition_key"]
    labels = np.append(gate.column(run.adata, key).categories, "")
    of_samples = labels[[sample.arm for sample in course.samples]]
    stages = np.searchsorted(course.tested, [sample.stage for sample in course.samples])
    # A label such as "baseline", which ends before any two arms meet, is no arm.
    parted = pd.Series(of_samples).groupby(stages).nunique().gt(1).argmax()
    names = [name for name in labels[:-1] if name in of_samples[stages >= parted]]
    if control is not None:
        control = gate.find_label("control", control, names)
        names.sort(key=lambda name: name != control)
    batches = np.array([sample.batch for sample in course.samples])
    design = Design(stages, pd.Index(names).get_indexer(of_samples), batches)
    if len(names) < 2 or not all(design.compared(arm) for arm in range(len(names))):
        raise InputError(
            f"Each arm must share a stage with the control, with samples of {gate.MIN_CELLS} cells "
            f"or more. The arms in {key!r} that have such samples are {examples(names)}."
        )
    return names, design


def _axis(found: Findings, stage: int | None) -> Test:
    if stage is not None:  # after a fork, a stage's axis is the fork's
        return replace(found.tests.get(stage, found.leading), stage=stage)
    if found.decision:
        return found.leading
    return max(found.tests.values(), key=lambda test: test.rise.score)


def _sentences(
    table: pd.DataFrame, arms: pd.DataFrame, stage: str, replicated: bool
) -> Iterator[str]:
    def event(arm: Any) -> str:
        return f"fork after {arm.stage}" if arm.kind == "fork" else f"tipping point at {arm.stage}"

    control, *others = arms.itertuples()
    for arm in others:
        name, seen = arm.Index, [f"a {event(a)} in {a.Index}" for a in (control, arm) if a.kind]
        yield {
            "stayed": f"In {name}, the {event(control)} stayed where it is in {control.Index}.",
            "moved": f"In {name}, the {event(control)} of {control.Index} moved to {arm.stage}.",
            "went": f"In {name}, the {event(control)} of {control.Index} went: none is seen.",
            "appeared": f"In {name}, a {event(arm)} appeared, which {control.Index} does not show.",
            "undecided": f"There is {' and '.join(seen)}, but the arms may differ only by chance.",
            "no event": f"Neither {name} nor {control.Index} shows a tipping point or a fork.",
        }[arm.outcome]
        own = table[table["condition"] == name]
        telling = own["stage"].isin([control.stage or arm.stage or stage]) | (own["padj"] < ALPHA)
        for row in own[
            telling if telling.any() else own["pvalue"] == own["pvalue"].min()
        ].itertuples():
            yield (
                f"At {row.stage}, {name} is {row.ratio:.2f} times as wide as {control.Index} "
                f"({row.ci_low:.2f} to {row.ci_high:.2f}): "
                + (
                    "a significant difference."
                    if row.padj < ALPHA
                    else "no significant difference."
                )
            )
    if not replicated:
        yield "Without replicates, a treatment cannot be told from other differences of samples."
