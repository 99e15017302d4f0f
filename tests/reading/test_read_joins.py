"""Files are joined only if that cannot make a difference between stages."""

from warnings import catch_warnings

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, concat
from scipy import sparse

import critlab as cl
from critlab import gate
from critlab.errors import CritlabWarning, InputError

pytestmark = pytest.mark.filterwarnings("error::critlab.errors.CritlabWarning")

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(0, 1.3, 600) * RNG.uniform(0.7, 1.4, (60, 1))).astype(float)
LENGTHS = RNG.uniform(0.5, 5, 600)


def to_total(x, total=1e4):
    return x / x.sum(axis=1, keepdims=True) * total


SCALES = {
    "counts": lambda x: x,
    "shared reads": lambda x: x + 0.37 * (x % 4 == 3),
    "per 10,000": to_total,
    "TPM": lambda x: to_total(x / LENGTHS, 1e6),
    "FPKM": lambda x: to_total(x, 1e6) / LENGTHS,
    "ln": lambda x: np.log1p(to_total(x)),
    "ln, median total": lambda x: np.log1p(to_total(x, np.median(x.sum(axis=1)))),
    "ln CPM": lambda x: np.log1p(to_total(x, 1e6)),
    "ln FPKM per 10,000": lambda x: np.log1p(to_total(x / LENGTHS)),
    "ln FPKM per 50,000": lambda x: np.log1p(to_total(x / LENGTHS, 5e4)),
    "log2": lambda x: np.log2(1 + to_total(x)),
    "log2 counts": lambda x: np.log2(1 + x),
    "ln TPM": lambda x: np.log1p(to_total(x / LENGTHS, 1e6)),
    "log10 TPM": lambda x: np.log10(1 + to_total(x / LENGTHS, 1e6)),
    "z": lambda x: (x - x.mean(axis=0)) / (x.std(axis=0) + 1),
}


def parts(*scales):
    return [
        AnnData(
            SCALES[scale](COUNTS[20 * i : 20 * i + 20]),
            obs=pd.DataFrame(index=[f"c{i}_{n}" for n in range(20)]),
            var=pd.DataFrame(index=[f"g{n}" for n in range(600)]),
        )
        for i, scale in enumerate(scales)
    ]


def saved(folder, adatas):
    paths = [folder / f"liver_d{2 * i}.h5ad" for i in range(len(adatas))]
    for adata, path in zip(adatas, paths, strict=True):
        adata.write_h5ad(path)
    return paths


@pytest.mark.parametrize(
    ("usual", "odd"), [*((s, s) for s in SCALES), ("TPM", "FPKM"), ("counts", "shared reads")]
)
def test_files_on_one_scale_are_joined_without_a_word(tmp_path, usual, odd):
    adatas = parts(usual, usual, odd)
    expected = np.vstack([adata.X for adata in adatas])
    np.testing.assert_array_equal(cl.read(saved(tmp_path, adatas)).X, expected)


@pytest.mark.parametrize("array", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        *(("counts", odd) for odd in ("ln", "log2 counts", "TPM", "FPKM", "z")),
        *(("ln", odd) for odd in ("counts", "per 10,000", "log2", "ln CPM", "z")),
        ("TPM", "ln TPM"),
        ("ln FPKM per 10,000", "ln FPKM per 50,000"),
        ("ln TPM", "log10 TPM"),
    ],
)
def test_a_file_on_another_scale_is_named(tmp_path, usual, odd, array):
    adatas = parts(usual, usual, odd)
    adatas[2].X = array(adatas[2].X.astype("float32"))
    with pytest.raises(InputError, match=r"different scales \('d0', 'd2': .*; 'd4': .*raw counts"):
        cl.read(saved(tmp_path, adatas))


def test_the_reader_and_the_detectors_judge_logarithms_alike(tmp_path):
    joined = cl.read(saved(tmp_path, parts("ln", "ln, median total")))  # counts can be had back
    with pytest.warns(CritlabWarning, match="selected genes"):
        assert gate.time_course(joined, "stage").equalised
    unlike = parts("ln FPKM per 10,000", "ln FPKM per 50,000")
    with (
        pytest.raises(InputError, match="different scales.*10,000.*50,000"),
        catch_warnings(action="ignore"),
    ):
        gate.time_course(concat(unlike, label="stage"), "stage")


def test_counts_beside_normalised_counts(tmp_path):
    with pytest.warns(CritlabWarning, match="not normalised alike.*'d2': normalised counts"):
        assert cl.read(saved(tmp_path, parts("counts", "per 10,000"))).n_obs == 40


def test_a_layer_on_one_scale_is_kept_when_x_is_not(tmp_path):
    adatas = parts("counts", "ln")
    adatas[0].layers["counts"], adatas[1].layers["counts"] = COUNTS[:20], COUNTS[20:40]
    with pytest.warns(CritlabWarning, match="Left out X, whose scale differs"):
        adata = cl.read(saved(tmp_path, adatas))
    assert adata.X is None
    np.testing.assert_array_equal(adata.layers["counts"], COUNTS[:40])


def test_a_layer_that_a_file_lacks(tmp_path):
    adatas = parts("ln", "ln")
    adatas[0].layers["counts"] = COUNTS[:20]
    with pytest.warns(CritlabWarning, match="Left out 'counts', which only some"):
        assert "counts" not in cl.read(saved(tmp_path, adatas)).layers


def test_a_file_with_fewer_genes_is_named(tmp_path):
    first, second, third = parts("counts", "counts", "counts")
    with pytest.warns(CritlabWarning, match="Left out 200 genes.*d2 has 400"):
        adata = cl.read(saved(tmp_path, [first, second[:, :199:-1].copy(), third]))
    np.testing.assert_array_equal(adata.X, COUNTS[:, 200:])
    with pytest.raises(InputError, match="only 100 genes in common.*d2 has 100"):
        cl.read(saved(tmp_path, [first, second[:, :100].copy(), third]))


def test_what_the_system_leaves_in_a_folder_is_passed_over(tmp_path):
    saved(tmp_path, parts("counts", "counts"))
    for name in ("._liver_d0.h5ad", ".DS_Store"):
        (tmp_path / name).write_bytes(b"\0\x05\x16\x07")
    np.testing.assert_array_equal(cl.read(sorted(tmp_path.iterdir())).X, COUNTS[:40])
