"""A damaged, foreign or oversized file fails in one line, before it can exhaust the memory."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tarfile
import zipfile

import h5py
import numpy as np
import openpyxl
import pytest
from anndata import AnnData

import critlab as cl
from critlab.errors import InputError

CSV = b'"gene","c1","c2","c3"\n"ACTB",1,20,3\n"MYOG",4,50,6\n'


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        cl.read(path, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("text", [CSV, CSV.replace(b'"', b"")])
def test_a_table_cut_anywhere_in_its_last_line(tmp_path, text):
    for end in range(text.index(b"MYOG") + 1, len(text) - 1):
        (tmp_path / "a.csv").write_bytes(text[:end])
        assert "is cut short" in refusal(tmp_path / "a.csv"), text[:end]


def zipped():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", CSV)
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (gzip.compress(b""), "is empty"),
        (gzip.compress(CSV)[:-9], "could not be read"),
        (CSV.replace(b",3\n", b"\n"), "line of 'ACTB' has 3 of the 4 entries"),
        (CSV + bytes(4096), "download broke off"),
        (CSV.replace(b'"ACTB"', b'"ACTB') + b'"', "quotation mark is never closed"),
        (np.random.default_rng(0).bytes(999), "is not text"),
        (zipped(), "(an archive). Unpack it"),
        (gzip.compress(tarfile.TarInfo("a.csv").tobuf()), "(an archive). Unpack it"),
        (gzip.compress(b"X\n\0\0\0\3"), "could not be read"),
        (b"\n<!DOCTYPE html>\n<p>Sign in, please</p>", "(a web page)"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_file_is_is_named_whatever_its_ending(tmp_path, data, message):
    (tmp_path / "a.csv").write_bytes(data)
    assert message in refusal(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.csv.gz.gz"])
@pytest.mark.parametrize("times", [0, 1, 2])
def test_gzip_is_told_by_the_content(tmp_path, name, times):
    data = CSV
    for _ in range(times):
        data = gzip.compress(data)
    (tmp_path / name).write_bytes(data)
    np.testing.assert_array_equal(cl.read(tmp_path / name).X.T, [[1, 20, 3], [4, 50, 6]])


@pytest.mark.parametrize("packer", [bz2, lzma])
def test_r_s_other_two_packers(tmp_path, packer):
    (tmp_path / "a.csv").write_bytes(packer.compress(CSV))
    np.testing.assert_array_equal(cl.read(tmp_path / "a.csv").X.T, [[1, 20, 3], [4, 50, 6]])


def test_formats_that_need_a_step_name_it(tmp_path):
    (tmp_path / "quants_mat.gz").write_bytes(gzip.compress(bytes(9)))
    (tmp_path / "a.loom").write_bytes(b"\x89HDF")
    assert "--dumpMtx" in refusal(tmp_path) and "loompy" in refusal(tmp_path / "a.loom")


@pytest.mark.parametrize(("name", "message"), [("a.h5mu", "MuData"), ("a.h5", "HDF5 with 'mod'")])
def test_other_hdf5(tmp_path, name, message):
    with h5py.File(tmp_path / name, "w") as file:
        file["mod/rna/X"] = np.ones((3, 3))
    assert message in refusal(tmp_path / name)


@pytest.mark.filterwarnings("ignore:Writing zarr")
def test_truncated_anndata(tmp_path):
    adata = AnnData(np.random.default_rng(0).random((50, 50)))
    adata.write_h5ad(tmp_path / "a.h5ad")
    adata.write_zarr(tmp_path / "a.zarr")
    chunk = max((tmp_path / "a.zarr/X").rglob("*"), key=lambda path: path.stat().st_size)
    for path, part in {"a.h5ad": tmp_path / "a.h5ad", "a.zarr": chunk}.items():
        part.write_bytes(part.read_bytes()[:1000])
        assert "could not be read" in refusal(tmp_path / path)


def bomb(start, repeated, gigabytes=4):
    """A few megabytes of gzip that unpack to gigabytes."""
    member = gzip.compress(repeated * (20_000_000 // len(repeated)))
    return gzip.compress(start) + member * (50 * gigabytes)


HEADER = b"gene" + b"".join(b",c%d" % i for i in range(100)) + b"\n"
BANNER = b"%%MatrixMarket matrix coordinate integer general\n"
BOMBS = {
    "counts": ("a.csv.gz", HEADER, b"ACTB" + b",1" * 100 + b"\n"),
    "zeros after counts": ("a.csv.gz", HEADER + (b"ACTB" + b",3" * 100 + b"\n") * 999,
                           b"ACTB" + b",0" * 100 + b"\n"),
    "one line": ("a.csv.gz", HEADER, b"10,"),
    "one row of many lines": ("a.csv.gz", HEADER, b'"a\n",'),
    "long names": ("a.csv.gz", b"gene,c1\n", b"A" * 100_000 + b",1\n"),
    "short lines under a wide one": ("a.csv.gz", b"gene" + b",c" * 500_000 + b"\n", b"A,1\n"),
    "remarks": ("a.csv.gz", b"gene,c1\n" + b"ACTB,1\n" * 300, b"a remark\n"),
    "table of cells": ("cells.csv.gz", b"cell,stage\n", b"c1,d0\n"),
    "barcodes": ("barcodes.tsv.gz", b"", b"AAAACCCCGGGGTTTT-1\n"),
    "R": ("a.csv.gz", b"X\n\0\0\0\2", b"\0\0\0\1"),
    "matrix": ("matrix.mtx.gz", BANNER + b"1 1 600000000\n", b"1 1 1\n"),
}  # fmt: skip
UNDER_A_CAP = """
import resource, sys, psutil
from critlab import errors, read
cap = psutil.Process().memory_info().vms + 300_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
try:
    read(sys.argv[1], obs=sys.argv[2] or None)
except errors.InputError as error:
    print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("kind", BOMBS)
def test_a_small_gzip_cannot_exhaust_the_memory(tmp_path, kind):
    name, start, repeated = BOMBS[kind]
    (tmp_path / name).write_bytes(bomb(start, repeated))
    for part, text in {
        "matrix.mtx": BANNER + b"1 1 1\n1 1 1\n",
        "features.tsv": b"ACTB\n",
        "barcodes.tsv": b"c1\n",
    }.items():
        if not name.startswith(part):
            (tmp_path / part).write_bytes(text)
    path = tmp_path / name if name == "a.csv.gz" else tmp_path
    obs = tmp_path / name if name == "cells.csv.gz" else ""
    command = [sys.executable, "-c", UNDER_A_CAP, path, obs]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert "would take about" in done.stdout, done.stdout + done.stderr


def test_a_worksheet_is_not_padded_out_to_a_stray_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in (["gene", "c1"], ["ACTB", 1], ["MYOG", 2]):
        book.active.append(row)
    book.active["XFD1000000"].number_format = "0.00"
    book.save(tmp_path / "a.xlsx")
    np.testing.assert_array_equal(cl.read(tmp_path / "a.xlsx", max_gb=0.1).X, [[1, 2]])
    book.active["XFD1000000"] = " "
    book.save(tmp_path / "a.xlsx")
    assert "stray entry" in refusal(tmp_path / "a.xlsx", max_gb=0.1)


def test_the_limit_is_for_all_files_together(tmp_path):
    paths = [tmp_path / f"d{day}.h5ad" for day in range(3)]
    for path in paths:
        AnnData(np.ones((1000, 1000))).write_h5ad(path)
    assert cl.read(paths[0], max_gb=0.03).n_obs == 1000
    assert "Reading d2.h5ad would take about" in refusal(paths, max_gb=0.03)
