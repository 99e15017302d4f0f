"""Which columns of a matrix are genes, and whether they are all the genes."""

import re

import numpy as np
import pandas as pd

from critlab.gate._genes import SYMBOL_COLUMNS, detect_species, symbols

# Our choices. A cell type expresses more genes than this, and about 80 ribosomal proteins.
LARGEST_SELECTION, FEWEST_RIBOSOMAL = 5000, 40
_RIBOSOMAL = re.compile(r"rp[ls]-?\d+[a-z]?", re.IGNORECASE)

TYPE_COLUMNS = ("feature_types", "feature_type", "feature_biotype", "modality", "assay")
_GENE_TYPES = "gene expression|gex|rna|mrna|gene"
_OTHER_TYPES = (
    r".* capture|antibody|adt|protein|protein expression|hto|hashtag|crispr|guide|peaks?|atac"
    r"|custom|spike.?ins?|ercc|negative control.*|.* codeword"
)
# The first three may be one part of a name, as in CD4_ADT. None fits a gene of the bundled tables.
_SPIKE_INS = r"g?ercc[-_.]?\d{5}|sirv(ome|\d+)|spike[-_. ]?(ins?\d*|\d+)"
_ANTIBODIES = r"total.?seq.*|adt(?![-_.]?\d)|pabo|hto\d+|cmo3\d\d|(hash|sample).?tag\d*|isotype"
_GUIDES = r"sgrna\d*|non.?target(ing)?\d*|neg.?control\w*|(?-i:gRNA\d*|sg[A-Z][A-Z0-9]+)"
_WHOLE_NAMES = (
    r"(hto|cite|prot)[_.].+|(?-i:ADT|AB)[_.].+|hto-.+|(?-i:(CITE|AB)-[A-Z]).+"
    r"|.+[-_.](hto|cite|prot)|blank[-_]\d+"
    r"|(chr)?[\dxy]+[-:_]\d{3,}[-_]\d{3,}"  # peaks
    r"|(x?[-_.]{2})?(no.feature|ambiguous|too.low.aqual|not.aligned|alignment.not.unique)"  # HTSeq
    r"|n[-_](unmapped|multimapping|nofeature|ambiguous)|unassigned[-_].+"  # STAR, featureCounts
)
_OTHER_NAMES = re.compile(
    rf"(?<![a-z0-9])({_SPIKE_INS}|{_ANTIBODIES}|{_GUIDES})(?![a-z0-9])|^({_WHOLE_NAMES})$",
    re.IGNORECASE,
)


def is_gene(var: pd.DataFrame) -> np.ndarray:
    """False for spike-ins, antibodies, tags, guides, peaks and counters' summary rows.

    Their amounts follow pipetting and staining, so they fluctuate together as a tipping module
    does. A matrix that holds nothing else was chosen on purpose, and is kept whole.
    """
    other = np.zeros(len(var), bool)
    for column in var.columns.intersection(TYPE_COLUMNS):
        kinds = var[column].astype(object).fillna("").astype(str).str.strip().str.casefold()
        other |= kinds.str.fullmatch(_OTHER_TYPES).to_numpy(bool)
        if kinds.eq("gene expression").any():  # 10x's word, beside which any other is no gene
            other |= ~kinds.str.fullmatch(f"{_GENE_TYPES}|nan|").to_numpy(bool)
    named = var.columns.intersection([*SYMBOL_COLUMNS, "gene_ids"])
    for names in [var.index, *(var[column] for column in named)]:
        other |= [bool(_OTHER_NAMES.search(str(name).strip())) for name in names]
    return ~other | other.all()


def lacks_housekeeping(var: pd.DataFrame) -> bool:
    """Whether known genes lack most ribosomal proteins, as a choice of variable genes does."""
    n_ribosomal = sum(bool(_RIBOSOMAL.fullmatch(name)) for name in symbols(var))
    return n_ribosomal < FEWEST_RIBOSOMAL and detect_species(var) is not None
