"""What the report notebook calls."""

from critlab.report import figures, tables, words
from critlab.report.analysis import analyse
from critlab.report.cells import Cells, load
from critlab.report.figures import save_figure
from critlab.report.page import paragraphs, table
from critlab.report.results import Analysis, check_out

__all__ = [
    "Analysis",
    "Cells",
    "analyse",
    "check_out",
    "figures",
    "load",
    "paragraphs",
    "save_figure",
    "table",
    "tables",
    "words",
]
