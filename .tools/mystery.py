"""Make one simulated time course for each student, and an answer key for the lecturer."""

import argparse
import hmac
import re
import secrets
from collections import Counter
from pathlib import Path
from typing import Any

import hand_out
import numpy as np
import pandas as pd
from anndata import AnnData

import critlab as cl
from critlab._run.failures import in_one_line
from critlab._run.output import results_folder, write_csv
from critlab.errors import InputError

SHARE_TIPPING = 0.6
# Low depth is not among these. It is dealt to both kinds of course, so it gives nothing away.
NULLS = [name for name in cl.sim.NULLS if name not in ("shallow", "deep")]
SIZES = [50, 70, 80, 90, 100, 120]
MODULE_SIZE = 50
EFFECT = 4.0
TASK = """\
Your mystery time course

counts.h5ad holds simulated counts for six stages, t0 to t5, with the columns "stage" and "batch".
network.csv is a background network for its genes. Some courses tip, at one stage; others never do.

    import critlab as cl
    adata = cl.read("counts.h5ad")
    cl.tl.ccne(adata, "stage", network="network.csv")

Hand in a notebook that runs from top to bottom, and a page that answers these questions.

1. Are the stages comparable? Look at their sizes, depths and batches.
2. Does the population tip, and if so at which stage? Use at least two detectors.
3. If it tips, which genes carry the warning? If not, what else changes, if anything?
4. Which other explanations did you rule out, and how?
5. How sure are you, and which experiment would you do next?
"""


def generator(secret: str, student: str) -> np.random.Generator:
    """The code is public, so only the secret keeps a student from repeating the draw."""
    digest = hmac.digest(secret.encode(), student.encode(), "sha256")
    return np.random.default_rng(int.from_bytes(digest))


def scenario(rng: np.random.Generator) -> str:
    return str(rng.choice(cl.sim.TRANSITIONS if rng.random() < SHARE_TIPPING else NULLS))


def new_secret(students: list[str]) -> str:
    """A random secret that deals both kinds of course, if there are students enough."""
    while True:
        secret = secrets.token_hex(16)
        kinds = {scenario(generator(secret, student)) in NULLS for student in students}
        if len(kinds) == min(2, len(students)):
            return secret


