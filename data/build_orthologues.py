"""Rebuild the orthologue and Ensembl id tables: python data/build_orthologues.py"""

import pandas as pd
from _common import from_r, record, write_table

TAXA = {"mouse": "10090", "macaque": "9544", "zebrafish": "7955", "fly": "7227", "worm": "6239"}
MIN_SUPPORT = 3


def one_symbol_per_id(ids: pd.DataFrame) -> pd.DataFrame:
    """Where an id is listed under several symbols, the first listed wins."""
    ids = ids[ids["ensembl"].str.startswith(("ENS", "FBgn", "WBGene")) & (ids["symbol"] != "")]
    ids = ids[ids["symbol"] != ids["ensembl"]]
    return ids.drop_duplicates("ensembl").sort_values("ensembl")[["ensembl", "symbol"]]


def main() -> None:
    pairs = from_r("babelgene", "22.9", "orthologs_df")
    pairs["support"] = pairs["support_n"].astype(int)
    pairs = pairs.sort_values(["support", "symbol", "human_symbol"], ascending=[False, True, True])
    columns = ["symbol", "ensembl", "human_symbol", "human_ensembl", "support"]
    files = []
    for species, taxon in TAXA.items():
        own = pairs[pairs["taxon_id"] == taxon]
        kept = own[(own["support"] >= MIN_SUPPORT) & (own["symbol"] != "")]
        kept = kept.drop_duplicates(["symbol", "human_symbol"])[columns].sort_values(columns)
        # A few human genes, mostly read-through transcripts, have only an id.
        kept["human_symbol"] = kept["human_symbol"].where(lambda s: s != "", kept["human_ensembl"])
        print(species, len(kept), "pairs")
        files.append(write_table(f"orthologues_{species}.tsv.gz", kept))
        # A gene's own id is sound however weak the evidence for its human partner.
        files.append(write_table(f"gene_ids_{species}.tsv.gz", one_symbol_per_id(own)))

    # MSigDB adds the non-coding human genes, which have no orthologue.
    msigdb = from_r("msigdbr", "7.5.1", "msigdbr_genes").sort_values("human_gene_symbol")
    human = pd.DataFrame(
        {
            "ensembl": [*pairs["human_ensembl"], *msigdb["human_ensembl_gene"]],
            "symbol": [*pairs["human_symbol"], *msigdb["human_gene_symbol"]],
        }
    )
    files.append(write_table("gene_ids_human.tsv.gz", one_symbol_per_id(human)))
    record(
        "orthologues",
        files,
        source="HGNC Comparison of Orthology Predictions (HCOP), as orthologs_df in the R package "
        "babelgene; further human Ensembl ids from the R package msigdbr",
        version="babelgene 22.9; msigdbr 7.5.1",
        licence="MIT (babelgene, msigdbr); CC BY 4.0 (MSigDB)",
        citation="Wright et al. 2005, doi:10.1007/s00335-005-0103-2; "
        "Eyre et al. 2007, doi:10.1093/bib/bbl030",
        changes="Only pairs that at least three databases support, each pair of symbols once.",
    )


if __name__ == "__main__":
    main()
