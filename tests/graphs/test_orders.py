import math
import random

import networkx as nx
import pytest

from symz.graphs.orders import OrderSearch
from symz.graphs.tree import Price, Tree


def replayed(graph, order, sizes):
    graph, cost, width = graph.copy(), 0, 0
    for v in order:
        clique = list(graph[v])
        cost, width = cost + math.prod(sizes[u] for u in (v, *clique)), max(width, len(clique))
        graph.add_edges_from(nx.complete_graph(clique).edges)
        graph.remove_node(v)
    return cost, width


@pytest.mark.parametrize("seed", range(12))
def test_an_order_bounds_its_own_cost_and_width(seed):
    graph = nx.gnm_random_graph(50, 60 + 8 * seed, seed=seed)
    sizes, keep = [2 + v % (1 + seed % 3) for v in graph], (3, 17) if seed % 2 else ()
    search = OrderSearch(sizes, graph.edges, keep)
    quick = search.best
    search.improve(min(1e7, 1e8 / quick.cost))
    assert search.best.cost <= quick.cost
    for order in (quick, search.best):
        assert sorted([*order.variables, *keep]) == list(graph)
        cost, width = replayed(graph, order.variables, sizes)
        assert width <= order.width <= width + 2
        assert cost <= order.cost <= 2 * cost


@pytest.mark.parametrize(
    ("graph", "treewidth"),
    [
        (nx.random_labeled_tree(80, seed=0), 1),
        (nx.cycle_graph(30), 2),
        (nx.complete_graph(9), 8),
        (nx.grid_2d_graph(25, 40), 25),
    ],
)
def test_known_treewidths_are_reached(graph, treewidth):
    graph = nx.convert_node_labels_to_integers(graph)
    assert OrderSearch([2] * len(graph), graph.edges).best.width == treewidth


def test_a_shuffled_lattice_with_diagonals_is_swept_row_by_row():
    graph = nx.strong_product(nx.path_graph(22), nx.path_graph(22))
    number = dict(zip(graph, random.Random(0).sample(range(484), 484), strict=True))
    search = OrderSearch([2] * 484, nx.relabel_nodes(graph, number).edges)
    search.improve(0.1)
    assert search.best.width <= 26


@pytest.mark.parametrize("seed", range(6))
def test_a_rearranged_tree_sums_each_variable_once_above_all_its_tables(seed):
    graph = nx.random_regular_graph(4, 60, seed=seed)
    sizes, scopes = [2] * 60, list(graph.edges)
    tree = Tree(sizes, scopes, OrderSearch(sizes, scopes).best.variables, Price(100, 2, 0.05))
    below = {t: {t} for t in range(len(scopes))}
    for step in tree.steps:
        below[step] = set().union(*map(below.pop, tree.operands[step]))
        assert tree.joint(step) == set().union(*(tree.scopes[t] for t in tree.operands[step]))
        assert all(t in below[step] for v in tree.summed[step] for t, scope in enumerate(scopes) if v in scope)
    assert sorted(v for step in tree.steps for v in tree.summed[step]) == list(range(60))
    assert sorted(below) == sorted(tree.roots)