def network(var: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The simulator's network shows the module. In this one it hides among others just like it."""
    others = rng.permutation(var.index[~var["module"] & ~var["cell_cycle"]])
    decoys = others[len(others) % MODULE_SIZE :].reshape(-1, MODULE_SIZE)
    pairs = [rng.choice(g, (4 * MODULE_SIZE, 2)) for g in [var.index[var["module"]], *decoys]]
    edges = np.sort(np.vstack([*pairs, rng.choice(var.index, (len(var), 2))]), axis=1)
    table = pd.DataFrame(edges[edges[:, 0] != edges[:, 1]], columns=["source", "target"])
    return table.drop_duplicates().sort_values(["source", "target"])


def deal(secret: str, student: str) -> tuple[AnnData, pd.DataFrame, dict[str, Any]]:
    """A student's counts and network, and the truth about them."""
    rng = generator(secret, student)
    course = cl.sim.time_course(
        scenario(rng),
        module_size=MODULE_SIZE,
        effect=EFFECT,
        sizes=rng.permutation(SIZES).tolist(),
        at=int(rng.integers(1, len(SIZES) - 1)),
        rng=rng,
    )
    stage, counts = course.obs["stage"], course.X.astype(np.int32)
    shallow = str(rng.choice(stage.cat.categories)) if rng.random() < 0.5 else ""
    counts[stage == shallow] = rng.binomial(counts[stage == shallow], 0.5)
    # Built afresh, so that nothing the simulator recorded can come along.
    adata = AnnData(counts, obs=course.obs[["stage", "batch"]].copy(), var=course.var[[]].copy())
    adata.uns["critlab"] = {"scale": "linear", "species": "human", "note": "Simulated counts."}
    known = course.uns["truth"]
    truth = {
        "scenario": known["scenario"],
        "critical_stage": known["critical"] or "none",
        "event_stage": known["event"],
        "smallest_stage": stage.value_counts().idxmin(),
        "shallow_stage": shallow,
        "module_genes": " ".join(course.var_names[course.var["module"] & bool(known["critical"])]),
    }
    return adata, network(course.var, rng), truth


def calls(adata: AnnData, edges: pd.DataFrame) -> dict[str, str]:
    """What the detectors say of this very course, for marking fairly where one of them errs."""
    adata = adata.copy()
    cl.tl.soft_mode(adata, "stage", batch_key="batch", n_plantings=0)
    cl.tl.ccne(adata, "stage", network=edges)
    cl.tl.ccne(adata, "stage", network=edges, method="published", key_added="ccne_published")
    tables = {key: adata.uns[key]["stages"] for key in ("soft_mode", "ccne", "ccne_published")}
    found = {key: " ".join(t.index[t["critical"]]) for key, t in tables.items()}
    events = adata.uns["soft_mode"]["events"]
    forks = "fork by " + events["parted"]
    widenings = events["verdict"] + " at " + events["stage"] + " " + events["explanation"]
    listed = forks.where(events["kind"] == "fork", widenings.str.strip())
    found["soft_mode_events"] = "; ".join(listed)
    return {key: text or "none" for key, text in found.items()}


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it in that encoding.") from error


def read_roster(path: Path) -> list[str]:
    students = [line.strip() for line in read_text(path).splitlines()]
    if not (students := [student for student in students if student]):
        raise InputError(f"{path} is empty. Put one student's name or number on each line.")
    for student in students:
        if not re.fullmatch(r"\w([\w .@'-]*\w)?", student):
            raise InputError(f"{student!r} cannot name a folder. Use letters, digits and spaces.")
        if re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", student, re.IGNORECASE):
            raise InputError(f"{student!r} cannot name a folder on Windows. Add a surname.")
    name, times = Counter(student.casefold() for student in students).most_common(1)[0]
    if times > 1:
        raise InputError(f"{name!r} is in {path} {times} times. Give each student a unique name.")
    return students


def read_secret(path: Path) -> str:
    if len(secret := read_text(path).strip()) < 20:
        raise InputError("A secret under 20 characters could be guessed. Leave out --secret.")
    return secret


def write(folder: Path, students: list[str], secret: str) -> pd.DataFrame:
    rows = {}
    for student in students:
        adata, edges, truth = deal(secret, student)
        own = folder / "students" / student
        own.mkdir(parents=True)
        adata.write_h5ad(own / "counts.h5ad")  # uncompressed, so every file has the same size
        write_csv(edges, own / "network.csv", index=False)
        (own / "task.txt").write_text(TASK, encoding="utf-8")
        genes = {"module_genes": truth.pop("module_genes")}
        rows[student] = truth | calls(adata, edges) | genes
    key = pd.DataFrame.from_dict(rows, orient="index").rename_axis("student")
    (folder / "lecturer").mkdir()
    write_csv(key, folder / "lecturer" / "answers.csv")
    (folder / "lecturer" / "secret.txt").write_text(secret + "\n", encoding="utf-8")
    (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    return key


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roster", type=Path, help="a text file with one student on each line")
    parser.add_argument("--out", type=Path, default=Path("critlab-mystery"), help="a new folder")
    parser.add_argument("--secret", type=Path, help="an earlier run's secret.txt, to repeat it")
    arguments = parser.parse_args()
    out = arguments.out
    with in_one_line():
        hand_out.check_private(out)
        students = read_roster(arguments.roster)
        secret = read_secret(arguments.secret) if arguments.secret else new_secret(students)
        if any(out.glob("[!.]*")):
            raise InputError(f"{out} may hold an answer key already. Choose another (--out).")
        with results_folder(out, "mystery") as scratch:
            key = write(scratch, students, secret)
    print(f"{(key['critical_stage'] != 'none').sum()} of {len(key)} courses tip.")
    print(f"Give each student their folder in {out / 'students'}. Keep {out / 'lecturer'} private.")
