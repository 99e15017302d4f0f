"""Read a researcher's own files."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd
from anndata import AnnData

from critlab.errors import InputError, choose, examples
from critlab.reading import _join, _labels, _measures
from critlab.reading._formats import read_one
from critlab.reading._open import is_litter
from critlab.reading._options import Options, half_of_the_memory

__all__ = ["read"]

File = str | PathLike[str]


def read(
    path: File | Sequence[File] | Mapping[str, File],
    *,
    obs: File | pd.DataFrame | None = None,
    stage_pattern: str | None = None,
    genes_in: str | None = None,
    gene_column: str | None = None,
    annotations: Sequence[str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    max_gb: float | None = None,
    on_disk: bool = False,
) -> AnnData:
    """Read expression data, and the stage of each cell, from the files that you have.

    Values and gene names are left as they are. Where a file can be read in two ways, the error
    names the option that settles it.

    Parameters
    ----------
    path
        An ``.h5ad`` file, a zarr store, an ``.mtx`` file or its folder, a 10x ``.h5`` file, R's
        ``.rds`` or ``.rda``, a text table or an ``.xlsx`` workbook; files may be gzipped. For one
        file per stage, a mapping from stage to file, or a list of files whose names differ by the
        stage. For one file per cell, as from STAR, HTSeq or RSEM, a list of them.
    obs
        A table with a row for each cell, matched by cell name.
    stage_pattern
        A regular expression whose first group, or whole match, is the stage in each cell's name.
        With several files it is applied to their names instead, which pools replicates.
    genes_in
        ``"rows"`` or ``"columns"``. By default the gene names, `obs` or the header decide.
    gene_column
        The column that names the genes. By default, the one with the most known symbols.
    annotations
        Columns or rows of numbers that are not expression. Those that hold text, or have a usual
        name such as ``time`` or ``Length``, need not be listed.
    sheet
        The worksheet, or the object in a file of R's, to read if there are several.
    decimal
        ``"."`` or ``","``. By default the numbers decide.
    encoding
        The encoding of text files.
    max_gb
        Stop once the input takes more memory than this. By default, half of the computer's.
    on_disk
        Leave the matrices of one ``.h5ad`` in the file, from which the methods read them in blocks.

    Returns
    -------
    :
        Cells by genes, with annotations in ``obs`` and ``var``. `stage_pattern` writes
        ``obs["stage"]``. Several files write ``obs["file"]`` and, unless they are a list of single
        cells or of files that all have their own, ``obs["stage"]``. ``uns["critlab"]["reading"]``
        lists what was decided or left out. A table of over ten million values, most of them
        zero, gives a sparse ``X``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "counts.csv")
    ...     _ = file.write_text("gene;a_d0;b_d2\\nMYOG;0;2,5\\nCDK1;7;1\\n", encoding="utf-8")
    ...     adata = cl.read(file, stage_pattern="_(.+)")
    >>> adata.to_df().join(adata.obs)
          MYOG  CDK1 stage
    a_d0   0.0   7.0    d0
    b_d2   2.5   1.0    d2
    """
    choose("genes_in", genes_in, ("rows", "columns", None))
    choose("decimal", decimal, (".", ",", None))
    annotations = [annotations] if isinstance(annotations, str) else annotations
    limit = half_of_the_memory() if max_gb is None else max_gb
    options = Options(genes_in, gene_column, annotations, sheet, decimal, encoding, limit, on_disk)
    files = _files(path)
    if on_disk and [file.suffix.lower() for file in files.values()] != [".h5ad"]:
        raise InputError("Only a single .h5ad file can stay on disk. Leave out on_disk=.")
    if table := None if obs is None else _labels.cell_table(obs, options):
        options.cells = table.entries()
    with warnings.catch_warnings():
        # Repeated genes are merged when they are analysed; repeated cells are dealt with below.
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        if "" in files:
            adata = read_one(files[""], options)
        else:
            adata = _join.read_several(files, options, stage_pattern, isinstance(path, Mapping))
        if options.measures:
            _measures.finish(adata, options)
        if table:
            table.join(adata, options)
        if stage_pattern and "" in files:
            stages = _labels.stages_in(list(adata.obs_names), stage_pattern)
            _labels.set_column(adata, "stage", pd.Categorical(stages), options)
    if len(repeated := adata.obs_names[adata.obs_names.duplicated()].unique()):
        options.warn(f"Repeated cell names were numbered to tell them apart: {examples(repeated)}.")
        adata.obs_names_make_unique()
    if options.notes:
        adata.uns.setdefault("critlab", {})["reading"] = list(dict.fromkeys(options.notes))
    return adata


def _files(path: File | Sequence[File] | Mapping[str, File]) -> dict[str, Path]:
    """The files by their labels; a file on its own has the label ""."""
    given = [path] if isinstance(path, str | PathLike) else path
    listed = given.values() if isinstance(given, Mapping) else given
    files = [Path(file).expanduser() for file in listed]
    if not files or len({file.resolve() for file in files}) < len(files):
        raise InputError(f"Give at least one file, and each only once; got {examples(files)}.")
    if isinstance(given, Mapping):
        if "" in given:
            raise InputError("A stage in the mapping from stage to file has an empty name.")
        return dict(zip(map(str, given), files, strict=True))
    files = [file for file in files if not is_litter(file)] or files
    return dict(zip(_labels.file_labels(files) if len(files) > 1 else [""], files, strict=True))
