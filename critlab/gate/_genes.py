"""Gene names as users have them, turned into current symbols."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from critlab import _tables
from critlab._choices import SPECIES
from critlab.errors import InputError, choose, examples
from critlab.gate._dates import symbol_of_date

Genes: TypeAlias = pd.DataFrame | Iterable[object]  # a `var` table, or names

CASE_WEIGHT = 0.03  # our choice: species share most symbols, so letter case settles only near ties
SYMBOL_COLUMNS = ("gene_symbols", "gene_symbol", "feature_name", "gene_name", "symbol", "Symbol")
_ID = r"ens[a-z]*g\d{11}(?:\.\d+)?|fbgn\d{7}|wbgene\d{8}"
_JOINT = r"[-_|:;,./~ (]+"  # Seurat turns _ and | into -, and R's make.names into a dot
_JOINED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<id>{_ID})(?!\.\d+$){_JOINT}(?P<symbol>[^|)]+)(\|.*|\))?",
        rf"(?P<symbol>.+?){_JOINT}(?P<id>{_ID})\)?",
        r"(?P<symbol>[^|]+)\|(?P<id>\d+)",  # an Entrez id
        r"(?P<symbol>.+)(__|--)(?P<id>chr\w+)",  # CEL-Seq's tables name the chromosome
    )
]
_GENOME = re.compile(r"(grc[hmz]\d+|hg\d\d|mm\d\d?)[-_]+", re.IGNORECASE)
_RESPELLINGS = {
    re.compile(r"(ens[a-z]*g\d+)\.\d+"): r"\1",
    # The families that were renamed because Excel took them for dates.
    re.compile(r"sept(\d+)"): r"septin\1",
    re.compile(r"march(\d+)"): r"marchf\1",
    re.compile(r"marc([12])"): r"mtarc\1",
}


def _key(name: str) -> str:
    name = name.strip().casefold()
    if not (name[:1].isdigit() or name.startswith(("mar", "sep", "dec", "ens"))):
        return name  # as for nearly all of the 100,000 known symbols, so worth a short cut
    key = symbol_of_date(name).casefold()
    if key != name and key in ("march1", "march2"):
        return name  # these two dates may also have been MARC1 and MARC2
    for pattern, current in _RESPELLINGS.items():
        if match := pattern.fullmatch(key):
            return match.expand(current)
    return key


def _parts(names: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The id and the symbol of each name, if most are like ENSG00000141510_TP53; or the name.

    Where only a few are, the id is there to keep another locus apart from the symbol's own gene.
    """

    def split(name: str) -> tuple[str, ...]:
        match = next(filter(None, (joined.fullmatch(name.strip()) for joined in _JOINED)), None)
        return (match["id"], match["symbol"]) if match else (name,)

    parts = list(map(split, names))
    return parts if sum(map(len, parts)) > 1.5 * len(names) else [(name,) for name in names]


@cache
def _lookup(species: str) -> dict[str, str]:
    """From a lower-case symbol or Ensembl id to the symbol."""
    table = _tables.gene_ids(species).dropna()
    known = set(table["symbol"])
    if species in _tables.NETWORKS:
        known |= set(_tables.degrees(species).index)
    by_id = zip(table["ensembl"].str.casefold(), table["symbol"], strict=True)
    return dict(by_id) | {_key(symbol): symbol for symbol in sorted(known)}


@cache
def _orthologues(species: str, to: str) -> dict[str, str]:
    """The best-supported partner of each gene. One of the two species is human."""
    table = _tables.orthologues(to if species == "human" else species)
    table = table.sort_values(["support", "human_symbol", "symbol"])
    pair = ["human_symbol", "symbol"] if species == "human" else ["symbol", "human_symbol"]
    return dict(table[pair].to_numpy().tolist())


@lru_cache(maxsize=16)
def _best_species(names: tuple[str, ...]) -> tuple[str | None, float]:
    # The fly has genes called "b" and "na", so single letters and repeats are no evidence.
    names = tuple(name for name in dict.fromkeys(names) if len(name) > 1)
    names = tuple(part for parts in _parts(names) for part in parts)
    keys = [_key(name) for name in names]

    def evidence(species: str) -> float:
        found = list(map(_lookup(species).get, keys))
        same_case = sum(a == b for a, b in zip(found, names, strict=True))
        return len(found) - found.count(None) + CASE_WEIGHT * same_case

    best = max(SPECIES, key=evidence)
    return (best, evidence(best)) if evidence(best) else (None, 0)


