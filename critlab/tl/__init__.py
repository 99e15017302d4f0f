"""Analyses. Each takes an AnnData, and writes its result there or returns a table."""

from critlab.tl._ccne import ccne, cell_network
from critlab.tl._clusters import cluster_scores
from critlab.tl._comparators import (
    biotip,
    dnb,
    expression_variance,
    ic,
    ldnb,
    mean_expression,
    sgae,
    sle,
)
from critlab.tl._complexity import (
    complex_genes,
    complexity,
    genes_by_stage,
    marker_complexity,
    silhouettes,
)
from critlab.tl._conditions import compare_conditions
from critlab.tl._dark_genes import dark_genes, de_neighbours
from critlab.tl._enrichment import enrichment
from critlab.tl._event_genes import event_genes
from critlab.tl._gene_space import gene_space, proximity, rca
from critlab.tl._ligands import ligand_receptor
from critlab.tl._plan import plan
from critlab.tl._pseudotime import cut_stages, gene_trends, trajectory
from critlab.tl._robustness import rewire, sensitivity
from critlab.tl._sctc import sctc
from critlab.tl._sctc_comparators import (
    ccat,
    cytotrace,
    dropout_robustness,
    gene_count,
    stage_correlation,
)
from critlab.tl._signalling import gene_profiles, signalling_genes, subnetwork
from critlab.tl._soft_mode import soft_mode
from critlab.tl._transfer import merge_datasets, transfer

__all__ = [name for name in dir() if not name.startswith("_")]
