"""Time and memory of critlab beside its baselines, on made-up counts.

    pip install --no-deps sctc==0.1.0
    python tests/benchmarks/speed.py [CASE ...]

Each case runs in a process of its own and replaces its rows in data/benchmarks/speed.csv.
All of them take about 25 minutes on two cores, with 8 GB of memory and 13 GB of scratch disk.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import anndata
import atlas
import h5py
import numpy as np
import pandas as pd
import psutil
from scipy import sparse

import critlab as cl
from critlab.methods import ccne

ROOT, RELEASE = Path(__file__).parents[2], "16063f3"  # 0.1.0
RESULTS = ROOT / "data" / "benchmarks" / "speed.csv"
METHODS = {
    "default CCNE": lambda adata: cl.tl.ccne(adata, "stage"),
    "soft mode": lambda adata: cl.tl.soft_mode(adata, "stage"),
    "SCTC": cl.tl.sctc,
}


def seconds(work, repeats=1):
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return np.median(times)


def cpu_seconds_and_gigabytes(work):
    """Processor time over all threads, and the process's peak memory with Python and the input."""
    process, done, sizes = psutil.Process(), threading.Event(), []

    def watch():
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
        return time.process_time(), max(sizes) / 1e9
    finally:
        done.set()
        watcher.join()


def apart(work, *arguments):
    """Run in a fresh process, whose memory owes nothing to earlier work."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(quietly, work, *arguments).result()


def quietly(work, *arguments):
    warnings.simplefilter("ignore")
    return work(*arguments)


def warm_up():
    """Compile the kernels and load the bundled tables, as any second call finds them."""
    for method in METHODS.values():
        method(atlas.in_memory(400, 20_000, 0.08))


def logged(adata):
    import scanpy

    scanpy.pp.filter_genes(adata, min_cells=1)
    scanpy.pp.normalize_total(adata)
    scanpy.pp.log1p(adata)
    return adata


def one_edge_in_numpy(x, y, k):
    """One directed edge's weights in every cell of a stage, vectorised over the cells."""
    by_x, by_y = np.abs(x[:, None] - x), np.abs(y[:, None] - y)
    nearest = np.argsort(by_x, axis=1, kind="stable")[:, 1 : k + 1]
    radius = np.partition(by_y, k, axis=1)[:, [k]]
    overlap = (np.take_along_axis(by_y, nearest, axis=1) < radius).sum(axis=1)
    return overlap / len(x) * np.log(np.maximum(overlap * len(x) / k**2, 1))


def published_ccne():
    rng, sizes = np.random.default_rng(0), [76, 86, 48, 283, 61, 69]
    shape = (sum(sizes), 6000)
    adata = anndata.AnnData(rng.lognormal(2, 1.5, shape) * (rng.random(shape) < 0.6))
    adata.obs["stage"] = np.repeat(range(6), sizes)
    adata.var_names = [f"g{i}" for i in range(6000)]
    pairs = np.unique(np.sort(rng.integers(0, 6000, (130_000, 2))), axis=0)
    pairs = rng.permutation(pairs[pairs[:, 0] < pairs[:, 1]])[:122_500]
    network = pd.DataFrame(adata.var_names.to_numpy()[pairs])
    ours = seconds(lambda: cl.tl.ccne(adata, "stage", network=network, method="published"), 7)

    def sampled():
        return [
            [one_edge_in_numpy(x[:, a], x[:, b], ccne.neighbourhood_size(len(x))) for a, b in some]
            for x in stages
        ]

    stages, some = np.split(np.log1p(adata.X), np.cumsum(sizes)[:-1]), pairs[:500]
    np.testing.assert_allclose(np.transpose(sampled()[0]), ccne.edge_weights(stages[0], some))
    return [("published CCNE", "s", ours, seconds(sampled, 3) * 245_000 / len(some))]


def hundred_thousand():
    import scanpy

    # scanpy 1.11 calls this on the sparse array that a recent pynndescent returns.
    sparse.csr_array.getnnz = lambda array, axis=None: sparse.csr_matrix(array).getnnz(axis)

    def embed(adata):
        scanpy.pp.pca(adata)
        scanpy.pp.neighbors(adata)

    warm_up()
    small, large = (atlas.in_memory(n, 20_000, 0.08) for n in (10_000, 100_000))
    embed(logged(small.copy()))  # compiles scanpy's kernels
    short = {name: seconds(lambda m=method: m(small), 3) for name, method in METHODS.items()}
    long = {name: seconds(lambda m=method: m(large)) for name, method in METHODS.items()}
    logged(large)
    baseline = seconds(lambda: embed(large))
    rows = [(f"{name}, 100,000 cells", "s", long[name], baseline) for name in list(METHODS)[:2]]
    return rows + [(f"{name}, ten times the cells", "s", long[name], short[name]) for name in long]