def _without_genome(names: tuple[str, ...]) -> tuple[str, ...]:
    """Cell Ranger can put the genome first. With two genomes, it is all that parts the species."""
    genome = _GENOME.match(names[0]) if names else None
    if genome and all(name.startswith(genome[0]) for name in names):
        return tuple(name.removeprefix(genome[0]) for name in names)
    return names


def _names(genes: Genes) -> tuple[str, ...]:
    """The index of a `var` table or, if the index is no gene name at all, its symbol column."""
    if not isinstance(genes, pd.DataFrame):
        return _without_genome(tuple(map(str, genes)))
    names = _names(genes.index)
    for column in genes.columns.intersection(SYMBOL_COLUMNS):
        other = _names(genes[column].astype(object).fillna(genes.index.to_series()))
        if _best_species(other)[1] > 2 * _best_species(names)[1]:
            return other
    return names


def detect_species(genes: Genes) -> str | None:
    """The species whose symbols or Ensembl ids these are, from a `var` table or a list."""
    return _best_species(_names(genes))[0]


@lru_cache(maxsize=16)
def _symbols(names: tuple[str, ...], species: str | None, to: str | None) -> tuple[str, ...]:
    if species is None:
        return names
    lookup, present = _lookup(species), set(names)

    def current(name: str, parts: tuple[str, ...]) -> str:
        stem, _, number = name.rpartition("-")
        # var_names_make_unique() calls the second ACTB "ACTB-1".
        is_repeat = number.isdigit() and stem in present
        known = (lookup.get(_key(part)) for part in (*parts, *[stem] * is_repeat))
        return next(filter(None, known), parts[-1])

    found = list(map(current, names, _parts(names)))
    if to not in (None, species):
        for step in [(species, "human"), ("human", to)]:
            if step[0] != step[1]:
                found = [_orthologues(*step).get(symbol, symbol) for symbol in found]
    return tuple(found)


def symbols(genes: Genes, species: str | None = None, *, to: str | None = None) -> np.ndarray:
    """Each gene's current symbol or, with `to`, its orthologue's. An unknown name is kept."""
    if species is not None:
        choose("species", species, SPECIES)
    names = _names(genes)
    return np.array(_symbols(names, species or detect_species(names), to), dtype=object)


def match_genes(genes: Genes, targets: Iterable[object], species: str | None = None) -> np.ndarray:
    """Each gene's position among `targets`, or -1. The two may differ in species and kind of id."""
    targets = _names(targets)
    own = _names(genes.index if isinstance(genes, pd.DataFrame) else genes)
    translated = symbols(genes, species, to=detect_species(targets))
    return _places(own, translated, targets, symbols(targets))


def _places(names: Genes, their_symbols: Any, targets: Genes, target_symbols: Any) -> np.ndarray:
    """By name, or else by symbol in any letter case."""
    by_name = {name: place for place, name in enumerate(targets)}
    by_symbol = {_key(symbol): place for place, symbol in enumerate(target_symbols)}
    pairs = zip(names, their_symbols, strict=True)
    return np.array([by_name.get(n, by_symbol.get(_key(s), -1)) for n, s in pairs], np.int64)


def name_list(genes: str | Genes) -> list[str]:
    """Names without repeats, from one name, several, or a table of genes."""
    if isinstance(genes, pd.DataFrame):
        genes = genes.index
    return [genes] if isinstance(genes, str) else list(dict.fromkeys(map(str, genes)))


def find_genes(
    var: pd.DataFrame,
    genes: str | Genes,
    species: str | None = None,
    *,
    need: Literal["all", "any", "none"] = "all",
    among: str = "in the data",
) -> np.ndarray:
    """Where each of `name_list(genes)` is in `var`, by its name or else its symbol; or -1.

    `need` says how many must be found, and `among` describes `var` if too few are.
    """
    names = name_list(genes)
    species = species or detect_species(var)
    found = _places(names, symbols(names, species), var.index, symbols(var, species))
    missing = [name for name, place in zip(names, found, strict=True) if place < 0]
    if missing and (need == "all" or need == "any" and missing == names):
        raise InputError(
            f"These genes are not {among}: {examples(missing, 4)}. Use symbols, or var_names "
            f"such as {examples(var.index, 4)}."
        )
    return found


def is_mitochondrial(names: Iterable[str]) -> np.ndarray:
    """Which of these symbols start with MT-, in any letter case."""
    return np.array([name.casefold().startswith("mt-") for name in names], bool)
