"""The report's sentences, each made from the results that it speaks of."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from critlab import __version__, tl
from critlab.errors import examples
from critlab.gate import PANEL
from critlab.report.analysis import Analysis
from critlab.report.page import Block, paragraphs, table

REFERENCES = {
    "Zhong": "Zhong J, Huang Z, Qiu J, Ling F, Chen P, Liu R (2025). Identification of critical "
    "states in complex biological systems using cell-specific causal network entropy. Research 8, "
    "0852. doi:10.34133/research.0852",
    "Lin et": "Lin H, Hu H, Feng Z, et al. (2024). SCTC: inference of developmental potential from "
    "single-cell transcriptional complexity. Nucleic Acids Research 52, 6114–6128. "
    "doi:10.1093/nar/gkae340",
    "Szklarczyk": "Szklarczyk et al. (2023). Nucleic Acids Research 51, D638. "
    "doi:10.1093/nar/gkac1000",
    "Subramanian": "Subramanian et al. (2005). Proceedings of the National Academy of Sciences. "
    "doi:10.1073/pnas.0506580102",
}


def _listed(labels: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(labels[:-1]), *labels[-1:]]))


def _agreement(ccne: list[str], mode: list[str]) -> tuple[str, str]:
    if mode:
        other = "agrees" if set(ccne) == set(mode) else f"calls {_listed(ccne) or 'no stage'}"
        return (
            f"The soft mode calls {_listed(mode)} critical; CCNE {other}.",
            "The soft mode is the more sensitive test, and the only one that follows a fork.",
        )
    if ccne:
        return (
            f"CCNE calls {_listed(ccne)} critical; the soft mode does not agree.",
            "Treat this as a weak lead: CCNE also rises when genes grow noisier one by one.",
        )
    return "No stage is critical.", "Neither CCNE nor the soft mode finds a tipping point."


def _tipping(found: Analysis) -> list[str | tuple[str, str]]:
    ccne, mode = found.stages("ccne"), found.adata.uns["soft_mode"]
    replicates = (
        "Without replicate samples, the p-values speak of these cells only, not of what a new "
        "experiment would show."
    )
    if column := mode["input"]["replicates"]:
        paired = ", in pairs" * mode["input"]["paired"]
        replicates = (
            f"The p-values allow for differences between the samples in {column!r}{paired}."
        )
    confounded = _listed(list(ccne.index[ccne["verdict"] == "confounded"]))
    causes = "sequencing depth, a second population or the way the stages were cut"
    first = ccne["score"].first_valid_index()
    return [
        _agreement(found.called("ccne"), found.called("soft_mode")),
        ("Soft mode.", " ".join(mode["summary"].replace("No stage is critical.", "").split())),
        ("CCNE.", confounded and f"It rises at {confounded}, but {causes} could explain that."),
        (
            "Limits.",
            f"The first stage, {first}, cannot be tested, since none comes before it. {replicates}",
        ),
    ]


def _potential(found: Analysis) -> str:
    text = found.potential.get("summary", "")
    if found.is_ordered and found.stage_key:
        order = list(found.stages("ccne").index)
        rho = tl.stage_correlation(found.adata, found.stage_key, order=order)
        fit = "runs against" if rho < -0.2 else "barely follows" if rho < 0.2 else "follows"
        fit = "loosely follows" if 0.2 <= rho < 0.6 else fit
        text += f" It {fit} the order of the stages (Spearman correlation {rho:.2f})."
        if found.undecided:
            text = (
                f"From the cells alone, {found.undecided}. So the first stage, {order[0]}, was "
                "taken to be early, which assumes that the stages are steps of development. "
                f"{text} That correlation is no independent check."
            )
    return text


def findings(found: Analysis) -> Block:
    """The answers, how far they can be trusted, and what was done to the input."""
    adata, cells = found.adata, found.cells
    data = (
        f"{adata.n_obs:,} cells and {adata.n_vars:,} genes from {cells.source}, read as "
        f"{cells.found}."
    )
    if found.stage_key:
        tipping = _tipping(found)
        data += f" {adata.uns['ccne']['input']['n_genes']:,} genes reached the network."
    else:
        own = [name for name in adata.obs if not str(name).startswith("sctc_")]
        hint = f"Name one with --stage. The cells have these columns: {examples(own, 12)}."
        tipping = [("No column of stages was given, so this report is on potential alone.", hint)]
    said = found.potential.get("summary", "")
    notes = [("Note.", note.removeprefix(said).strip()) for note in cells.notes]
    potential = _potential(found).replace("root= or early_stage=", "--early-stage")
    return paragraphs(*tipping, ("Potential.", potential), ("Data.", data), *notes)


def genes(found: Analysis) -> Block:
    """Which stage the gene tables belong to, and how to read them."""
    if found.focus is None:
        return paragraphs("Without stages there are no signalling genes.")
    ranked = "the soft mode" if found.gene_key == "soft_mode" else "CCNE"
    lead = f"These genes are from {found.focus}, the critical stage."
    if not found.called(found.gene_key):
        lead = (
            "No stage is critical, so these genes are for exploration only. They are from "
            f"{found.focus}, the tested stage with the highest CCNE score."
        )
    stable = (found.signalling["stability"] >= 0.5).sum()
    dark = list(found.dark.query("dark")["symbol"])
    enriched = (found.enrichment.get("padj", pd.Series()) < 0.05).sum()
    return paragraphs(
        (
            lead,
            f"The signalling genes are the {len(found.signalling):,} that {ranked} ranks in its "
            f"top 5%; {stable:,} of them are picked again by at least half of the resamples.",
        ),
        "Dark genes, whose CCNE score rises while their expression is shown to stay put: "
        f"{', '.join(dark[:20]) or 'none'}{' ...' * (len(dark) > 20)}.",
        f"{enriched} of {len(found.enrichment):,} gene sets are over-represented (5% false "
        "discovery rate). Variable genes score high at any stage, so a term need not belong to "
        "a transition.",
    )


def complex_genes(found: Analysis) -> Block:
    """The genes at both ends of SCTC's ordering."""
    if not found.is_ordered:
        return paragraphs("With no ordering of the cells, genes cannot be ranked by complexity.")
    high, low = (tl.complex_genes(found.adata, 10, end=end).index for end in ("high", "low"))
    return paragraphs(
        ("Genes of highest complexity (early cells):", ", ".join(high)),
        ("Genes of lowest complexity (late cells):", ", ".join(low)),
    )


