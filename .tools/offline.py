"""Pack the built book, the notebooks, the data and the software for a room with no internet."""

import argparse
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import students

import critlab as cl
from critlab._run.failures import in_one_line
from critlab._run.output import move_all, scratch_in
from critlab.errors import InputError

ROOT = students.ROOT
README = """\
critlab, for a room with no internet

To read the book, open book/index.html in a browser.

To run the chapters, type this in a terminal in this folder:

    python start.py

{software}
The downloaded datasets are in cache/. The book's Datasets page gives their credits and licences.
"""
WITH_DEPENDENCIES = """\
The first start installs critlab and JupyterLab from wheels/ into a folder called .venv here.
Those wheels are for Python {python} on {system} ({machine}).
"""
WITHOUT_DEPENDENCIES = """\
The first start installs critlab from wheels/ into a folder called .venv here.
JupyterLab and the libraries that critlab needs must be installed already.
"""


def needed(kind: str) -> list[str]:
    """The datasets or the extras that the chapters' headers ask for."""
    paths = (ROOT / "notebooks" / f"{chapter}.ipynb" for chapter in students.CHAPTERS)
    headers = [nbformat.read(path, 4).metadata.get("critlab", {}) for path in paths]
    return sorted({name for header in headers for name in header.get(kind, [])})


def add_data(folder: Path) -> None:
    """What the chapters need, downloaded if it must be, and whatever else is in the cache."""
    catalogue = cl.datasets.catalogue()
    for name in sorted({*needed("datasets"), *catalogue.index[catalogue["cached"]]}):
        for path in cl.datasets.download(name):
            target = folder / "cache" / path.relative_to(cl.datasets.cache_folder())
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)


def add_software(folder: Path, dependencies: bool) -> None:
    extras = f"[{','.join(needed('extras'))}]" if needed("extras") else ""
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", folder / "wheels"]
    if dependencies:
        # The versions that the stored outputs were checked with.
        command += ["--constraint", ".ci/constraints.txt", f".{extras}", "jupyterlab"]
    else:
        command += ["--no-deps", "."]
    if subprocess.run(command, cwd=ROOT).returncode:
        raise InputError("pip could not collect the software. Its message is above.")
    software = (WITH_DEPENDENCIES if dependencies else WITHOUT_DEPENDENCIES).format(
        python="{}.{}".format(*sys.version_info),
        system=platform.system(),
        machine=platform.machine(),
    )
    (folder / "README.txt").write_text(README.format(software=software), encoding="utf-8")
    shutil.copyfile(Path(__file__).with_name("offline_start.py"), folder / "start.py")
    shutil.copyfile(ROOT / "LICENSE", folder / "LICENSE")


def pack(book: Path, out: Path, *, dependencies: bool = True) -> None:
    if out.suffix != ".zip" or out.exists():
        raise InputError(f"--out must name a .zip file that does not exist yet, unlike {out}.")
    if not (book / "index.html").is_file():
        raise InputError(f"There is no built book in {book}. Run `make book` first.")
    if not (book / "_static" / "mathjax").is_dir():
        raise InputError("This book's equations need the internet. Install npm and build it again.")
    if out.resolve().is_relative_to(book.resolve()):
        raise InputError(f"The pack cannot lie inside {book}, which it holds. Give another --out.")
    with scratch_in(out.parent) as scratch:
        folder = scratch / out.stem
        students.write(folder, students.CHAPTERS)
        shutil.copytree(book, folder / "book")
        add_data(folder)
        add_software(folder, dependencies)
        move_all({Path(shutil.make_archive(str(folder), "zip", scratch, folder.name)): out})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("critlab-offline.zip"), help="a new file")
    parser.add_argument("--book", type=Path, default=ROOT / "_build/html", help="the built book")
    parser.add_argument(
        "--no-dependencies", action="store_true", help="if the room has the other libraries"
    )
    arguments = parser.parse_args()
    with in_one_line():
        pack(arguments.book, arguments.out, dependencies=not arguments.no_dependencies)
    print(f"Wrote {arguments.out} ({arguments.out.stat().st_size / 1e6:.0f} MB).")
