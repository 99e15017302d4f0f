"""Plots. Each draws a result that `critlab.tl` computed."""

from critlab.pl._cells import cluster_scores, cut_stages, sensitivity, trajectory
from critlab.pl._complexity import (
    by_order,
    complexity,
    diversity_complexity,
    genes_by_stage,
    order_agreement,
    rank_flow,
)
from critlab.pl._genes import (
    dark_genes,
    de_neighbours,
    enrichment,
    gene_profiles,
    gene_trends,
    landscape,
    signalling_genes,
)
from critlab.pl._networks import ligand_receptor, subnetwork
from critlab.pl._potential import degree_against, direction, gene_space, pseudotime, robustness
from critlab.pl._samples import compare_conditions, samples
from critlab.pl._soft_mode import soft_mode
from critlab.pl._stages import stages
from critlab.pl._style import COLOURS, stage_colours, use_style
from critlab.pl._tree import fate_tree

__all__ = [name for name in dir() if not name.startswith("_")]
