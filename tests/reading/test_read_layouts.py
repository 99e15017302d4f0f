"""Sparse matrices as each pipeline, and GEO, lays them out."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import critlab as cl
from critlab.errors import InputError

GENES, CELLS = ["ACTB", "MYOG", "CDK1"], ["007", "AAAC-1"]
COUNTS = np.array([[1, 0, 2.5], [0, 4, 3]])
BANNER = "%%MatrixMarket matrix coordinate real general\n% a remark\n"
BY_GENE = BANNER + "3 2 4\n1 1 1\n3 1 2.5\n2 2 4\n3 2 3\n"
BY_CELL = BANNER + "2 3 4\n1 1 1\n1 3 2.5\n2 2 4\n2 3 3\n"
FEATURES = "".join(f"id{i}\t{gene}\tGene Expression\n" for i, gene in enumerate(GENES))
SYMBOLS, BARCODES = "ACTB\nMYOG\nCDK1\n", "007\nAAAC-1\n"
LISTS = {"features.tsv": FEATURES, "barcodes.tsv": BARCODES}
OTHERS = {"features.tsv": "a\nb\nc\n", "barcodes.tsv": "d\ne\n"}


def prefixed(prefix, files):
    return {prefix + name: text for name, text in files.items()}


# The first file is the matrix.
LAYOUTS = {
    "Parse": {
        "count_matrix.mtx": BY_CELL,
        "all_genes.csv": "gene_id,gene_name,genome\nid0,ACTB,hg\nid1,MYOG,hg\nid2,CDK1,hg\n",
        "cell_metadata.csv": "bc_wells,sample,tscp_count\n007,d0,3\nAAAC-1,d2,7\n",
    },
    "kallisto|bustools": {
        "cells_x_genes.mtx": BY_CELL,
        "cells_x_genes.genes.txt": "id0\nid1\nid2\n",
        "cells_x_genes.genes.names.txt": SYMBOLS,
        "cells_x_genes.barcodes.txt": BARCODES,
    },
    "bustools": {"out.mtx": BY_CELL, "out.genes.txt": SYMBOLS, "out.barcodes.txt": BARCODES},
    "alevin": {
        "quants_mat.mtx.gz": BY_CELL,
        "quants_mat_cols.txt": SYMBOLS,
        "quants_mat_rows.txt": BARCODES,
    },
    "alevin-fry, by splicing": {
        "quants_mat.mtx": BANNER + "2 9 5\n1 4 1\n1 3 2\n1 9 0.5\n2 2 4\n2 6 3\n",
        "quants_mat_cols.txt": "".join(f"{g}{end}\n" for end in ("", "-U", "-A") for g in GENES),
        "quants_mat_rows.txt": BARCODES,
    },
    "STARsolo, multimappers": {"UniqueAndMult-EM.mtx": BY_GENE, **LISTS},
    "STARsolo, both": {"matrix.mtx": BY_GENE, "UniqueAndMult-EM.mtx": BANNER, **LISTS},
    "STARsolo, float": {"matrix.mtx": BY_GENE.replace("real", "float"), **LISTS},
    "fractions called integer": {"matrix.mtx": BY_GENE.replace("real", "integer"), **LISTS},
    "a long remark": {"matrix.mtx": BY_GENE.replace("remark", "word " * 999), **LISTS},
    "Windows": {k: v.replace("\n", "\r\n") for k, v in {"matrix.mtx": BY_GENE, **LISTS}.items()},
    "GEO, counts": prefixed("GSM1_d0_", {"counts.mtx.gz": BY_GENE, **LISTS}),
    "GEO, dots": prefixed("GSM1_d0.", {"matrix.mtx": BY_GENE, **LISTS}),
    "GEO, no gap": prefixed("GSM1_d0", {"matrix.mtx": BY_GENE, **LISTS}),
    "GEO, one list of genes": {
        "GSM1_d0_matrix.mtx": BY_GENE,
        "GSM1_d0_barcodes.tsv.gz": BARCODES,
        "GSE9_genes.tsv.gz": FEATURES,
    },
    "GEO, beside other samples": prefixed("d1_", {"matrix.mtx": BY_GENE, **LISTS})
    | prefixed("d10_", OTHERS)
    | prefixed("d1_rep2_", OTHERS)
    | OTHERS,
    "sample last": {
        "matrix_d0.mtx": BY_GENE,
        "genes_d0.tsv": FEATURES,
        "barcodes_d0.tsv": BARCODES,
        "barcodes_d2.tsv": "d\ne\n",
    },
    "R's write.csv": {
        "counts.mtx": BY_GENE,
        "genes.csv": '"","x"\n"1","ACTB"\n"2","MYOG"\n"3","CDK1"\n',
        "cells.csv": '"","x"\n"1","007"\n"2","AAAC-1"\n',
    },
    "macOS": {"matrix.mtx": BY_GENE, **LISTS} | prefixed("._", {"matrix.mtx": "\0", **OTHERS}),
}


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        data = text.encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / next(iter(files))


def assert_clean(adata):
    assert (list(adata.obs_names), list(adata.var_names)) == (CELLS, GENES)
    np.testing.assert_array_equal(adata.X.toarray(), COUNTS)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_clean_result(tmp_path, layout):
    matrix = write(tmp_path / "Zellen für 细胞", LAYOUTS[layout])
    assert_clean(cl.read(matrix))
    assert_clean(adata := cl.read(matrix.parent))
    adata.write_h5ad(tmp_path / "saved.h5ad")


def test_parse_keeps_its_table_of_cells(tmp_path):
    assert list(cl.read(write(tmp_path, LAYOUTS["Parse"])).obs["sample"]) == ["d0", "d2"]


@pytest.mark.parametrize(("name", "cell"), [("matrix.mtx", 1), ("cells_x_genes.mtx", 0)])
def test_a_square_matrix_follows_its_pipeline(tmp_path, name, cell):
    files = {name: BANNER + "2 2 1\n1 2 5\n", "genes.txt": "A\nB\n", "barcodes.txt": BARCODES}
    assert cl.read(write(tmp_path, files)).X[cell].sum() == 5


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"d1_matrix.mtx": BY_GENE} | prefixed("d10_", LISTS), "needs features.tsv"),
        ({"matrix.mtx": BY_GENE[:-6], **LISTS}, "could not be read.*complete"),
        ({"matrix.mtx": BY_GENE[:-3], **LISTS}, "could not be read.*complete"),
        ({"matrix.mtx": BY_GENE[:30], **LISTS}, "could not be read.*complete"),
        ({"matrix.mtx": BY_GENE + BY_GENE, **LISTS}, "could not be read"),
        ({"matrix.mtx": BY_GENE, **LISTS, "barcodes.tsv": ""}, "barcodes.tsv is empty"),
        ({"matrix.mtx": BY_GENE, **LISTS, "features.tsv": FEATURES[:-20]}, "features.tsv could"),
    ],
)
def test_unusable_folders(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        cl.read(write(tmp_path, files))


def write_genomes(path, barcodes):
    with h5py.File(path, "w") as file:
        for genome, genes in {"hg19": slice(2), "mm10": slice(2, 3)}.items():
            stored = sparse.csc_array(COUNTS[:, genes].T)
            for name in ("data", "indices", "indptr", "shape"):
                file[f"{genome}/{name}"] = getattr(stored, name)
            file[f"{genome}/barcodes"] = np.array(barcodes[genome], "S")
            file[f"{genome}/genes"] = file[f"{genome}/gene_names"] = np.array(GENES[genes], "S")
    return path


def test_two_genomes_from_cell_ranger_2(tmp_path):
    adata = cl.read(write_genomes(tmp_path / "raw.h5", {"hg19": CELLS, "mm10": CELLS}))
    assert_clean(adata)
    assert list(adata.var["genome"]) == ["hg19", "hg19", "mm10"]
    with pytest.raises(InputError, match="different cells for the genomes 'hg19', 'mm10'"):
        cl.read(write_genomes(tmp_path / "filtered.h5", {"hg19": CELLS, "mm10": ["a", "b"]}))


@pytest.mark.filterwarnings("ignore:Element .* without encoding metadata")
def test_seuratdisk_factors_get_their_levels_back(tmp_path):
    AnnData(pd.DataFrame(COUNTS.T, GENES, CELLS)).write_h5ad(tmp_path / "seurat.h5ad")
    with h5py.File(tmp_path / "seurat.h5ad", "r+") as file:
        del file["obs"]
        file["obs/_index"] = np.array(GENES, h5py.string_dtype())
        file["obs/day"] = np.int32([1, -(2**31), 0])
        file["obs/__categories/day"] = np.array(["D10", "D2"], h5py.string_dtype())
        file["obs"].attrs.update({"_index": "_index", "column-order": ["day"]})
        file["obs"].attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
    for on_disk in (False, True):
        days = cl.read(tmp_path / "seurat.h5ad", on_disk=on_disk).obs["day"]
        assert list(days) == ["D2", np.nan, "D10"]


@pytest.mark.filterwarnings("ignore:Element .* without encoding metadata")
def test_seuratdisk(tmp_path):
    adata = AnnData(pd.DataFrame(COUNTS, CELLS, GENES))
    adata.raw = adata
    adata.write_h5ad(tmp_path / "seurat.h5ad")
    with h5py.File(tmp_path / "seurat.h5ad", "r+") as file:
        del file["raw/var"]
        file["raw/var/_index"] = np.array(GENES, h5py.string_dtype())
        file["raw/var"].attrs.update({"_index": "_index", "column-order": ["_index"]})
    cl.read(tmp_path / "seurat.h5ad").write_h5ad(tmp_path / "saved.h5ad")
    assert list(cl.read(tmp_path / "saved.h5ad").raw.var_names) == GENES
