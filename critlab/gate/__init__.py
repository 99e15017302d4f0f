"""The one way in: the only code that knows about scales, gene names, stage order, array types."""

from critlab.gate._altered import Scale, check_same_scale, list_scales, scale_of
from critlab.gate._batches import sample_column
from critlab.gate._course import MIN_CELLS, Course, Sample, time_course
from critlab.gate._dates import short_dates, symbol_of_date
from critlab.gate._expression import Expression, check_unchanged, expression, expression_of
from critlab.gate._fates import fate_weights
from critlab.gate._features import TYPE_COLUMNS
from critlab.gate._genes import (
    detect_species,
    find_genes,
    is_mitochondrial,
    match_genes,
    name_list,
    symbols,
)
from critlab.gate._network import OWN_NETWORK, Network, edge_list, network
from critlab.gate._scale import PANEL
from critlab.gate._stages import Stages, column, find_label, label_of, stages, times_of
