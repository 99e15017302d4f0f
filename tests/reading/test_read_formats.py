"""Binary formats, and the four sources of stages."""

import gzip
import io

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from anndata import AnnData
from scipy import sparse

import critlab as cl
from critlab.errors import CritlabWarning, InputError

GENES = ["ACTB", "NA", "MYOG", "ACTB"]
CELLS = ["007", "AAAC-1", "NA"]
COUNTS = np.array([[1, 0, 2, 3], [0, 4, 0, 5], [6, 7, 8, 0]])
TABLE = pd.DataFrame(COUNTS, index=CELLS, columns=GENES)

pytestmark = pytest.mark.filterwarnings("ignore:Variable names are not unique")


def assert_clean(adata):
    # Not through to_df(), which in anndata 0.14 fails on a sparse matrix with a repeated gene.
    assert (list(adata.obs_names), list(adata.var_names)) == (CELLS, GENES)
    np.testing.assert_array_equal(sparse.csr_array(adata.X).toarray(), COUNTS)


def write(path, text):
    data = text.encode() if isinstance(text, str) else text
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def write_10x(folder, prefix="", features="features", gz=".gz", kinds=("Gene Expression",) * 4):
    folder.mkdir(exist_ok=True)
    matrix = io.BytesIO()
    scipy.io.mmwrite(matrix, sparse.coo_array(COUNTS.T))
    rows = [[f"id{i}", gene, kinds[i]] for i, gene in enumerate(GENES)]
    lines = ["\t".join(row[: 3 if features == "features" else 2]) for row in rows]
    write(folder / f"{prefix}{features}.tsv{gz}", "\n".join(lines))
    write(folder / f"{prefix}barcodes.tsv{gz}", "\n".join(CELLS))
    return write(folder / f"{prefix}matrix.mtx{gz}", matrix.getvalue())


@pytest.fixture
def counts(tmp_path):
    return write(tmp_path / "counts.csv", TABLE.T.to_csv())


@pytest.fixture
def h5ad(tmp_path):
    AnnData(TABLE.astype(float)).write_h5ad(tmp_path / "a.h5ad")
    return tmp_path / "a.h5ad"


def test_anndata_formats(tmp_path, h5ad):
    cl.read(h5ad).write_zarr(tmp_path / "a.zarr")
    copies = [write(tmp_path / name, h5ad.read_bytes()) for name in ("a.h5ad.gz", "a.h5")]
    for path in [h5ad, tmp_path / "a.zarr", *copies]:
        assert_clean(cl.read(path))
        with pytest.raises(InputError, match="--max-gb"):
            cl.read(path, max_gb=1e-8)


@pytest.mark.parametrize("prefix", ["", "GSM1_day0_"])
@pytest.mark.parametrize("features", ["features", "genes"])
@pytest.mark.parametrize("gz", ["", ".gz"])
def test_10x_folders(tmp_path, prefix, features, gz):
    matrix = write_10x(tmp_path, prefix, features, gz)
    assert_clean(cl.read(tmp_path))
    assert_clean(cl.read(matrix))


def test_10x_hdf5(tmp_path):
    stored = sparse.csc_array(COUNTS.T.astype("int32"))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(stored, name)
        file["matrix/barcodes"] = np.array(CELLS, "S")
        for name, values in {
            "name": GENES,
            "id": GENES,
            "feature_type": ["Gene Expression"] * 4,
        }.items():
            file[f"matrix/features/{name}"] = np.array(values, "S")
    assert_clean(cl.read(tmp_path / "a.h5"))


def test_antibodies_stay_marked_even_beside_a_file_without_marks(tmp_path, counts):
    kinds = ["Gene Expression"] * 3 + ["Antibody Capture"]
    matrix = write_10x(tmp_path, "d2_", kinds=kinds)
    assert_clean(cl.read(matrix))
    for files in (matrix, [counts, matrix]):
        assert list(cl.read(files).var["feature_types"]) == kinds


def test_broken_10x_folders(tmp_path):
    write_10x(tmp_path)
    write(tmp_path / "barcodes.tsv.gz", "one")
    with pytest.raises(InputError, match="4 genes and 1 barcodes"):
        cl.read(tmp_path)
    (tmp_path / "barcodes.tsv.gz").unlink()
    with pytest.raises(InputError, match="needs barcodes.tsv"):
        cl.read(tmp_path)
    write_10x(tmp_path, "other_")
    with pytest.raises(InputError, match="not the folder of one 10x matrix"):
        cl.read(tmp_path)


@pytest.mark.parametrize("name", ["a.h5ad", "a.h5", "a.xlsx", "a.csv.gz", "a.h5ad.gz"])
def test_damaged_files(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(bytes(range(48, 120)) * 9)[:60])
    with pytest.raises(InputError, match="could not be read"):
        cl.read(tmp_path / name)


