"""Docstring text that several functions share."""

import re
import textwrap
from collections.abc import Callable
from typing import TypeVar

from critlab._choices import SPECIES

Function = TypeVar("Function", bound=Callable)

_PARAMETERS = {
    "adata": "Cells by genes. `X` is never changed.",
    "stage_key": "The column of `obs` with each cell's stage.",
    "method": '`"matched"` (equal groups at equal depth, as in `ccne`) or `"published"`.',
    "network": "A networkx graph, a table whose first two columns name genes, or a file of one.\n"
    "Left out, it is the bundled STRING network of the species that the gene names show.",
    "top_fraction": "The share of genes summed into a cell's score.",
    "n_top_genes": "Only this many genes are used: those that vary most over all cells.",
    "min_module": "The fewest genes that make a module.",
    "layer": 'A layer to use in place of `X`, or `"raw"` for `.raw`.',
    "scale": '`"linear"` (counts, TPM), `"log"`, or `"auto"` to judge by the values.',
    "order": "The stages from first to last, if their labels do not show it.",
    "species": f"One of {', '.join(SPECIES)}, if gene names do not show it.",
    "batch_key": "The column of `obs` with each cell's sample. Stages are tested across samples.\n"
    'Left out, it is `obs["file"]` if some stage has several files.',
    "covariates": "Columns of `obs`, numbers or labels, to regress out within each stage.",
    "cell_cycle": "Whether to set the species' cell-cycle genes aside; or the `var_names` to\n"
    "treat so. Genes of stress, red cells, cell quality and sex always are.",
    "min_effect": "The smallest score to call critical. With many cells, trifles are significant.",
    "n_splits": "The number of folds that the cells are dealt into.",
    "fates": "The names of two fates.\n"
    "Without `fate_key` they are columns of `obs`, such as two of Slingshot's curve weights.",
    "fate_key": 'A table in `obsm`, such as `"lineages_fwd"` (CellRank) or\n'
    '`"palantir_fate_probabilities"`; or a column of `obs` in which the fates are labels.',
    "keep_local": "Whether to store the local scores. Left out, they are if they fit in 400 MB.",
    "key_added": "The name, or the start of the name, of every slot written.",
    "rng": "The seed, or a generator to draw one from.",
    "copy": "Return a changed copy instead of changing `adata`.",
    "key": "The `key_added` of the earlier run.",
    "stage": "Left out, the critical stage with the highest score.\n"
    "If none is critical, the table is empty and a warning says so.",
}
_TEXTS = {
    name: f"{name}\n{textwrap.indent(text, '    ')}" for name, text in _PARAMETERS.items()
} | {
    "batch_key or a column": "batch_key\n"
    "    The column of `obs` with each cell's sample. Offsets between samples are removed, and\n"
    "    stages are tested across them; in pairs, if the same labels recur. Left out, it is a\n"
    '    column such as `file`, `sample`, `donor` or `batch`, if there is one. Give `""` for none.',
    "run's network": "network\n    The background network, if the detector was given one.",
    "stage slots": "`None`, or the copy. It writes:\n\n"
    '- `uns["KEY"]`: the `stages` table, the `params`, and what was found in the `input`',
    "cell slots": '- `obs["KEY"]`: each cell\'s score',
    "gene slots": '- `varm["KEY"]`: genes by stages\n- `var["KEY_scored"]`: the genes scored',
    "local slots": '- `layers["KEY"]`: the local scores, cells by genes',
}


def shared_docs(function: Function) -> Function:
    """Replace each line of a docstring such as `{layer, scale}` by the texts that it names."""

    def texts(line: re.Match) -> str:
        text = "\n".join(_TEXTS[name] for name in line[2].split(", "))
        return textwrap.indent(text.replace("KEY", function.__name__), line[1])

    function.__doc__ = re.sub(r"(?m)^( *)\{([\w' ,]+)\}$", texts, function.__doc__ or "")
    return function
