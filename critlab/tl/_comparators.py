"""The published detectors that CCNE is compared with, and two plain baselines."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData

from critlab import gate
from critlab._choices import Method, Scale, Species
from critlab._numeric import Seed
from critlab.errors import InputError, check_count, check_fraction
from critlab.methods import stages
from critlab.methods.comparators import biotip as method_biotip
from critlab.methods.comparators import indices, single_sample
from critlab.methods.comparators import sgae as method_sgae
from critlab.methods.comparators.single_sample import Reference
from critlab.methods.rises import MIN_EFFECT
from critlab.tl._detector import Run, detector, too_large

MOST_GENES = 10_000  # a matrix of their pairs takes 800 MB
MOST_SGAE_STEPS = 5e11  # pairs of genes, times cells, times words of 64 cells: some minutes
LARGEST_REFERENCE = 256  # our choice: a larger one is hardly disturbed by one cell
BIOTIP_CELLS = 20  # the fewest in a stage


@detector(has_local_scores=True)
def sgae(
    adata: AnnData,
    stage_key: str,
    *,
    method: Method = "matched",
    top_fraction: float = 0.05,
    n_top_genes: int = 2000,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    keep_local: bool | None = None,
    key_added: str = "sgae",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each stage by single-cell gene association entropy (SGAE; Zhong et al. 2023).

    Of a group's :math:`n` cells, :math:`n_i` are close to a given cell in gene :math:`i`, and
    :math:`n_{ij}` in both :math:`i` and :math:`j`. The local score of :math:`i` is the mean of

    .. math:: \frac{n_{ij}}{n} \ln \frac{n}{n_j}

    over expressed genes with :math:`n\,n_{ij} \ge n_i n_j`. A cell's score sums its largest ones.
    A rise is the signal, but the published score also rises when a stage has fewer cells.

    Parameters
    ----------
    {adata, stage_key, method, top_fraction, n_top_genes}
    {layer, scale, order, species, batch_key, keep_local, key_added, rng, copy}

    Returns
    -------
    :
        {stage slots, cell slots, gene slots, local slots}

    Notes
    -----
    Local scores match the authors' script, which uses all genes and has no test. The published form
    borrows that of published `ccne`, and refuses stages of many thousands of cells, since its cost
    grows with their square.

    Examples
    --------
    >>> adata = cl.sim.time_course("no_change", n_genes=200, module_size=40)
    >>> cl.tl.sgae(adata, "stage", method="published")
    >>> adata.uns["sgae"]["stages"]["score"].idxmax()  # the smallest stage
    't4'
    """
    run = Run("sgae", locals())
    check_fraction("top_fraction", top_fraction)
    if run.course.expression.signed:
        raise InputError("SGAE reads 0 as not expressed, so it cannot take negative values.")
    _choose_genes(run)
    cell_pairs = sum(len(sample.cells) ** 2 for sample in run.course.samples)
    if run.published and len(run.course.genes) ** 2 * cell_pairs / 64 > MOST_SGAE_STEPS:
        raise too_large("its time grows with the square of both genes and cells")
    return run.finish(lambda x, _: method_sgae.score(x, top_fraction), by_cell=False)


