"""A network's file gives its edges and nothing else, however it was saved."""

import gzip

import pytest

import critlab as cl
from critlab.errors import InputError
from critlab.gate import edge_list
from critlab.reading._network import read_network

EDGES = [["gene1", "NA"], ["007", "gene1"], ["g3", "g4"]]
PLAIN = "gene1,NA\n007,gene1\ng3,g4\n"
FORMS = {
    "plain": PLAIN,
    "header": "source,target\n" + PLAIN,
    "remark": "# exported from STRING v12\n" + PLAIN,
    "remarks and STRING's header": "# v12, all\n#node1,node2\n" + PLAIN + "# end\n",
    "title": "Edges of our network\n\nfrom,to\n" + PLAIN,
    "scores": "protein1,protein2,score\n" + PLAIN.replace("\n", ",0.9\n"),
    "pandas": ",source,target\n0,gene1,NA\n1,007,gene1\n2,g3,g4\n",
    "R": '"source","target"\n"1","gene1","NA"\n"2","007","gene1"\n"3","g3","g4"\n',
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("separator", ",\t; ")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_edges(tmp_path, form, separator):
    (tmp_path / "a.gz").write_bytes(gzip.compress(FORMS[form].replace(",", separator).encode()))
    assert edge_list(read_network(tmp_path / "a.gz")).tolist() == EDGES


def test_the_analyses_read_it_so(reference, tmp_path):
    network, file = reference.uns["network"], tmp_path / "a.tsv"
    file.write_text("# exported from STRING v12\n" + network.to_csv(sep="\t", index=False))
    assert cl.tl.rewire(file).equals(cl.tl.rewire(network))
    scores = [
        cl.tl.ccne(reference, "stage", network=given, method="published", copy=True).obs["ccne"]
        for given in (file, network)
    ]
    assert scores[0].equals(scores[1])
    with pytest.raises(InputError, match="does not exist"):
        cl.tl.rewire(tmp_path / "absent.tsv")