def test_missing_and_foreign_files(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        cl.read(tmp_path / "nothing.csv")
    with pytest.raises(InputError, match="saveRDS"):
        cl.read(write(tmp_path / "seurat.QS", ""))


@pytest.mark.parametrize(
    "text",
    [
        "cell,stage\nNA,1.10\n007,007\nAAAC-1,1.1\n",
        ",stage\nNA,1.10\n007,007\nAAAC-1,1.1\nanother,2\n",
        '"stage"\n"NA" "1.10"\n"007" "007"\n"AAAC-1" "1.1"\n',
        "My cells\n\ncell;stage\nNA;1.10\n007;007\nAAAC-1;1.1\n",
        "My cells\n,stage\nNA,1.10\n007,007\nAAAC-1,1.1\n",
        "My cells\nwell,stage\nNA,1.10\n007,007\nAAAC-1,1.1\n",
        "stage\twell\n1.10\tNA\n007\t007\n1.1\tAAAC-1\n",
        "cell,stage\nNA,1.10\nX007,007\nAAAC.1,1.1\n",
    ],
)
def test_the_table_of_cells_is_matched_by_name(tmp_path, counts, text):
    adata = cl.read(counts, obs=write(tmp_path / "cells.txt", text))
    assert_clean(adata)
    assert adata.obs.to_dict("list") == {"stage": ["007", "1.1", "1.10"]}


def test_na_is_a_label_among_words_and_a_gap_among_numbers(tmp_path, counts):
    text = "cell;kind;share\n007;NA;0,5\nAAAC-1;EU;NA\nNA;;1,25\n"
    obs = cl.read(counts, obs=write(tmp_path / "cells.csv", text)).obs
    assert list(obs["kind"]) == ["NA", "EU", np.nan]
    np.testing.assert_array_equal(obs["share"], [0.5, np.nan, 1.25])


def test_cells_missing_from_the_table_are_kept(tmp_path, counts):
    with pytest.warns(CritlabWarning, match="no row for 1 of 3 cells"):
        adata = cl.read(counts, obs=pd.DataFrame({"day": [7, 2]}, index=["NA", "007"]))
    assert list(adata.obs["day"]) == ["2", np.nan, "7"]
    adata.write_h5ad(tmp_path / "saved.h5ad")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cell,stage\na,1\nb,2\nc,3\n", "names none of the cells.*'007'.*'a'"),
        ("cell,stage\n007,1\n007,2\nNA,3\n", "'007' occur more than once"),
        ("007,d1\nAAAC-1,d2\nNA,d3\n", "Add a header row"),
    ],
)
def test_unusable_tables_of_cells(tmp_path, counts, text, message):
    with pytest.raises(InputError, match=message):
        cl.read(counts, obs=write(tmp_path / "cells.csv", text))


def test_stage_pattern(tmp_path):
    path = write(tmp_path / "a.csv", "gene,c1_E10.5,c2_E9.50\nACTB,1,2\n")
    assert list(cl.read(path, stage_pattern="_(.+)").obs["stage"]) == ["E10.5", "E9.50"]
    assert list(cl.read(path, stage_pattern=r"E\d+").obs["stage"]) == ["E10", "E9"]
    with pytest.raises(InputError, match="no stage in 1 of 2 names, such as 'c2_E9.50'"):
        cl.read(path, stage_pattern="E10")
    with pytest.raises(InputError, match="not a regular expression"):
        cl.read(path, stage_pattern="(")


def test_one_file_per_stage(tmp_path):
    early = write(tmp_path / "GSM11_E10.5_counts.csv.gz", TABLE.T.to_csv())
    late = write(tmp_path / "GSM12_E12.5_counts.csv", (10 * TABLE.iloc[:, [2, 1, 0, 3]]).to_csv())
    adata = cl.read([early, late])
    assert list(adata.obs["stage"]) == ["E10.5"] * 3 + ["E12.5"] * 3
    assert list(adata.var_names) == GENES
    assert adata.obs_names[3] == "E12.5_007"
    np.testing.assert_array_equal(adata.X, np.vstack([COUNTS, 10 * COUNTS]))
    assert list(cl.read({"007": early, "NA": late}).obs["stage"][2:4]) == ["007", "NA"]


def test_replicates_are_pooled_by_a_pattern(tmp_path):
    runs = ["d0_a", "d0_b", "d2_a"]
    for run in runs:
        (tmp_path / run).mkdir()
        write_10x(tmp_path / run / "filtered")
    adata = cl.read([tmp_path / run / "filtered" for run in runs], stage_pattern=r"d\d")
    assert list(adata.obs["stage"]) == ["d0"] * 6 + ["d2"] * 3
    assert list(adata.obs["file"][::3]) == runs


@pytest.mark.parametrize("pattern", [r"(d\d+)", r"_(d\d+)", r"^GSM\d+_([^_]+)", r"(d\d+)_m\d\.csv"])
def test_a_pattern_may_fit_the_files_whole_names(tmp_path, pattern):
    names = ["GSM1_d0_m1.csv", "GSM2_d0_m2.csv", "GSM3_d2_m1.csv"]
    adata = cl.read([write(tmp_path / n, TABLE.T.to_csv()) for n in names], stage_pattern=pattern)
    assert list(adata.obs["stage"][::3]) == ["d0", "d0", "d2"]


def test_files_keep_their_own_stages(tmp_path):
    paths = [
        write(tmp_path / f"rep{i}.csv", f"cell,stage,ACTB,MYOG\na{i},d0,1,2\nb{i},d2,3,4\n")
        for i in (1, 2)
    ]
    obs = cl.read(paths).obs
    assert list(obs["stage"]) == ["d0", "d2", "d0", "d2"]
    assert list(obs["file"]) == ["rep1", "rep1", "rep2", "rep2"]


def test_genes_that_a_file_lacks_are_not_filled_with_zeros(tmp_path, counts):
    fewer = write(tmp_path / "fewer.csv", TABLE.drop(columns="MYOG").to_csv())
    with pytest.warns(CritlabWarning, match="Left out 1 genes"):
        assert list(cl.read([counts, fewer]).var_names) == ["ACTB", "NA", "ACTB"]
    other = write(tmp_path / "other.csv", "gene,c1\nENSG00000075624,1\n")
    with pytest.raises(InputError, match="only 0 genes in common"):
        cl.read([counts, other])
    with pytest.raises(InputError, match="each only once"):
        cl.read([counts, counts])
