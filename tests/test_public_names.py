import doctest
import inspect
import re
from pathlib import Path

import pytest

import critlab as cl
from critlab.tl._detector import DETECTORS


@pytest.mark.parametrize(
    "module", [cl, cl.tl, cl.pl, cl.sim, cl.datasets], ids=lambda m: m.__name__
)
def test_every_public_function_has_an_example_whose_output_is_checked(module):
    functions = filter(inspect.isfunction, (getattr(module, name) for name in module.__all__))
    docs = {function.__name__: function.__doc__ for function in functions}
    assert docs
    examples = {name: doctest.DocTestParser().get_examples(doc) for name, doc in docs.items()}
    assert [name for name, own in examples.items() if not any(each.want for each in own)] == []
    assert not any("+SKIP" in doc for doc in docs.values())


def public_functions():
    names = [
        (part, name)
        for part in ("tl", "pl", "sim", "datasets")
        for name in getattr(cl, part).__all__
    ]
    found = {f"{part}.{name}": getattr(getattr(cl, part), name) for part, name in names}
    return {name: function for name, function in found.items() if inspect.isfunction(function)}


def test_the_reference_lists_every_function_once():
    page = (Path(__file__).parents[1] / "book" / "api.md").read_text(encoding="utf-8")
    listed = " ".join(re.findall(r"```\{functions\}\n(.*?)```", page, re.DOTALL)).split()
    loaders = {f"datasets.{name}" for name in cl.datasets.catalogue().index}
    assert sorted(listed) == sorted({"read", *public_functions()} - loaders)


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_spells_out_and_describes_its_keywords(name):
    function = getattr(cl.tl, name)
    parameters = inspect.signature(function).parameters
    assert all(p.kind != p.VAR_KEYWORD for p in parameters.values())
    assert set(parameters) <= set(inspect.getdoc(function).splitlines())
    assert ("keep_local" in parameters) == DETECTORS[name].has_local_scores
