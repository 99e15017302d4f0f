"""The sentences beside each of the report's tables."""

from critlab import tl
from critlab.report import figures
from critlab.report.page import Block, in_options, listed, paragraphs
from critlab.report.results import Analysis
from critlab.tl._plan import next_time_point

_VERDICTS = {
    "critical": "significantly too wide, with nothing else to explain it",
    "split": "the population has already forked, so the stage is not tested",
    "wider": "significantly too wide, but only a little, or with another explanation",
    "in transit": "CCNE rises, but no more than movement explains",
    "confounded": "CCNE rises, but depth, samples, a second population or the cut could explain it",
}


def genes(found: Analysis) -> Block:
    """What the table of genes belongs to, and how to read it."""
    event, lines = found.event, list[str | tuple[str, str]]()
    if len(found.signalling) and not found.has_decision:
        lead = f"These genes have the highest CCNE scores at {found.signalling['stage'].iloc[0]}."
        lines.append((lead, "Stability is the share of resamples that pick a gene again."))
    elif event is not None:
        what = "the fork after" if event.kind == "fork" else "the tipping point at"
        lead = f"These genes carry the axis of {what} {event.stage}."
        use = "Which of them drive it, only a perturbation can show."
        if not found.has_decision:
            lead = f"These genes carry the spread at {event.stage}, which is no tipping point."
            use = "They may show what it is instead, such as another cell type."
        key = (
            "A gene that is up is high at the top of the first figure. Stability is the share of "
            "halves of the cells in which it carried the axis."
        )
        if found.genes["transcription_factor"].count():
            key += " TF marks transcription factors."
        lines += [(lead, use), key, _factors(found)]
    if found.called("ccne"):
        dark = list(found.dark["symbol"])
        lines.append(
            "Dark genes, whose CCNE score rises while their expression is shown to stay put: "
            f"{', '.join(dark[:20]) or 'none'}{' ...' * (len(dark) > 20)}."
        )
    if len(found.enrichment):
        count = found.enriched["term"].nunique()
        sets = "One gene set is" if count == 1 else f"{count or 'No'} gene sets are"
        lines.append(f"{sets} over-represented in the top 5% of genes (false discovery rate 5%).")
    return paragraphs(*lines)


def _factors(found: Analysis) -> str:
    if not found.has_decision:
        return ""
    factors = found.genes.query("transcription_factor and stability >= 0.5").head(12)
    ends = factors.groupby("direction")["symbol"].agg(", ".join)[::-1]
    named = "; ".join(f"{symbols} ({end})" for end, symbols in ends.items())
    return named and f"Transcription factors among the stable genes: {named}."


def conditions(found: Analysis) -> Block:
    """What became of the event in each arm."""
    if not found.arm:
        return paragraphs()
    compared = found.result("compare_conditions")
    shared = compared["arms"].loc[found.arm, "stage"]
    differs = (
        f"Along its own axes, as in the findings, {found.arm} gives another answer. Treat both as "
        "borderline."
    )
    return paragraphs(
        f"All arms are followed along one axis, that of {compared['axis']['stage']}. The ratio is "
        f"an arm's width over that of {compared['params']['control']}, with its 95% interval.",
        compared["summary"].replace("\n", " "),
        differs * (shared != (found.event.stage if found.has_decision else "")),
    )


def verdicts(found: Analysis) -> Block:
    """What the table of stages shows, with the meaning of each verdict in it."""
    if not found.stage_key:
        return paragraphs()
    text = "The soft mode's score is how many times wider the cells are than expected, along the "
    text += "direction that grew most. "
    if found.result("ccne"):
        text += "CCNE's rise compares the local scores of a set of genes with earlier stages"
        is_missing = found.stages("ccne").dropna(subset="padj")["rise"].isna().any()
        text += ", and is missing where no set of genes could be measured. " if is_missing else ". "
    text += "A value of 1 means no rise, and padj is corrected for the number of stages."
    if found.arm:
        text += f" These are the cells of {found.arm}."
    if found.cut:
        text += f" Start and end are in {found.cut['params']['time_key']}."
    given = {verdict for key in found.detectors for verdict in found.stages(key)["verdict"]}
    meanings = [f"{word.capitalize()}: {_VERDICTS[word]}." for word in _VERDICTS if word in given]
    return paragraphs(text, " ".join(meanings))


def next_steps(found: Analysis) -> Block:
    """Where to add a time point, and how to plan the number of cells."""
    if not found.stage_key:
        return paragraphs()
    where = next_time_point(found.adata, "soft_mode")
    if found.event is not None and found.event.explanation == "second population":
        where = "Find out what the two populations are, and analyse each by itself (--select)."
    power = "For the power of other designs, read results.h5ad in Python and call critlab.tl.plan."
    return paragraphs(where, power * found.has_decision)


def potential(found: Analysis) -> Block:
    """SCTC's answer, and whether it follows the stages."""
    text = found.result("sctc").get("summary", "")
    if found.is_ordered and found.stage_key:
        rho = tl.stage_correlation(found.adata, found.stage_key, order=found.order)
        fit = "runs against" if rho < -0.2 else "barely follows" if rho < 0.2 else "follows"
        fit = "loosely follows" if 0.2 <= rho < 0.6 else fit
        text += f" Pseudotime {fit} the order of the stages (Spearman correlation {rho:.2f})."
        if found.undecided:
            text = (
                f"From the cells alone, {found.undecided}. So the first stage, {found.order[0]}, "
                "was taken to be early, which assumes that the stages are steps of development. "
                f"{text} That correlation is no independent check."
            )
    return paragraphs(in_options(text))


def complex_genes(found: Analysis) -> Block:
    """The genes at both ends of SCTC's ordering."""
    if not found.is_ordered:
        return paragraphs()
    ends = figures.complex_genes(found, 10).groupby("end")["symbol"].agg(listed)
    return paragraphs(
        ("Genes of highest complexity (early cells):", ends.get("high", "")),
        ("Genes of lowest complexity (late cells):", ends.get("low", "")),
    )
