"""Write the chapters as notebooks for students: no solutions, no outputs, plain Markdown."""

import argparse
import shutil
import sys
from pathlib import Path

import nbformat

from critlab._run.output import results_folder
from critlab.errors import InputError, choose

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "book" / "_ext"))
import readable  # noqa: E402

CHAPTERS = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))


def write(folder: Path, chapters: list[str], *, solutions: bool = False) -> None:
    (folder / "notebooks").mkdir(parents=True)
    for chapter in chapters:
        choose("chapter", chapter, CHAPTERS)
        copy = readable.copy_of(chapter, solutions=solutions)
        nbformat.write(copy, folder / "notebooks" / f"{chapter}.ipynb")
    # The chapters look for these in ../data/benchmarks.
    shutil.copytree(ROOT / "data" / "benchmarks", folder / "data" / "benchmarks")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", help="such as eight_node (default: all)")
    parser.add_argument("--out", type=Path, default=Path("critlab-students"), help="a new folder")
    parser.add_argument("--solutions", action="store_true", help="keep them, for a demonstrator")
    parser.add_argument("--overwrite", action="store_true", help="replace notebooks in --out")
    arguments = parser.parse_args()
    try:
        with results_folder(arguments.out, overwrite=arguments.overwrite) as scratch:
            write(scratch, arguments.chapters or CHAPTERS, solutions=arguments.solutions)
    except InputError as error:
        sys.exit(str(error))
    print(f"Hand out the whole of {arguments.out}; the chapters are in its notebooks folder.")
