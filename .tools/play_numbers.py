"""Compute the numbers behind the book's sliders, and store them in book/_static/play."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy.stats import norm

import critlab as cl
from critlab.methods import sctc

FOLDER = Path(__file__).resolve().parents[1] / "book" / "_static" / "play"


def rounded(values: ArrayLike, digits: int = 3) -> Any:
    return (np.round(np.asarray(values, dtype=float), digits) + 0.0).tolist()


def eight_node() -> dict[str, Any]:
    s = [-0.5, -0.4, -0.3, -0.2, -0.15, -0.1, -0.05, -0.02, -0.01, 0, 0.01, 0.05, 0.1, 0.2]
    adata = cl.sim.eight_node(s)
    cl.tl.ccne(adata, "stage", network=adata.uns["network"], top_fraction=1)
    scores = adata.uns["ccne"]["stages"]["score"].to_numpy()
    clouds = adata[:, ["node1", "node2"]].X.reshape(len(s), -1, 2)
    return {
        "s": s,
        "score": rounded(scores / scores[0], 2),
        "mean": rounded(clouds.mean(axis=1)[:, 0], 2),
        "sd": rounded(clouds.std(axis=1, ddof=1)[:, 0]),
        "cloud": rounded(clouds - clouds.mean(axis=1, keepdims=True)),
    }


def stage_size() -> dict[str, Any]:
    sizes = [20, 30, 40, 60, 80, 120, 160]
    whole = cl.sim.time_course(
        "no_change", n_genes=400, module_size=20, sizes=[80, 80, max(sizes), 80, 80]
    )
    place = whole.obs.groupby("stage", observed=True).cumcount()
    found: dict[str, Any] = {"sizes": sizes, "published": [], "matched": []}
    for size in sizes:
        adata = whole[(whole.obs["stage"] != "t2") | (place < size)].copy()
        for method in ("published", "matched"):
            cl.tl.ccne(adata, "stage", network=adata.uns["network"], method=method)
            stages = adata.uns["ccne"]["stages"]
            relative = stages["score"] / stages["score"].drop("t2").mean()
            critical = stages.index[stages["critical"]].tolist()
            found[method].append({"score": rounded(relative, 2), "critical": critical})
    return found | {"stages": stages.index.tolist()}


def toy_orders() -> dict[str, Any]:
    matrix = np.array([(5, 2, 0, 0), (0, 4, 0, 0), (4, 5, 0, 2), (0, 6, 6, 0)], dtype=float)
    cells, genes, _ = sctc.reflections(matrix, 14)
    return {"matrix": matrix.tolist(), "cells": rounded(cells.T), "genes": rounded(genes.T)}


def toggle_switch() -> dict[str, Any]:
    drives = [0.5, 1, 1.3, 1.6, 1.8, 2, 2.1, 2.2, 2.4, 2.6]
    production = np.array(drives)[:, None, None]
    _, path = cl.sim.euler_maruyama(
        lambda levels, _: production / (1 + levels[..., ::-1] ** 2) - levels,
        np.ones((len(drives), 2000, 2)),
        sigma=0.05,
        duration=60,
        every=1200,
        floor=0,
    )
    cells, lean = path[-1], np.linspace(-2.4, 2.4, 97)
    leans = cells @ [1, -1]
    density = norm.pdf(lean[:, None, None], leans, 0.06).mean(axis=2).T
    return {
        "drives": drives,
        "cloud": rounded(cells[:, :150], 2),
        "lean": rounded(lean, 2),
        "height": rounded(-np.log1p(density / 0.05), 2),
        "sd": rounded(leans.std(axis=1), 2),
    }


def out_of_step() -> dict[str, Any]:
    spreads, day = [0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5], np.repeat(np.arange(7), 100)
    weights, runs = np.repeat([1, -1, 0], [20, 20, 160]), []
    for spread in spreads:
        rng = np.random.default_rng(0)
        age = day * rng.lognormal(0, spread, len(day))
        state = 2 / (1 + np.exp(-1.5 * (age - 3))) - 1 + rng.normal(0, 0.1, len(day))
        adata = AnnData(rng.poisson(5 * np.exp(np.outer(state, weights))).astype(float))
        adata.var_names = [f"gene{number}" for number in range(len(weights))]
        adata.obs["stage"] = [f"d{number}" for number in day]
        cl.tl.soft_mode(adata, "stage", n_plantings=0)
        stages, by_day = adata.uns["soft_mode"]["stages"][1:], state.reshape(7, -1)
        runs.append(
            {
                "cells": rounded(by_day[:, :40], 2),
                "wider": rounded(by_day[1:].std(axis=1) / by_day[0].std(), 1),
                "score": rounded(stages["score"], 1),
                "verdict": stages["verdict"].tolist(),
                "explanation": stages["explanation"].tolist(),
            }
        )
    return {"spreads": spreads, "runs": runs}


FIGURES = {
    "eight-node": eight_node,
    "stage-size": stage_size,
    "toy-orders": toy_orders,
    "toggle-switch": toggle_switch,
    "out-of-step": out_of_step,
}

if __name__ == "__main__":
    for name, compute in FIGURES.items():
        text = json.dumps(compute(), separators=(",", ":"))
        (FOLDER / f"{name}.json").write_text(text + "\n", encoding="utf-8")
