"""The cache and the deposit loaders, on made-up files that a loopback server hands out."""

import gzip
import hashlib
import io
import os
import shutil
import socket
import tarfile
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import anndata
import made_up_deposits
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

import critlab as cl
from critlab.cli import main
from critlab.datasets import _cache
from critlab.errors import CritlabWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore:The files read as")

YANG = "GSE90047_expression_matrix.csv"
TPM = "GSE90047_Single-cell_RNA-seq_TPM.txt.gz"
TAR = "GSE161277_RAW.tar"
WORKBOOK = "pericyte_to_neuron_data.xlsx"


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    """The folder of one deposit's made-up files, written when first asked for."""
    root = tmp_path_factory.mktemp("made_up")

    def folder(name):
        if not (root / name).exists():
            (root / name).mkdir()
            getattr(made_up_deposits, name)(root / name, np.random.default_rng(0))
        return root / name

    return folder


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """An empty cache, with every URL of the catalogue pointed at a loopback server."""
    state = SimpleNamespace(files={}, requests=[], missing_bytes=0, cache=tmp_path / "cache")
    state.refusals = []  # the status and Retry-After of the next answers

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path[1:])
            if state.refusals:
                status, wait = state.refusals.pop(0)
                self.send_response(status)
                if wait:
                    self.send_header("Retry-After", wait)
                return self.end_headers()
            body = state.files.get(self.path[1:])
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", len(body or b"") + state.missing_bytes)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        table = _cache.DOWNLOADS.copy()
        local = f"http://127.0.0.1:{server.server_port}/"
        table["url"] = table["url"].str.replace(r"https://\S+/", local, regex=True)
        state.pin = lambda file, **columns: table.update(
            pd.DataFrame(columns, index=table.index[table["file"] == file])
        )
        monkeypatch.setattr(_cache, "DOWNLOADS", table)
        monkeypatch.setenv("CRITLAB_DATA", str(state.cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        server.shutdown()


def written(site):
    return sorted(path.name for path in site.cache.glob("*/*"))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def git_blob(content):
    return hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()


def serve_yang(site):
    content = b"Gene_name,C1_E11.5,C2_E10.5\nAlb,1.5,2\nAfp,3,4\n"
    archive = zipped({f"dark_gene/{YANG}": content, "../../escaped.txt": "x"})
    site.files["dark_gene.zip"] = archive
    site.pin(YANG, sha256=sha256(content), archive_sha256=sha256(archive))


def test_a_pinned_file_is_downloaded_once_and_alone(site, tmp_path, capsys):
    serve_yang(site)
    assert not cl.datasets.is_cached("yang2017")
    with pytest.warns(CritlabWarning, match="2 cells, not 447; 2 genes, not 3,654; cells per"):
        adata = cl.datasets.yang2017()
    assert adata.X.tolist() == [[1.5, 3], [2, 4]]
    assert list(adata.obs["stage"].cat.categories) == ["E10.5", "E11.5"]
    assert "differ from its description" in adata.uns["critlab"]["note"]
    assert cl.datasets.download("yang2017") == [site.cache / "yang2017" / YANG]
    assert cl.datasets.catalogue().query("cached").index.tolist() == ["myoblasts", "yang2017"]
    assert site.requests == ["dark_gene.zip"]
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [YANG]
    assert capsys.readouterr().err == ""


def test_a_terminal_gets_a_progress_bar(site, capsys, monkeypatch):
    serve_yang(site)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    cl.datasets.download("yang2017")
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("column", ["sha256", "archive_sha256"])
def test_a_wrong_checksum_leaves_nothing(site, column):
    serve_yang(site)
    site.pin(YANG, **{column: "0" * 64})
    with pytest.raises(InputError, match="checksum is wrong"):
        cl.datasets.yang2017()
    assert written(site) == []


def test_a_damaged_file_in_the_cache_is_replaced(site):
    serve_yang(site)
    (file,) = cl.datasets.download("yang2017")
    file.write_bytes(file.read_bytes().replace(b"1.5", b"9.5"))
    assert not cl.datasets.is_cached("yang2017")
    assert cl.datasets.yang2017().X[0, 0] == 1.5


def test_a_read_only_cache_is_read_and_its_gaps_are_explained(site, monkeypatch):
    serve_yang(site)
    cl.datasets.download("yang2017")

    def refuse(*args, **kwargs):  # permissions would not stop root, nor work on Windows
        raise PermissionError("read-only")

    monkeypatch.setattr("os.mkdir", refuse)
    assert cl.datasets.yang2017().n_obs == 2
    with pytest.raises(InputError, match="get write access to .*, or set CRITLAB_DATA"):
        cl.datasets.gse90047()
    assert site.requests == ["dark_gene.zip"]


def test_offline_the_error_names_the_file_its_url_and_its_place(site):
    with socket.socket() as deaf, pytest.raises(InputError) as error:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/{TPM}"
        site.pin(TPM, url=url)
        cl.datasets.gse90047()
    for part in ("cannot be reached", url, str(site.cache / "gse90047" / TPM)):
        assert part in str(error.value)


@pytest.mark.parametrize("fault", ["404", "dropped", "truncated", "web page", "empty", "flipped"])
@pytest.mark.parametrize(("name", "file"), [("gse90047", TPM), ("gse161277", TAR)])
def test_a_bad_download_without_a_checksum_leaves_nothing(site, made_up, name, file, fault):
    whole = (made_up(name) / file).read_bytes()
    site.files[file] = {
        "404": None,
        "dropped": whole,
        "truncated": whole[: len(whole) // 2],
        "web page": b"<html>Please sign in</html>",
        "empty": b"",
        "flipped": whole[:600] + bytes(20) + whole[620:],
    }[fault]
    site.missing_bytes = 100 * (fault == "dropped")
    with pytest.raises(InputError, match="downloading it failed"):
        cl.datasets.download(name)
    assert written(site) == []


def test_a_tar_cut_between_samples_is_refused(site, made_up, tmp_path):
    file = made_up("gse161277") / TAR
    with tarfile.open(file) as archive:
        site.files[TAR] = file.read_bytes()[: archive.getmembers()[6].offset]
    with pytest.raises(InputError, match="ends too soon"):
        cl.datasets.download("gse161277")
    (tmp_path / TAR).write_bytes(site.files[TAR])
    with pytest.warns(CritlabWarning, match="2 samples, not 13"):
        cl.datasets.gse161277(tmp_path / TAR)


def test_an_interrupted_download_leaves_nothing(site, monkeypatch):
    def interrupt(url, file):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(_cache, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        cl.datasets.download("gse90047")
    assert written(site) == []


def test_a_busy_server_is_given_the_time_that_it_asks_for(site):
    serve_yang(site)
    site.refusals, start = [(429, 1)], time.monotonic()
    assert cl.datasets.yang2017().n_obs == 2
    assert time.monotonic() - start > 0.9 and site.requests == ["dark_gene.zip"] * 2


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("time.sleep", (seconds := []).append)
    return seconds


def test_without_such_a_time_the_waits_grow(site, waits):
    serve_yang(site)
    site.refusals = [(503, None), (429, None), (502, None), (500, None)]
    assert cl.datasets.yang2017().n_obs == 2
    assert len(waits) == 3 and waits == sorted(waits)


@pytest.mark.parametrize(
    ("refusals", "message", "waited"),
    [([(429, 7)] * 9, "try again later", [7] * 5), ([(429, 3600)], "again in 60 minutes", [])],
)
def test_a_server_that_stays_busy_is_given_up(site, waits, refusals, message, waited):
    site.refusals = list(refusals)
    with pytest.raises(InputError, match=f"the server is busy.*{message}"):
        cl.datasets.yang2017()
    assert waits == waited and written(site) == []


def test_a_copy_that_has_gone_names_the_full_data_and_holds_up_no_other(site):
    serve_yang(site)
    done = CliRunner().invoke(main, ["datasets", "camp2017", "yang2017"])
    assert done.exit_code == 1 and "yang2017 is ready" in done.output
    assert "its host has removed it" in done.output and 'dataset = "gse81252"' in done.output
    assert len(site.requests) == 2


def test_a_full_disk_is_not_blamed_on_the_server(site, monkeypatch):
    def fill(url, file):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(_cache, "save", fill)
    with pytest.raises(InputError, match="Free some space"):
        cl.datasets.download("gse90047")


@pytest.mark.skipif(os.name == "nt", reason="there a file takes the rights of its folder")
def test_a_class_can_read_what_was_downloaded(site):
    serve_yang(site)
    (file,) = cl.datasets.download("yang2017")
    (site.cache / "usual").touch()
    assert file.stat().st_mode == (site.cache / "usual").stat().st_mode


def test_the_hnd_file_must_be_the_authors(site, made_up):
    site.files["hnd.h5ad"] = (made_up("gse102066") / "hnd.h5ad").read_bytes()
    with pytest.raises(InputError, match="checksum is wrong"):
        cl.datasets.gse102066()


@pytest.mark.parametrize(
    ("name", "sizes", "gene"),
    [
        ("gse67310", [40, 55, 35, 30, 50], "mt-Co1"),
        ("gse81252", [45, 35, 55, 45, 45], "MT-CO1"),
        ("gse90047", [40, 50, 30, 45, 50, 55, 50], "Alb"),
        pytest.param("gse113036", [76, 86, 48, 283, 61, 69], "ITGA7", marks=pytest.mark.slow),
        ("gse161277", [180, 60, 240, 240, 60], "EPCAM"),
        ("gse102066", [44, 40, 50, 35, 45, 40], "SOX2"),
        ("gse112294", [35, 40, 45, 50, 45, 55, 60], "sox2"),
        ("gse142585_human", [45, 60, 55, 50], "PRM1"),
        ("gse142585_macaque", [45, 60, 55, 50], "VIM"),
    ],
)
def test_deposit_from_download_to_anndata(site, made_up, tmp_path, name, sizes, gene):
    site.files = {file.name: file.read_bytes() for file in made_up(name).iterdir()}
    site.pin("hnd.h5ad", git_blob=git_blob(site.files.get("hnd.h5ad", b"")))
    archive = zipped({f"data/{WORKBOOK}": site.files.get(WORKBOOK, b"")})
    site.files |= {"data.zip.001": archive[:100], "data.zip.002": archive[100:]}

    cl.datasets.load(name).write_h5ad(tmp_path / "saved.h5ad")
    adata = anndata.read_h5ad(tmp_path / "saved.h5ad")
    assert written(site) == sorted(file.name for file in made_up(name).iterdir())
    assert adata.obs["stage"].cat.ordered
    assert adata.obs["stage"].value_counts(sort=False).tolist() == sizes
    assert adata.obs_names.is_unique and gene in adata.var_names
    assert adata.X.dtype == np.float32
    assert adata.uns["critlab"]["dataset"] == name
    # The made-up cells stop dividing, which shows only if labels and values are aligned.
    cycle = adata.to_df().rename(columns=str.upper)[["TOP2A", "PCNA", "CDK1"]].sum(axis=1)
    means = cycle.groupby(adata.obs["stage"], observed=True).mean()
    assert means.iloc[0] > means.iloc[2] > means.iloc[3]


def test_ten_x_samples_keep_their_counts_patient_and_tissue(made_up):
    adata = cl.datasets.gse161277(made_up("gse161277"))
    with tarfile.open(made_up("gse161277") / TAR) as archive:
        member = archive.extractfile("GSM4904243_Patient3_adenoma_2_matrix.mtx.gz")
        gene, cell, count = np.loadtxt(
            io.BytesIO(gzip.decompress(member.read())), comments="%", dtype=int
        )[1:].T
    sample = adata[adata.obs["sample"] == "GSM4904243_Patient3_adenoma_2"]
    np.testing.assert_array_equal(sample.X.toarray()[cell - 1, gene - 1], count)
    assert set(zip(sample.obs["patient"], sample.obs["tissue"], strict=True)) == {
        ("Patient3", "adenoma")
    }


def test_names_in_a_tar_are_never_used_as_paths(made_up, tmp_path, monkeypatch):
    (tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "a" / "b"))
    with tarfile.open(made_up("gse161277") / TAR) as old, tarfile.open(tmp_path / TAR, "w") as new:
        for member in old.getmembers()[:3]:
            content, member.name = old.extractfile(member), f"../../{member.name}"
            new.addfile(member, content)
    assert cl.datasets.gse161277(tmp_path / TAR).n_obs == 60
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [TAR]


def test_germ_cells_are_read_sparse_matched_by_name_and_filtered(tmp_path):
    texts = {
        "DGE": "a b c d\nPRM1 0 7 1 0\nSOMATIC 0 0 5 0\nUTF1\t3\t0\t0\t0\n",
        "PerCellAttributes": "nUMI CellType\nd 0 Spermatocyte\nc 6 Myoid\n"
        "b 7 Elongating\na 3 Spermatogonia\n",
    }
    for kind, text in texts.items():
        file = tmp_path / f"GSE142585_MergedHumanTestis4_{kind}.txt.gz"
        file.write_bytes(gzip.compress(text.encode()))
    adata = cl.datasets.gse142585_human(file)
    assert sparse.issparse(adata.X)
    assert adata.to_df().to_dict("index") == {
        "a": {"PRM1": 0, "UTF1": 3},
        "b": {"PRM1": 7, "UTF1": 0},
    }
    assert adata.obs["stage"].tolist() == ["Spermatogonia", "Elongating spermatid"]


@pytest.mark.parametrize(
    ("name", "stem", "sizes", "n_genes"),
    [
        ("gse142585_human", "HumanTestis4", [2158, 2200, 3215, 2542], 46560),
        ("gse142585_macaque", "MonkeyTestis5", [1156, 3731, 2945, 11644], 23029),
    ],
)
@pytest.mark.filterwarnings("error:The files read as")
def test_germ_cells_of_the_depositors_sizes_and_labels_raise_no_warning(
    tmp_path, monkeypatch, name, stem, sizes, n_genes
):
    labels = ["Spermatogonia", "Spermatocyte", "RoundSpermatid", "Elongating", "m-Pericyte"]
    types = pd.DataFrame({"CellType": np.repeat(labels, [*sizes, 9])}).rename(index="c{}".format)
    types.to_csv(
        tmp_path / f"GSE142585_Merged{stem}_PerCellAttributes.txt.gz", sep="\t", index_label=False
    )
    (tmp_path / f"GSE142585_Merged{stem}_DGE.txt.gz").touch()
    counts = anndata.AnnData(sparse.eye(len(types), n_genes, format="csr"), obs=types[[]])
    monkeypatch.setattr("critlab.datasets._deposits._read_sparse", lambda *_: counts)
    assert cl.datasets.load(name, tmp_path).obs["stage"].value_counts(sort=False).tolist() == sizes


def test_hnd_loses_dying_cells_and_mitochondrial_genes(tmp_path):
    table = pd.DataFrame({"SOX2": [84.0, 86, 5], "MT-CO1": [16.0, 14, 0]}, index=list("abc"))
    obs = pd.DataFrame({"Day": ["d0", "d1", "d99"]}, index=table.index)
    anndata.AnnData(table, obs=obs).write_h5ad(tmp_path / "mine.h5ad")
    with pytest.warns(CritlabWarning, match=r"unknown stage left out \('d99'\)"):
        adata = cl.datasets.gse102066(tmp_path / "mine.h5ad")
    assert adata.to_df().to_dict() == {"SOX2": {"b": 86}}


def test_zebrafish_from_the_single_h5ad(tmp_path):
    obs = pd.DataFrame({"TimeID": ["10hpf", "4hpf"]}, index=["a", "b"])
    anndata.AnnData(sparse.csr_matrix(np.eye(2)), obs=obs).write_h5ad(tmp_path / "Wagner.h5ad")
    stage = cl.datasets.gse112294(tmp_path / "Wagner.h5ad").obs["stage"]
    assert stage.sort_values().to_dict() == {"b": "4hpf", "a": "10hpf"}
    assert stage.min() == "4hpf"


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("lead", [["ITGA7", 9], ["ITGA7"], [3679]])
def test_the_workbooks_first_cell_is_found_in_each_layout(tmp_path, lead, header):
    sheet = pd.DataFrame([[*lead, *range(100, 723)]] * 3).add_prefix("c")
    sheet.to_excel(tmp_path / WORKBOOK, index=False, header=header)
    adata = cl.datasets.gse113036(tmp_path)
    assert adata.X[:, 0].tolist() == list(range(100, 723))
    assert (adata.n_vars, adata.var_names[0]) == (3, str(lead[0]))


def test_a_workbook_of_another_width_is_not_taken_on_trust(tmp_path):
    pd.DataFrame([["A", *range(600)]]).to_excel(tmp_path / WORKBOOK, index=False, header=False)
    with pytest.raises(InputError, match="too few"):
        cl.datasets.gse113036(tmp_path)
    pd.DataFrame([["A", *range(630)]]).to_excel(tmp_path / WORKBOOK, index=False, header=False)
    with pytest.warns(CritlabWarning, match="6 more columns"):
        cl.datasets.gse113036(tmp_path)


def test_own_files_need_neither_server_nor_cache(site, made_up, tmp_path):
    mine = shutil.copy(made_up("gse90047") / TPM, tmp_path / "mine.txt.gz")
    assert cl.datasets.load("gse90047", str(mine)).n_obs == 320
    with pytest.raises(InputError, match="does not exist"):
        cl.datasets.gse90047(tmp_path / "absent.txt")
    with pytest.raises(InputError, match="lacks 'GSM3067189_04hpf.csv.gz'"):
        cl.datasets.gse112294(tmp_path)
    with pytest.raises(InputError, match="has several files"):
        cl.datasets.gse112294(mine)
    assert not site.requests and not site.cache.exists()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "content", [b"", b"a,b\n1,2\n", gzip.compress(b"a b\tc\n1 2\t3\n", mtime=0)]
)
@pytest.mark.parametrize("name", sorted(set(_cache.DOWNLOADS["dataset"])))
def test_the_wrong_file_is_refused_in_plain_words(tmp_path, name, content):
    for file in _cache.files_of(name):
        (tmp_path / file.name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        cl.datasets.load(name, tmp_path)


def test_made_up_files_never_overwrite_real_ones(tmp_path):
    (tmp_path / "gse90047").mkdir()
    with pytest.raises(FileExistsError):
        made_up_deposits.write_all(tmp_path)