def many_stages():
    """The same 3,000 cells in 60 stages, with 6 as the baseline."""

    def timed(scenario, n_stages):
        adata = cl.sim.time_course(scenario, sizes=[3000 // n_stages] * n_stages, at=n_stages // 2)
        alone = seconds(lambda: cl.tl.soft_mode(adata, "stage"))
        adata.obs["arm"] = adata.obs.pop("batch").str[-1]
        return alone, seconds(lambda: cl.tl.compare_conditions(adata, "stage", "arm"))

    warm_up()
    rows = []
    for scenario in ("no_change", "fold", "branch"):
        # In turns, so that a slow spell of the machine falls on both alike.
        many, few = np.median([(timed(scenario, 60), timed(scenario, 6)) for _ in range(7)], axis=0)
        for name, *pair in zip(["soft mode", "conditions"], many, few, strict=True):
            rows.append((f"{name}, ten times the stages, {scenario}", "s", *pair))
    return rows


def sctc_speed():
    import sctc

    adata = logged(atlas.in_memory(10_000, 15_000, 0.16))
    dense, theirs = adata.X.toarray().astype(float), []
    baseline = seconds(lambda: theirs.extend(sctc.complexity_index(dense)))
    ours = seconds(lambda: cl.tl.sctc(adata, method="published", scale="log"), 5)
    scores = adata.obs["sctc_cci"], adata.var["sctc_gci"]
    gap = max(np.abs(a - b).max() for a, b in zip(scores, theirs, strict=True))
    return [("SCTC", "s", ours, baseline), ("SCTC, largest difference", "score", gap, np.nan)]


def gene_space_speed():
    import sctc

    adata = logged(atlas.in_memory(604, 3000, 0.3))
    dense = adata.X.toarray()
    baseline = seconds(lambda: sctc.gene_space(sctc.gene_proximity(dense)))
    return [("gene space, 3,000 genes", "s", seconds(lambda: cl.tl.gene_space(adata), 5), baseline)]


def gene_space_memory():
    adata = atlas.in_memory(604, 13_771, 0.3)
    _, peak = cpu_seconds_and_gigabytes(lambda: cl.tl.gene_space(adata))
    return [("gene space, 13,771 genes", "GB", peak, np.nan)]


def write_counts(path, n_cells, n_genes, density, fork=False):
    anndata.AnnData(**atlas.annotations(n_cells, n_genes)).write_h5ad(path)
    blocks = atlas.blocks(n_cells, n_genes, density, fork)
    with h5py.File(path, "a") as file:
        layout = {"indptr_dtype": np.int64 if n_cells * n_genes * density > 1e9 else np.int32}
        anndata.io.write_elem(file, "X", next(blocks), dataset_kwargs=layout)
        for block in blocks:
            anndata.io.sparse_dataset(file["X"]).append(block)


def from_file(path, method, backed):
    return cpu_seconds_and_gigabytes(
        lambda: METHODS[method](anndata.read_h5ad(path, backed=backed))
    )


def sctc_memory():
    with tempfile.TemporaryDirectory() as folder:
        write_counts(path := Path(folder, "counts.h5ad"), 63_530, 30_667, 0.06)
        with h5py.File(path) as file:
            size = sum(part.nbytes for part in file["X"].values()) / 1e9
        return [("SCTC, zebrafish size", "GB", apart(from_file, path, "SCTC", None)[1], size)]


def command(folder, *arguments, code=ROOT):
    """Wall seconds and peak GB of `critlab report` and its kernel, with the package at `code`."""
    line = [
        sys.executable,
        "-m",
        "critlab",
        "report",
        *arguments,
        "--out",
        tempfile.mkdtemp(dir=folder),
    ]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(line, cwd=folder, env=os.environ | {"PYTHONPATH": str(code)})
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e9, Path(line[-1])


def beside_the_release(work, folder, *arguments, repeats=1):
    """Rows for today's report and the first release's, each after a run that compiles kernels."""
    release = Path(folder, "release")
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, release], check=True)
    subprocess.run(["git", "-C", release, "checkout", "--quiet", RELEASE], check=True)
    figures = []
    for code in (ROOT, release):
        command(folder, code=code)
        runs = [command(folder, *arguments, code=code)[:2] for _ in range(repeats)]
        figures.append(np.median(runs, axis=0))
    return [(work, unit, *pair) for unit, *pair in zip(["s", "GB"], *figures, strict=True)]


