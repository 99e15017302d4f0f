"""Rebuild the known hierarchies that orient SCTC: python data/build_references.py

It downloads any dataset that is not cached, and stores names of genes, but no expression value.
"""

import sys
import tomllib
from pathlib import Path

import pandas as pd
from _common import from_r, record, write_table

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests" / "benchmarks"))
import hierarchies  # noqa: E402

SAME_STUDY = {
    "yang2017": "gse90047",
    "camp2017": "gse81252",
    "treutlein2016": "treutlein2016_tf gse67310",
}


def from_datasets() -> list[dict[str, str]]:
    return [
        {"reference": label, "kind": "dataset", "source": name}
        | {"datasets": f"{name} {SAME_STUDY.get(name, '')}".strip()}
        | hierarchies.end_genes(hierarchies.load(name))
        for name, label in hierarchies.HIERARCHIES.items()
    ]


def from_markers() -> list[dict[str, str]]:
    sets = from_r("msigdbr", "7.5.1", "msigdbr_genesets[c('gs_id', 'gs_name', 'gs_pmid')]")
    members = sets.merge(from_r("msigdbr", "7.5.1", "msigdbr_geneset_genes"))
    members = members.merge(from_r("msigdbr", "7.5.1", "msigdbr_genes"))
    rows = []
    for name, ends in tomllib.loads((HERE / "marker_hierarchies.toml").read_text("utf-8")).items():
        chosen = [sets[sets["gs_name"].str.fullmatch(ends[end])] for end in ("early", "late")]
        early, late = (set(members.merge(own)["human_gene_symbol"]) for own in chosen)
        rows.append(
            {
                "reference": name if ends.get("mature") else f"{name} markers",
                "kind": "mature types" if ends.get("mature") else "markers",
                "source": "PubMed " + ", ".join(sorted(set(pd.concat(chosen)["gs_pmid"]))),
                "datasets": "",
                "early": " ".join(sorted(early - late)),
                "late": " ".join(sorted(late - early)),
            }
        )
    return rows


def main() -> None:
    table = pd.DataFrame(from_datasets() + from_markers())
    record(
        "potency_references",
        [write_table("potency_references.tsv.gz", table)],
        source="Gene lists computed from the datasets that book/datasets.md credits, and marker "
        "genes from the Molecular Signatures Database (MSigDB), in the R package msigdbr",
        version="MSigDB 7.5.1; msigdbr 7.5.1",
        licence="MIT (the computed lists, msigdbr); CC BY 4.0 (MSigDB)",
        citation="Liberzon et al. 2015, doi:10.1016/j.cels.2015.12.004; the column `source` names "
        "each reference's dataset or its studies' PubMed ids",
        changes="Sets are merged into an early and a late end, and genes at both ends are dropped.",
    )


if __name__ == "__main__":
    main()