def methods(found: Analysis) -> Block:
    """A paragraph for a manuscript, with its references."""
    adata = found.adata
    text = f"Data were analysed with critlab {__version__} (random seed {found.seed}). "
    if found.cells.options["scale"] == "linear":
        text += "Each cell was scaled to the median total and transformed as ln(1 + x). "
        if found.stage_key and adata.n_vars <= PANEL:
            text += "With so few genes, cells were not scaled for the stage comparisons. "
    if found.stage_key:
        params, given = adata.uns["ccne"]["params"], adata.uns["ccne"]["input"]
        network = params["network"]
        if network.startswith("STRING"):
            network += ", high-confidence links; Szklarczyk et al. 2023"
        if given["depth_equalised"]:
            text += (
                "For stage comparisons, counts were binomially thinned to a common distribution "
                "of depths. "
            )
        text += (
            "Stages were scored by cell-specific causal network entropy (CCNE; Zhong et al. 2025) "
            f"on {given['n_genes']:,} genes and {given['n_edges']:,} links of a background network "
            f"({network}). Unlike in the published procedure, scores were averaged over "
            f"random groups of {params['group_size']} cells from one sample each. Half of the "
            "cells chose the genes whose local score had risen most at equal mean expression, and "
            "the other half tested that rise (one-sided, Holm-corrected). Stages were also tested "
            "for a soft mode: a direction of growing covariance, fitted on some cells and measured "
            "on the others against all earlier stages, allowing for the movement of the mean "
            "(one-sided, weighted Bonferroni correction). Where two lasting groups formed, earlier "
            "stages were tested along the axis between them. The level was 0.05. Signalling "
            "genes were the top 5% by score. Dark genes were found by a permutation test of the "
            "score and an equivalence test of expression. "
        )
        if len(found.enrichment):
            text += (
                "Gene sets of MSigDB 7.5.1 (Subramanian et al. 2005) were tested for "
                "over-representation among scored genes (hypergeometric test, Benjamini-Hochberg "
                "correction). "
            )
    if found.potential:
        guide = {
            "references": "a mixture of its first eight axes, chosen and oriented by gene lists "
            "from known hierarchies (partly from MSigDB; Subramanian et al. 2005)",
            "marks": "its first axis, oriented by several marks of young cells",
            "early cells": "a mixture of its first eight axes, chosen and oriented by the cells of "
            + ("the first stage" if found.undecided else "a known early stage"),
        }[found.potential["decided_by"]]
        text += (
            "Developmental potential was scored by single-cell transcriptional complexity (SCTC; "
            f"Lin et al. 2024). In place of the published rule, we used {guide}."
        )
    return paragraphs(text.strip(), *[full for name, full in REFERENCES.items() if name in text])


def provenance(found: Analysis, parameters: Mapping[str, Any]) -> Block:
    """Versions, parameters and checksums: what it takes to get the same numbers again."""
    libraries = ["critlab", "anndata", "numpy", "scipy", "pandas", "numba"]
    rows = [("Python", platform.python_version()), *[(name, version(name)) for name in libraries]]
    rows += [
        (name, str(value))
        for name, value in parameters.items()
        if value not in (None, {}, []) and value is not False
    ]
    rows += [(f"SHA-256 of {Path(path).name}", sha) for path, sha in found.cells.checksums.items()]
    html = table(pd.DataFrame(rows, columns=["item", "value"])).html
    return Block(html, "Versions, parameters and checksums")