def report_myoblasts():
    with tempfile.TemporaryDirectory() as folder:
        return beside_the_release("report, myoblasts", folder, repeats=5)


def report_hundred_thousand():
    with tempfile.TemporaryDirectory() as folder:
        write_counts(path := Path(folder, "counts.h5ad"), 100_000, 20_000, 0.08, fork=True)
        return beside_the_release("report, 100,000 cells", folder, path)


def report_million():
    with tempfile.TemporaryDirectory() as folder:
        write_counts(path := Path(folder, "counts.h5ad"), 1_000_000, 20_000, 0.08, fork=True)
        taken, peak, out = command(folder, path)
        verdicts = pd.read_csv(out / "stages.csv")["soft_mode_verdict"].tolist()
        assert verdicts[atlas.CRITICAL :] == ["critical", "split", "split"], verdicts
        work = "report, a million cells"
        return [(work, "s", taken, np.nan), (work, "GB", peak, path.stat().st_size / 1e9)]


TABLES = {  # genes, cells, the typical gene's mean count, and the runs
    "15,000 x 4,000": (15_000, 4_000, 0.2, 5),
    "20,000 x 1,500, deep": (20_000, 1_500, 30, 5),
    "5,000 x 400": (5_000, 400, 0.5, 5),
    "15,000 x 20,000": (15_000, 20_000, 0.2, 1),
}


def write_table(path, n_genes, n_cells, mean):
    rng = np.random.default_rng(0)
    with path.open("w", encoding="utf-8") as file:
        print("gene", *(f"cell{i}" for i in range(n_cells)), sep=",", file=file)
        for gene in atlas.gene_names(n_genes):
            counts = rng.poisson(mean * rng.lognormal(0, 1.5), n_cells)
            file.write(",".join([gene, *map(str, counts.tolist())]) + "\n")


def read_table(reader, path):
    """Processor seconds, and the peak in GB beyond what the imports and gene lists take."""
    write_table(tiny := path.with_name("tiny.csv"), 9, 9, 1)
    cl.read(tiny, genes_in="rows")
    read = cl.read if reader == "critlab" else lambda file: pd.read_csv(file, index_col=0)
    start, before = time.process_time(), psutil.Process().memory_info().rss / 1e9
    end, peak = cpu_seconds_and_gigabytes(lambda: read(path))
    return end - start, peak - before


def median_read(reader, path, repeats):
    return np.median([apart(read_table, reader, path) for _ in range(repeats)], axis=0)


def reading():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path, book = Path(folder, "counts.csv"), Path(folder, "counts.xlsx")
        for name, (*design, repeats) in TABLES.items():
            write_table(path, *design)
            figures = [median_read(reader, path, repeats) for reader in ("critlab", "pandas")]
            pairs = zip(["CPU s", "GB"], *figures, strict=True)
            rows += [(f"reading, {name}", *pair) for pair in pairs]
        write_table(path, 5_000, 400, 0.5)
        pd.read_csv(path, index_col=0).to_excel(book)
        times = [median_read("critlab", file, 5)[0] for file in (book, path)]
    return [*rows, ("reading, a worksheet and its CSV", "CPU s", *times)]


CASES = {
    case.__name__: case
    for case in [
        published_ccne,
        hundred_thousand,
        many_stages,
        sctc_speed,
        sctc_memory,
        gene_space_speed,
        gene_space_memory,
        reading,
        report_myoblasts,
        report_hundred_thousand,
        report_million,
    ]
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)} (default: all)")
    for name in parser.parse_args().cases or CASES:
        table = pd.DataFrame(apart(CASES[name]), columns=["work", "unit", "critlab", "baseline"])
        print(table.assign(ratio=table["baseline"] / table["critlab"]).to_string(), flush=True)
        if RESULTS.exists():
            table = pd.concat([pd.read_csv(RESULTS), table])
        table = table.drop_duplicates(["work", "unit"], keep="last").sort_values(["work", "unit"])
        table.to_csv(RESULTS, index=False, float_format="%.3g")