@detector(uses_network=True, has_local_scores=True)
def sle(
    adata: AnnData,
    stage_key: str,
    *,
    method: Method = "matched",
    network: Any = None,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    keep_local: bool | None = None,
    key_added: str = "sle",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each stage by single-sample landscape entropy (SLE; Liu, Chen and Chen 2020).

    In a reference population, :math:`H` is the entropy of the shares of :math:`|r|` between a gene
    and its :math:`M` neighbours in the network. Primes mean that one cell has been added:

    .. math:: \text{local score} = |H' - H|\;|\mathrm{SD}' - \mathrm{SD}| \,/ \ln M.

    A cell's score is the mean over genes. It measures distance from the reference, so any change
    of state raises it, and late stages tend to score highest.

    Parameters
    ----------
    {adata, stage_key, method, network}
    {layer, scale, order, species, batch_key, keep_local, key_added, rng, copy}

    Returns
    -------
    :
        {stage slots, cell slots, gene slots, local slots}

    Notes
    -----
    The reference is the first stage. The published form scores its own cells leave-one-out, and
    borrows the test of published `ccne`. The default sets half of the first stage aside (at most
    256 cells, whose scores are NaN), and scores the other half like any stage. The authors' example
    scripts differ from this form and from each other, and average only the top 1% of genes.

    Examples
    --------
    >>> adata = cl.sim.time_course("drift", n_genes=200, module_size=40)
    >>> cl.tl.sle(adata, "stage", network=adata.uns["network"])
    >>> adata.uns["sle"]["stages"]["score"].idxmax()
    't5'
    """
    run = Run("sle", locals())
    values, own = _reference(run)
    reference = Reference.on_network(values, run.course.edges)
    return run.finish(lambda x, stage: single_sample.sle(x, reference, stage == own), by_cell=True)


@detector(has_local_scores=True)
def ldnb(
    adata: AnnData,
    stage_key: str,
    *,
    method: Method = "matched",
    top: int = 20,
    edge_pvalue: float = 0.05,
    n_top_genes: int = 2000,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    keep_local: bool | None = None,
    key_added: str = "ldnb",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each stage by landscape dynamic network biomarkers (Liu et al. 2019).

    Genes that correlate in a reference population are linked, and a link is kept for a cell if
    adding that cell changes it significantly, by :math:`\Delta`. A gene with at least three
    kept links scores

    .. math:: D \cdot \overline{|\Delta|}_\text{in} \,/\, \overline{|\Delta|}_\text{out},

    where :math:`D` is the mean standardised deviation of the gene and its neighbours, "in" means
    its own links, and "out" its neighbours' other links. Like `sle`, it rises with any departure
    from the reference.

    Parameters
    ----------
    {adata, stage_key, method}
    top
        A cell's score is the mean of this many of its largest local scores.
    edge_pvalue
        Genes are linked if their correlation in the reference has a p-value below this.
    {n_top_genes, layer, scale, order, species, batch_key, keep_local, key_added, rng, copy}

    Returns
    -------
    :
        {stage slots, cell slots, gene slots, local slots}

    Notes
    -----
    The reference is the first stage. The published form scores its own cells leave-one-out, and
    borrows the test of published `ccne`. The default sets half of the first stage aside (at most
    256 cells, whose scores are NaN), and scores the other half like any stage. The authors' script
    links genes at `edge_pvalue=0.01 / 20501**2`, which leaves almost no links in a small reference;
    0.05 follows the DNBr package. The links always come from the whole reference, also for a cell
    that is left out of it.

    Examples
    --------
    >>> adata = cl.sim.time_course("drift", n_genes=200, module_size=40)
    >>> cl.tl.ldnb(adata, "stage")
    >>> adata.uns["ldnb"]["stages"]["score"].idxmax()
    't5'
    """
    run = Run("ldnb", locals())
    check_count("top", top, 1)
    check_fraction("edge_pvalue", edge_pvalue)
    _choose_genes(run)
    values, own = _reference(run)
    reference = Reference.on_correlated_pairs(values, edge_pvalue)
    if len(reference.source) < 4:  # a gene needs three links, and a neighbour one more
        raise InputError("Too few genes correlate in the first stage. Raise edge_pvalue.")
    return run.finish(
        lambda x, stage: single_sample.ldnb(x, reference, top, stage == own), by_cell=True
    )


@detector()
def mean_expression(
    adata: AnnData,
    stage_key: str,
    *,
    method: Method = "matched",
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    key_added: str = "mean_expression",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each stage by its mean log expression, a baseline that a detector should beat.

    A cell's score is its mean over genes. The test is that of `ccne`, so "critical" means only
    that the mean rose.

    Parameters
    ----------
    {adata, stage_key, method, layer, scale, order, species, batch_key, key_added, rng, copy}

    Returns
    -------
    :
        {stage slots, cell slots, gene slots}

    Examples
    --------
    >>> adata = cl.sim.time_course("deep", n_genes=200, module_size=40)
    >>> cl.tl.mean_expression(adata, "stage", method="published")
    >>> adata.uns["mean_expression"]["stages"]["score"].idxmax()
    't3'
    """
    run = Run("mean_expression", locals())
    run.check_size()
    return run.finish(lambda x, _: indices.mean(x), by_cell=True)


@detector()
def expression_variance(
    adata: AnnData,
    stage_key: str,
    *,
    method: Method = "matched",
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    key_added: str = "expression_variance",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each stage by the variance of log expression, a baseline that a detector should beat.

    A stage's score is the mean variance of all genes, and a cell's its mean squared deviation.
    The test is that of `ccne`, so "critical" means only that the variance rose.

    Parameters
    ----------
    {adata, stage_key, method, layer, scale, order, species, batch_key, key_added, rng, copy}

    Returns
    -------
    :
        {stage slots, cell slots, gene slots}

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", n_genes=200, module_size=40)
    >>> cl.tl.expression_variance(adata, "stage")
    >>> adata.uns["expression_variance"]["stages"]["score"].idxmax()
    't3'
    """
    run = Run("expression_variance", locals())
    run.check_size()
    return run.finish(lambda x, _: indices.variance(x), by_cell=True)


@detector()
def ic(
    adata: AnnData,
    stage_key: str,
    *,
    method: Method = "matched",
    genes: Iterable[str] | None = None,
    n_top_genes: int = 2000,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    key_added: str = "ic",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each stage by the critical transition index Ic (Mojtahedi et al. 2016).

    .. math:: I_c = \overline{|r|}_\text{pairs of genes} \,/\, \overline{r}_\text{pairs of cells}.

    It rises when genes move together and cells grow apart. The published score also rises when a
    stage has fewer cells, because chance correlations are then larger.

    Parameters
    ----------
    {adata, stage_key, method}
    genes
        A fixed panel of `var_names` or symbols, as in the paper.
    n_top_genes
        Without a panel, this many genes are used: those that vary most over all cells.
    {layer, scale, order, species, batch_key, key_added, rng, copy}

    Returns
    -------
    :
        {stage slots}

    Notes
    -----
    The published form borrows the test of published `ccne` against the earlier stages' scores,
    which can start at the third stage. The default compares groups of half the smallest stage (at
    most 64 cells), so that every stage shows how much its groups differ. Replicates of one
    population often differ by a few per cent, so it also needs a 1.25-fold rise.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", n_genes=200, module_size=40)
    >>> cl.tl.ic(adata, "stage")
    >>> adata.uns["ic"]["stages"]["score"].idxmax()
    't3'
    """
    run = Run("ic", locals())
    _choose_genes(run)
    return run.finish(lambda x, _: indices.ic(x), by_cell=False, min_ratio=MIN_EFFECT)


@detector()
def dnb(
    adata: AnnData,
    stage_key: str,
    *,
    method: Method = "matched",
    min_module: int = 8,
    max_module: int | None = None,
    n_top_genes: int = 2000,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    key_added: str = "dnb",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each stage by the classic dynamic network biomarker index (Chen et al. 2012).

    .. math:: I = \overline{\mathrm{SD}}_\text{in} \cdot \overline{|r|}_\text{in}
              \,/\, \overline{|r|}_\text{out}

    is high for a module whose genes fluctuate widely, together, and apart from other genes.
    A group's score is that of its best module, or 0 if it has none.

    Parameters
    ----------
    {adata, stage_key, method, min_module}
    max_module
        The most. Left out, 59 for the published form, and no limit otherwise.
    {n_top_genes, layer, scale, order, species, batch_key, key_added, rng, copy}

    Returns
    -------
    :
        {stage slots, gene slots}

        Each gene of a stage's best module gets its index (by default, the mean over groups).

    Notes
    -----
    Modules are found as in the DNBr package: complete linkage on 1 - abs(r), cut at 0.98, among the
    60% of genes with the highest coefficient of variation. Unlike DNBr, the index has no factor for
    module size, and a module is scored only where it was found. The published form borrows the test
    of published `ccne` against the earlier stages' scores. The default compares groups of half the
    smallest stage (at most 64 cells), so that every stage shows how much its groups differ.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", n_genes=200, module_size=40)
    >>> cl.tl.dnb(adata, "stage")
    >>> adata.uns["dnb"]["stages"]["score"].idxmax()
    't3'
    """
    run = Run("dnb", locals())
    _choose_genes(run)
    _check_room(min_module, indices.DNB_VARIABLE * len(run.course.genes))
    usual = indices.DNB_LARGEST if run.published else n_top_genes
    largest = run.params["max_module"] = usual if max_module is None else max_module
    check_count("max_module", largest, min_module)
    return run.finish(lambda x, _: indices.dnb(x, min_module, largest), by_cell=False)


@detector(fewest_cells=lambda _: BIOTIP_CELLS)
def biotip(
    adata: AnnData,
    stage_key: str,
    *,
    method: Method = "matched",
    preselect: float = 0.1,
    fdr: float = 0.05,
    min_module: int = 30,
    min_mci: float = 2.0,
    n_top_genes: int = 2000,
    layer: str | None = None,
    scale: Scale = "auto",
    order: Sequence[object] | None = None,
    species: Species | None = None,
    batch_key: str | None = None,
    key_added: str = "biotip",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Score each stage by BioTIP's module criticality index, MCI (Yang et al. 2022).

    Among the genes that are unusually variable in a group, modules of correlated genes score

    .. math:: \mathrm{MCI} = \overline{\mathrm{SD}}_\text{in} \cdot \overline{|r^*|}_\text{in}
              \,/\, \overline{|r^*|}_\text{out},

    with correlations :math:`r^*` shrunk towards 0. A group's score is that of its best module, or
    0 if it has none. Stages of under 20 cells are left out.

    Parameters
    ----------
    {adata, stage_key, method}
    preselect
        The share of genes marked as unusually variable in each of 100 subsamples.
    fdr
        The false discovery rate at which two genes are linked.
    {min_module}
    min_mci
        The published form tests only modules that reach this index.
    {n_top_genes, layer, scale, order, species, batch_key, key_added, rng, copy}

    Returns
    -------
    :
        {stage slots, gene slots}

        Each gene of a stage's best module gets its index (by default, the mean over groups).

    Notes
    -----
    The published form ignores the order of stages. One of a stage's two best modules must beat 100
    random gene sets in MCI (p < 0.01) and in the shrunk Ic (p < 0.05), and have its highest Ic in
    that stage; `pvalue` is the larger of the two, or 1 without a candidate. As in the authors'
    package, "out" is the whole preselected matrix with its diagonal, and random sets take their
    correlations from all cells. It compares a gene's variance with that over all other cells, which
    a change of mean inflates; the default compares it with the variance within stages, and tests
    for a rise in the score. The default compares groups of half the smallest stage (at most 64
    cells), so that every stage shows how much its groups differ.

    Examples
    --------
    >>> adata = cl.sim.time_course("fold", n_genes=200, module_size=40)
    >>> cl.tl.biotip(adata, "stage", preselect=0.3, min_module=10)
    >>> adata.uns["biotip"]["stages"]["score"].idxmax()
    't3'
    """
    run = Run("biotip", locals())
    check_fraction("preselect", preselect)
    check_fraction("fdr", fdr)
    _choose_genes(run)
    _check_room(min_module, preselect * len(run.course.genes))
    if run.published:
        return _published_biotip(run, (preselect, fdr, min_module), min_mci)
    samples = [sample.cells for sample in run.course.samples]
    sizes = np.array([len(cells) for cells in samples])
    usual = sizes @ run.course.variances(samples) / (sizes - 1).sum()

    def score(values: np.ndarray, _: int) -> stages.Scores:
        generator = np.random.default_rng([run.seed, 3])
        chosen = method_biotip.preselect(values, usual, preselect, generator)
        found = method_biotip.modules(values, chosen, fdr, min_module)
        return method_biotip.score(found, len(usual))

    return run.finish(score, by_cell=False)


def _published_biotip(
    run: Run, options: tuple[float, float, int], min_mci: float
) -> AnnData | None:
    """BioTIP brings its own test, which needs all stages at once."""
    course, labels = run.course, run.course.stages.labels
    if len(course.samples) < 2:
        raise InputError("BioTIP compares stages, and needs two that have 20 cells or more.")
    groups = [course.values(sample.cells, None) for sample in course.samples]
    rng, instead = np.random.default_rng(run.seed), {}
    estimates: list[stages.Estimate | None] = [None] * len(labels)
    pvalues, genes = np.full(len(labels), np.nan), np.full((len(course.genes), len(labels)), np.nan)
    for own, stage in enumerate(sample.stage for sample in course.samples):
        best, pvalues[stage], passed = method_biotip.published(groups, own, options, min_mci, rng)
        estimates[stage], genes[:, stage] = stages.Estimate(best.group, np.nan, np.nan), best.genes
        instead[stage] = "critical" if passed else "no rise"
    table = stages.table(labels, course.sizes, estimates, pvalues, correct=False, instead=instead)
    return run.write(table, run.gene_slots(genes))


def _choose_genes(run: Run) -> None:
    """Keep a panel, or else the genes that vary most over all cells, whatever their stage."""
    check_count("n_top_genes", run.params["n_top_genes"], 2)
    if run.params.get("genes") is None:
        run.course = run.course.most_variable(run.params["n_top_genes"], [run.course.cells()])
    else:
        panel = run.params["genes"] = gate.name_list(run.params["genes"])
        run.course = run.course.keep_genes(np.setdiff1d(run.course.find(panel), [-1]))
    if not 2 <= (count := len(run.course.genes)) <= MOST_GENES:
        raise InputError(
            f"{run.params['detector']} compares every pair of genes, and can take from 2 to "
            f"{MOST_GENES:,}, not {count:,}. Choose other genes, or change n_top_genes."
        )
    run.check_size()


def _check_room(min_module: int, n_candidates: float) -> None:
    check_count("min_module", min_module, 2)
    if min_module > n_candidates:
        raise InputError(
            f"A module needs min_module={min_module} genes, but only {int(n_candidates)} are "
            "preselected. Lower it, or use more genes."
        )


def _reference(run: Run) -> tuple[np.ndarray, int]:
    """Values of the first stage, and that stage if its scored cells are among them, else -1.

    By default half of the stage is set aside, so that no stage is scored against itself.
    """
    course, first = run.course, run.course.samples[0].stage
    if run.published:
        run.check_size()
        return course.values(course.cells(first), None), first
    rng = np.random.default_rng([run.seed, 2])
    share = min(0.5, LARGEST_REFERENCE / len(course.cells(first)))
    aside, samples = [], []
    for sample in course.samples:
        if sample.stage == first:
            cells = rng.permutation(sample.cells)
            aside.append(cells[: max(1, int(share * len(cells)))])
            sample = replace(sample, cells=cells[len(aside[-1]) :])
        samples.append(sample)
    run.course = replace(course, samples=samples)
    return course.values(np.concatenate(aside), run.seed), -1
