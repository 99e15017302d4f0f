"""What was done, for a manuscript and for a rerun."""

import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from critlab import __version__
from critlab.gate import PANEL
from critlab.report.page import Block, listed, paragraphs, table
from critlab.report.results import Analysis
from critlab.tl._soft_mode_input import MOST_CELLS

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


def methods(found: Analysis) -> Block:
    """A paragraph for a manuscript, with its references."""
    steps = [_input, _stages, _soft_mode, _ccne, _genes] if found.stage_key else [_input]
    text = " ".join(sentence for step in [*steps, _potential] for sentence in step(found))
    return paragraphs(text, *[full for name, full in REFERENCES.items() if name in text])


def _input(found: Analysis) -> Iterator[str]:
    cells = found.cells
    yield f"Data were analysed with critlab {__version__} (random seed {found.seed})."
    layer = f" (layer {cells.layer})" if cells.layer else ""
    yield f"The values{layer} were taken as {cells.found}."
    for reason, count in cells.filters.items():
        yield f"Cells were left out if {reason} ({count:,} of {len(cells.quality):,})."
    notes = found.by_sample.get("input", {}).get("notes", "").splitlines()
    yield from (note for note in notes if "left out" in note)
    if cells.options["scale"] == "linear":
        yield "Each cell was scaled to the median total and transformed as ln(1 + x)."
        if found.stage_key and found.adata.n_vars <= PANEL:
            yield "With so few genes, cells were not scaled for the stage comparisons."


def _stages(found: Analysis) -> Iterator[str]:
    params, given = found.by_sample["params"], found.by_sample["input"]
    if cut := found.cut.get("params"):
        kind = "measured time" if cut["measured"] else "pseudotime"
        along = f", on the lineage of {listed(cut['fates'])}" if "fates" in cut else ""
        count = cut["n_stages"]
        yield f"The {kind} {cut['time_key']} was cut into {count} equally full stages{along}."
    else:
        yield f"The stages (column {found.stage_key!r}) were, in order, {listed(found.order)}."
    if batch := params.get("batch_key"):
        paired = ", in pairs" * bool(given["paired"])
        tested = f", and stages were tested across them{paired}" * bool(given["replicates"])
        only = " (not for CCNE)" * found.ccne_lacks_samples
        yield f"Offsets between samples ({batch}) were removed{tested}{only}."
    if given["depth_equalised"]:
        yield "To compare stages, counts were binomially thinned to one distribution of depths."
    if found.arm:
        yield (
            f"Conditions ({params['condition_key']}) were compared with {params['control']} by the "
            "ratio of their widths along one axis, found blind to the conditions (two-sided, "
            f"weighted Bonferroni correction). The tests of stages used the cells of {found.arm}, "
            "and any from before the conditions parted."
        )


def _soft_mode(found: Analysis) -> Iterator[str]:
    mode = found.result("soft_mode")
    params, given = mode["params"], mode["input"]
    if "fates" in params:
        stored = f" ({params['fate_key']})" if "fate_key" in params else ""
        yield (
            f"The fork into {listed(params['fates'])}{stored} was taken as given, and earlier "
            "stages were tested for a widening along the axis between these fates (one-sided)."
        )
    else:
        yield (
            "Each stage was searched for two lasting groups on either side of the earlier cells (a "
            "fork), by a mixture of two Gaussians. Stages before any fork were tested for a soft "
            "mode: a rise in width over all earlier stages, along a cross-validated direction of "
            "growing covariance or along the fork's axis (one-sided, Bonferroni correction)."
        )
    yield (
        f"This used {given['n_genes']:,} genes, the most variable up to a limit of "
        f"{params['n_top_genes']:,}. A critical stage had to be at least "
        f"{params['min_effect']:g} times too wide, at a level of 0.05."
    )
    cycle = ", the cell cycle" * bool(given["n_cell_cycle_genes"])
    yield f"Genes of stress, red cells, cell quality{cycle} and sex were set aside, if present."
    if len(covariates := params.get("covariates", [])):
        yield f"Within stages, the soft mode was also adjusted for {listed(covariates)}."
    if mode["stages"]["n_cells"].max() > MOST_CELLS:
        yield f"Of larger stages, a random {MOST_CELLS:,} cells were tested, by either method."


def _ccne(found: Analysis) -> Iterator[str]:
    if not (ccne := found.result("ccne")):
        return
    params, given, network = ccne["params"], ccne["input"], ccne["params"]["network"]
    if network.startswith("STRING"):
        network += ", high-confidence links; Szklarczyk et al. 2023"
    yield (
        "Stages were also scored by cell-specific causal network entropy (CCNE; Zhong et al. 2025) "
        f"on {given['n_genes']:,} genes and {given['n_edges']:,} links of a background network "
        f"({network}). Unlike in the published procedure, scores were averaged over random groups "
        f"of {params['group_size']} cells from one sample each. Half of the cells chose the genes "
        "whose local score had risen most at equal mean expression, and the other half tested that "
        "rise (one-sided, Holm-corrected)."
    )


def _genes(found: Analysis) -> Iterator[str]:
    if len(found.signalling):
        ranked = "loading on the soft mode" if found.has_decision else "CCNE score"
        yield f"Signalling genes were the top 5% by {ranked}."
    if found.called("ccne"):
        yield (
            "Dark genes were found by a permutation test of the CCNE score and an equivalence test "
            "of expression."
        )
    if len(found.enrichment):
        yield (
            "Gene sets of MSigDB 7.5.1 (Subramanian et al. 2005) were tested for "
            "over-representation in the top 5% of the scored genes (hypergeometric test, "
            "Benjamini-Hochberg correction)."
        )


def _potential(found: Analysis) -> Iterator[str]:
    if not (sctc := found.result("sctc")):
        return
    yield (
        "Developmental potential was scored by single-cell transcriptional complexity (SCTC; "
        "Lin et al. 2024)."
    )
    if not found.is_ordered:
        yield "It gave no ordering of the cells."
        return
    guide = {
        "references": "a mixture of its first eight axes, chosen and oriented by gene lists from "
        "known hierarchies (partly from MSigDB; Subramanian et al. 2005)",
        "marks": "its first axis, oriented by several marks of young cells",
        "early cells": "a mixture of its first eight axes, chosen and oriented by the cells of "
        + ("the first stage" if found.undecided else str(found.early_stage)),
    }
    yield f"In place of the published rule, we used {guide[sctc['decided_by']]}."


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
