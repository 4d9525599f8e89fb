"""pgmpy and pyAgrum read what symz writes, and symz converts what they hold."""

import numpy as np
import pytest
import sympy as sp

import symz

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

rng = np.random.default_rng(0)
a, b, c, d = sp.symbols("a b c d")
OVER = {a: symz.States(["low", "very high"]), b: range(3), c: symz.States(["<5", "5-12", "12+", "table"]), d: {-1, 1}}
DIRECTED = symz.Model(
    [
        symz.Table(a, [1e-7, 1 - 1e-7]),
        symz.Table(b, rng.dirichlet(np.ones(3))),
        symz.Table((b, a, c), rng.dirichlet(np.ones(4), (3, 2))),
        symz.Table((c, b, d), rng.dirichlet(np.ones(2), (4, 3))),
    ],
    OVER,
)
UNDIRECTED = symz.Model(
    [
        3,
        symz.Table((c, a, b), rng.random((4, 2, 3))),
        sp.exp(a * d),
        1e-9 * (2 + a * d),
        symz.Table((d, c), rng.random((2, 4))),
    ],
    OVER,
)


def assert_same(copy, model, names="abcd"):
    assert float(copy.log_partition()) == pytest.approx(float(model.log_partition()), abs=1e-6)
    found = copy.marginals()
    for name, marginal in zip(names, model.marginals().values(), strict=True):
        assert found[name] == pytest.approx(marginal, abs=1e-6)


def test_pyagrum(tmp_path):
    pyagrum = pytest.importorskip("pyagrum")
    symz.write(DIRECTED, tmp_path / "m.bif")
    network = pyagrum.loadBN(str(tmp_path / "m.bif"))
    assert pyagrum.getPosterior(network, target="d").toarray() == pytest.approx(DIRECTED.marginals()[d], abs=1e-6)
    assert_same(symz.from_pyagrum(network), DIRECTED)
    assert set(symz.from_pyagrum(network).parents(c)) == {a, b}
    network.saveBIF(str(tmp_path / "theirs.bif"))
    assert_same(symz.read(tmp_path / "theirs.bif"), DIRECTED)
    for model in (DIRECTED, UNDIRECTED):
        symz.write(model, tmp_path / "m.uai")
        field = pyagrum.loadMRF(str(tmp_path / "m.uai"))
        posterior = pyagrum.ShaferShenoyMRFInference(field).posterior(2).toarray()
        assert posterior == pytest.approx(model.marginals()[c], abs=1e-6)
        assert_same(symz.from_pyagrum(field), model, "0123")


def test_pgmpy(tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    symz.write(DIRECTED, tmp_path / "m.bif")
    network = readwrite.BIFReader(str(tmp_path / "m.bif")).get_model()
    assert network.check_model()
    assert_same(symz.from_pgmpy(network), DIRECTED)
    assert_same(symz.from_pgmpy(network.to_markov_model()), DIRECTED)
    for model in (DIRECTED, UNDIRECTED):
        symz.write(model, tmp_path / "m.uai")
        field = readwrite.UAIReader(str(tmp_path / "m.uai")).get_model()
        assert field.get_partition_function() == pytest.approx(float(model.log_partition().exp()))
        assert_same(symz.from_pgmpy(field), model, [f"var_{k}" for k in range(4)])


def test_other_objects_are_refused():
    for convert in (symz.from_pgmpy, symz.from_pyagrum):
        with pytest.raises(symz.BadInput, match="dict"):
            convert({})
