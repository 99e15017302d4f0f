"""A time course as the stage detectors get it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from critlab.errors import InputError, examples, warn
from critlab.gate import _altered, _batches, _genes, _network, _stages
from critlab.gate._batches import MIN_CELLS
from critlab.gate._depth import POOR, Preparation, common_depths, poor_cells
from critlab.gate._expression import Expression, expression
from critlab.gate._matrix import Result
from critlab.gate._scale import PANEL, some_rows
from critlab.methods.rises import Replicates

FEW_IN_NETWORK = 0.05  # our choice: a smaller share of the genes suggests misread names
NEVER_ALIKE = 20  # detected genes: with fewer, two cells can have the same counts by chance
BLOCK = 2048  # cells that are held dense at one time


@dataclass(frozen=True)
class Sample:
    """The cells of one batch at one stage; without batches, of the whole stage."""

    stage: int
    batch: int
    arm: int  # its place among the conditions, or -1 if it is common to all
    cells: np.ndarray  # rows of the AnnData


@dataclass(frozen=True)
class Course:
    expression: Expression
    stages: _stages.Stages
    samples: list[Sample]  # in time order; those with too few cells are not here
    genes: pd.Index  # the columns that detectors see, sorted by name
    columns: np.ndarray  # per column of the matrix: a position in `genes`, or -1
    network: _network.Network | None
    species: str | None
    prepare: Preparation
    batch_key: str | None  # given, or found
    notes: tuple[str, ...]  # what the user was warned of

    @property
    def equalised(self) -> bool:
        """Whether there are counts, so that all samples can be thinned to the same depths."""
        return self.prepare.keep is not None

    @property
    def depth_varies(self) -> bool:
        """Whether stages may differ in depth: there are no counts to thin, and it is no panel."""
        return not self.equalised and self.expression.shape[1] > PANEL

    @property
    def edges(self) -> np.ndarray:
        """Pairs of positions in `genes`, each undirected edge once."""
        return self.network.edges if self.network else np.empty((0, 2), np.int64)

    @property
    def tested(self) -> list[int]:
        """The stages that have cells enough."""
        return sorted({sample.stage for sample in self.samples})

    @property
    def replicates(self) -> Replicates:
        stages, batches = np.array([(s.stage, s.batch) for s in self.samples]).T
        return Replicates.of(stages, batches)

    @property
    def sizes(self) -> list[int]:
        """The cells scored at each stage or, if it was left out, the cells that it has."""
        stages = range(len(self.stages.labels))
        return [
            len(self.cells(stage)) or int(np.sum(self.stages.codes == stage)) for stage in stages
        ]

    def cells(self, stage: int | None = None) -> np.ndarray:
        """The rows scored at a stage (none, if it was left out), or at all stages."""
        chosen = [sample.cells for sample in self.samples if stage in (None, sample.stage)]
        return np.concatenate(chosen) if chosen else np.empty(0, np.int64)

    def gather(
        self,
        work: Callable[[int, sparse.csc_array], Result],
        groups: Sequence[np.ndarray],
        seed: int | None,
        only: Sequence[int] | None = None,
    ) -> Iterator[Result]:
        """`work(i, log-scale values of the rows groups[i])`, in threads or on Dask workers.

        Each group is thinned afresh from the seed. With `seed=None` cells are only normalised.
        `only` picks some of the groups, which are thinned as if all had been asked for.
        """
        prepare, chosen = self.prepare, range(len(groups)) if only is None else only

        def prepared(place: int, block: sparse.csr_array) -> Result:
            index = chosen[place]
            rng = None if seed is None else np.random.default_rng([seed, 1, index])
            return work(index, prepare(groups[index], block, rng))

        wanted = [groups[index] for index in chosen]
        return self.expression.matrix.gather(prepared, wanted, self.expression.detected)

    def values(self, cells: np.ndarray, seed: int | None) -> np.ndarray:
        """One group as a dense array, cells by `genes`."""
        (values,) = self.gather(lambda _, values: values.toarray(), [cells], seed)
        return values

    def blocks(
        self, work: Callable[[sparse.csc_array], Result], parts: list[np.ndarray], seed: int | None
    ) -> Iterator[list[Result]]:
        """For each of these sets of cells, the results of `work` on it, a block at a time."""
        pieces = [np.array_split(cells, -(-len(cells) // BLOCK)) for cells in parts]
        found = self.gather(lambda _, values: work(values), sum(pieces, []), seed)
        return ([next(found) for _ in own] for own in pieces)

    def variances(self, parts: list[np.ndarray]) -> np.ndarray:
        """Sets of cells by genes: the mean squared deviation, before any thinning."""
        found = self.blocks(lambda x: (x.sum(axis=0), x.power(2).sum(axis=0)), parts, None)
        moments = np.array([np.sum(sums, axis=0) for sums in found])
        moments /= np.array([len(cells) for cells in parts])[:, None, None]
        return moments[:, 1] - moments[:, 0] ** 2

    def subsample(self, most: int, rng: np.random.Generator) -> "Course":
        """The course with about this many random cells of each larger stage."""
        samples, sizes = [], self.sizes
        for sample in self.samples:
            count = max(len(sample.cells) * most // sizes[sample.stage], 2 * MIN_CELLS)
            if count < len(sample.cells):
                sample = replace(sample, cells=rng.permutation(sample.cells)[:count])
            samples.append(sample)
        return replace(self, samples=samples)

    def keep_genes(self, chosen: np.ndarray) -> "Course":
        """The course with only these positions in `genes`."""
        columns = pd.Index(chosen).get_indexer(self.columns)
        prepare = replace(self.prepare, merge=self.prepare.merge[:, chosen])
        return replace(self, genes=self.genes[chosen], columns=columns, prepare=prepare)

    def most_variable(self, count: int, parts: list[np.ndarray]) -> "Course":
        """The course with the genes of highest variance in any of these sets of cells."""
        if len(self.genes) <= count:
            return self
        variance = self.variances(parts).max(axis=0).round(9)  # so that the last bit has no say
        return self.keep_genes(np.sort(np.argsort(-variance, kind="stable")[:count]))

    def find(self, genes: str | _genes.Genes, **how: Any) -> np.ndarray:
        """The positions in `genes` of these names or symbols, or -1. See `find_genes`."""
        found = _genes.find_genes(self.expression.var, genes, self.species, **how)
        return np.append(self.columns, -1)[found]

    def shown(self, var_names: pd.Index) -> np.ndarray:
        """Per gene of the AnnData: its position in `genes`, or -1.

        Columns that were merged share one score, shown on the one whose name sorts first.
        """
        genes = self.expression.per_var(self.columns, -1)
        by_name = np.argsort(var_names.to_numpy(), kind="stable")
        genes[by_name[pd.Index(genes[by_name]).duplicated()]] = -1
        return genes


def _all_genes(var: pd.DataFrame, species: str | None, use: Any) -> tuple[pd.Index, np.ndarray]:
    names = _genes.symbols(var, species)
    names[~use] = None
    columns, genes = pd.factorize(names, sort=True)
    return pd.Index(genes), columns


def _samples(labels: pd.DataFrame, ranking: np.ndarray) -> list[Sample]:
    """`labels` has the stage, batch and arm of each cell that has them all."""
    ranked = labels.loc[ranking[np.isin(ranking, labels.index)]]
    found = [
        Sample(int(stage), int(batch), int(arm), part.index.to_numpy())
        for (stage, batch, arm), part in ranked.groupby(list(labels), sort=False)
    ]
    return sorted(found, key=lambda sample: sample.stage)


def _comparable(
    values: Expression, labels: pd.DataFrame, stages: list[str], min_cells: int
) -> tuple[Expression, list[str]]:
    """The values without what differs between samples only through processing; and notes."""
    samples = _samples(labels, np.flatnonzero(values.detected))
    samples = [sample for sample in samples if len(sample.cells) >= min_cells]
    if len(samples) < 2 or values.shape[1] <= PANEL:
        return values, []
    groups, names = [s.cells for s in samples], np.array([stages[s.stage] for s in samples])
    notes = []
    if (lacking := _altered.unmeasured(values.matrix, groups)).any():
        values, where = values.only(lacking.sum(axis=0) == 0), pd.unique(names[lacking.any(axis=1)])
        cause = f"are 0 throughout a sample of {examples(where)}, as after an outer join"
        if np.count_nonzero(values.gene_cells) <= PANEL:
            raise InputError(f"Nearly all genes {cause}. Name the genes alike in all the files.")
        notes.append(
            f"{lacking.any(axis=0).sum()} genes {cause}, and are left out of the stage comparison."
        )
        groups = [cells[values.detected[cells] > 0] for cells in groups]
    if values.counts:
        if _altered.totals_hide_depth(values.counts.totals, values, groups):
            values = replace(values, hides_depth=True)
            notes.append(
                "The totals do not show the cells' depth, as after SCTransform, downsampling or "
                "rounding of TPM. Depth cannot be made equal, so a rise that comes with a change "
                "in detected genes is not called critical. Give the raw counts, if you can."
            )
        return values, notes
    if values.scale == "log":
        few = [cells[:20] for cells in groups]
        scales = values.matrix.gather(lambda _, b: _altered.scale_of(b, True), few, values.detected)
        labelled = (
            f"{stages[s.stage]}" + f", batch {s.batch + 1}" * bool(s.batch) for s in samples
        )
        _altered.check_same_scale(dict(zip(labelled, scales, strict=True)), "The cells")
    rows = some_rows(values.matrix, values.detected)
    if _altered.is_imputed(rows if values.scale == "log" else rows.log1p()):
        raise InputError(
            "The values look imputed or smoothed, which makes genes vary together whether or not "
            "they do. Give the values as measured, with layer= (--layer) if a layer holds them."
        )
    return values, notes


def time_course(
    adata: AnnData,
    stage_key: str,
    *,
    published: bool = False,
    use_network: bool = False,
    network: Any = None,
    layer: str | None = None,
    scale: str = "auto",
    order: Sequence[object] | None = None,
    species: str | None = None,
    batch_key: str | None = None,
    condition_key: str | None = None,
    min_cells: int = MIN_CELLS,
    any_samples: bool = False,
) -> Course:
    """Check everything that a stage detector needs.

    By default cells come in an order set by their own values, and are normalised and thinned.
    With `published`, they keep their row order, and linear values only become ln(1 + x).
    With `any_samples`, samples are sought under any usual name, and not only among the files.
    """
    values = expression(adata, layer=layer, scale=scale, allow_negative=True)
    stages = _stages.stages(adata, stage_key, order)
    if published and batch_key:
        raise InputError("The published procedures know no batches. Leave out batch_key or method.")
    if not published and batch_key is None:
        batch_key = _batches.sample_column(adata, stages, only_files=not any_samples)
    labels = _batches.labels(adata, stages, batch_key, condition_key)
    labels = _batches.pool_small(labels, min_cells)
    notes: list[str] = []
    if not published:
        values, notes = _comparable(values, labels, stages.labels, min_cells)

    use = published | (values.gene_cells > 0)
    graph = _network.network(values.var, network, species, use) if use_network else None
    genes, columns = (graph.genes, graph.columns) if graph else _all_genes(values.var, species, use)
    (used,) = np.nonzero(columns >= 0)
    merge = sparse.csr_array(
        (np.ones(len(used)), (used.astype(np.int32), columns[used].astype(np.int32))),
        shape=(len(columns), len(genes)),
    )
    prepare = Preparation(merge, logged=values.scale == "log", exact=published)
    ranking = np.arange(adata.n_obs)
    if not published:
        if values.shape[1] > PANEL:
            prepare = replace(prepare, counts=values.counts, factors=values.size_factors)
        fingerprints = np.concatenate(list(values.matrix.map(prepare.fingerprints)))
        ranking = np.lexsort([stages.codes, values.detected, fingerprints])
        cells = pd.DataFrame({"stage": stages.codes, "hash": fingerprints, "total": values.totals})
        is_copy = cells.duplicated().to_numpy() & (values.detected >= NEVER_ALIKE)
        if is_copy.any():
            ranking = ranking[~is_copy[ranking]]
            notes.append(f"{is_copy.sum()} cell(s) are identical to another, and count once.")

    ranking = ranking[values.detected[ranking] > 0]
    found = _samples(labels, ranking)
    counts = prepare.counts
    if counts and (poor := poor_cells(counts.totals, [s.cells for s in found])).any():
        found = _samples(labels, ranking[~poor[ranking]])
        notes.append(
            f"{poor.sum()} cell(s) have under a quarter of the depth of other samples' cells and "
            "are left out of the stage comparison, so that the rest need not be thinned to match."
        )
    samples = [sample for sample in found if len(sample.cells) >= min_cells]
    if (n_stages := len({sample.stage for sample in samples})) < (1 if published else 2):
        raise InputError(
            f"Too few stages to compare: a stage needs at least {min_cells} cells, and "
            f"{stage_key!r} has {n_stages} such stage(s). "
            "Merge neighbouring stages, or choose another column."
        )
    few = sum(len(sample.cells) for sample in found if len(sample.cells) < min_cells)
    left_out = "and are left out of the stage comparison."
    if unlabelled := adata.n_obs - len(labels):
        notes.append(f"{unlabelled} cell(s) have no label {left_out}")
    if few:
        notes.append(f"{few} cell(s) are in a stage with under {min_cells} cells {left_out}")
    if len(genes) < FEW_IN_NETWORK * np.count_nonzero(values.gene_cells) and network is None:
        notes.append(f"Only {len(genes)} genes reached the network. Check the gene names.")

    if counts:
        totals = np.maximum(counts.totals, 1)
        depths = common_depths(totals, [sample.cells for sample in samples])
        typical = np.median(np.concatenate([depths[sample.cells] for sample in samples]))
        prepare = replace(prepare, keep=np.minimum(depths / totals, 1), factors=typical / depths)
        cells = np.concatenate([sample.cells for sample in samples])
        if (kept := depths[cells].sum() / totals[cells].sum()) < POOR:
            notes.append(
                f"Thinning all samples to the depth of the shallowest keeps {kept:.0%} of the "
                "counts, which can hide a rise. Leave the shallow samples out, if you can."
            )
    for note in notes:
        warn(note)
    species = species or _genes.detect_species(values.var)
    notes = [*values.notes, *notes]
    return Course(
        values, stages, samples, genes, columns, graph, species, prepare, batch_key, tuple(notes)
    )
