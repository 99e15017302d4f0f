"""Files that R itself wrote (from_r/make.R), and real ones from other groups."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import critlab as cl
from critlab.errors import InputError

FOLDER = Path(__file__).with_name("from_r")
GENES = ["ACTB", "MYOG", "CDK1", "NKX2-5", "GAPDH"]
CELLS = ["007", "AAAC-1", "c3", "Zelle-ä", "c5", "c6"]
NUMBERS = np.arange(1, 31).reshape(6, 5)
COUNTS = pd.DataFrame(NUMBERS * 7 % 5 * (NUMBERS % 4), CELLS, GENES)
OBJECTS = ["seurat3.rds", "seurat4.rds", "seurat5.rds", "seurat5_split.rda", "sce.rds"]
MATRICES = ["dense.rds", "cells_in_rows.rds", "triplets.rds", "frame.rds"]


def assert_labels(obs):
    assert list(obs["day"]) == ["D10", "D2", "D0", np.nan, "D2", "D10"]
    assert list(obs["type"].cat.categories) == ["stem", "neuron"] and obs["type"].cat.ordered
    np.testing.assert_array_equal(obs["hours"], [240, 48, 0, np.nan, 48, 240])
    assert list(obs["note"]) == ["NA", "1.10", np.nan, "a", "b", "c"]


@pytest.mark.parametrize("name", [*OBJECTS, *MATRICES, "sparse_and_cells.rda"])
def test_every_form_gives_the_counts(name, tmp_path):
    cl.read(FOLDER / name).write_h5ad(tmp_path / "saved.h5ad")
    adata = cl.read(tmp_path / "saved.h5ad")
    pd.testing.assert_frame_equal(adata.to_df(), COUNTS, check_dtype=False)
    if name not in MATRICES:
        assert_labels(adata.obs)
    if name in OBJECTS:
        np.testing.assert_array_equal(adata.obsm["X_umap"].T.ravel(), np.arange(1, 13) / 2)


def test_merged_samples_with_other_genes_in_another_order():
    adata, expected = cl.read(FOLDER / "seurat5_merged.rds")[CELLS, GENES], COUNTS.copy()
    expected.iloc[1::2, -1] = 0
    pd.testing.assert_frame_equal(adata.to_df(), expected, check_dtype=False)
    assert list(adata.obs["type"]) == ["stem", "neuron"] * 3


def test_identities_other_assays_and_the_table_of_genes_come_along():
    assert list(cl.read(FOLDER / "seurat4.rds").obs["ident"]) == ["stem", "neuron"] * 3
    adata = cl.read(FOLDER / "sce.rds")
    np.testing.assert_allclose(adata.layers["logcounts"], np.log1p(COUNTS))
    assert list(adata.var["id"]) == [f"id{n}" for n in range(1, 6)]


def test_other_layers_tables_and_orders_do_not_get_in():
    adata = cl.read(FOLDER / "seurat5_untidy.rda")
    pd.testing.assert_frame_equal(adata.to_df(), COUNTS, check_dtype=False)
    assert_labels(adata.obs)
    assert list(adata.obs["ident"]) == ["stem", "neuron"] * 3


def test_the_table_of_cells_may_be_a_file_of_r_s_too():
    assert_labels(cl.read(FOLDER / "dense.rds", obs=FOLDER / "cells.rds").obs)


def test_one_file_for_each_stage_under_any_name(tmp_path):
    shutil.copy(FOLDER / "seurat3.rds", tmp_path / "d0.Robj")
    shutil.copy(FOLDER / "seurat5.rds", tmp_path / "d2.RDS")
    adata = cl.read(sorted(tmp_path.iterdir()))
    np.testing.assert_array_equal(adata.X.toarray(), np.vstack([COUNTS, COUNTS]))
    assert list(adata.obs["stage"]) == ["d0"] * 6 + ["d2"] * 6


def test_one_of_several_matrices_is_chosen_by_name():
    np.testing.assert_array_equal(
        cl.read(FOLDER / "two.rds", sheet="unspliced").to_df(), 2 * COUNTS
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("two.rds", "'spliced', 'unspliced'.*--sheet"),
        ("delayed.rds", "plain or sparse matrix.*dgCMatrix"),
        ("seurat5_lacking.rds", "each cell must be in one layer of counts"),
        *(
            (f"{n}.rds", "does not hold one Seurat")
            for n in ("model", "unnamed", "cells", "frame_with_days")
        ),
    ],
)
def test_anything_else_gets_one_line(name, message):
    with pytest.raises(InputError, match=f"^[^\\n]*{message}[^\\n]*$"):
        cl.read(FOLDER / name)


def test_a_file_that_is_cut_short(tmp_path):
    (tmp_path / "a.rds").write_bytes((FOLDER / "seurat5.rds").read_bytes()[:700])
    with pytest.raises(InputError, match="could not be read"):
        cl.read(tmp_path / "a.rds")


@pytest.mark.parametrize("file", ["pal2017/example_seu.rda", "kang2018/example_sce.rda"])
def test_real_objects_agree_with_what_r_computed_from_them(file):
    if not (path := cl.datasets.cache_folder() / file).exists():
        pytest.skip("python tests/benchmarks/potency.py downloads the benchmark's datasets")
    adata = cl.read(path)
    if "nCount_RNA" in adata.obs:
        np.testing.assert_array_equal(adata.to_df().sum(axis=1), adata.obs["nCount_RNA"])
    else:
        np.testing.assert_array_equal(adata.to_df() > 0, adata.to_df("logcounts") > 0)
        assert set(adata.obs["group_id"]) == {"ctrl", "stim"}
