"""What `papers.py` compares with: other trees over the same categories, and gensim's inference."""

import random
import time

import numpy as np
import safetensors.numpy
from gensim.models import LdaModel
from gensim.utils import FakeDict
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from taxostream.model.examples import count_pages
from taxostream.model.membership import membership
from taxostream.model.topics import tree_shapes
from taxostream.model.vocabulary import Vocabulary, lookup_table
from taxostream.taxonomy.routing import RoutingTree


def scrambled(tree, seed):
    """The same shape, with the categories dealt to the leaves at random."""
    categories = [None] * len(tree)
    dealt = random.Random(seed).sample(list(tree.leaves), len(tree.leaves))
    for leaf, category in zip(tree.leaves.values(), dealt, strict=True):
        categories[leaf] = category
    return RoutingTree(tree.parents, categories)


def clustered(examples, tree):
    """Split the categories' TF-IDF centroids by spherical 2-means, seeded with the furthest two."""
    ids = list(tree.leaves)
    sums = membership(examples) @ TfidfTransformer(sublinear_tf=True).fit_transform(examples.counts)
    centroids = normalize(sums[[examples.taxonomy.index[id] for id in ids]])
    cosines = (centroids @ centroids.T).toarray()
    parents, groups = [-1], [np.arange(len(ids))]
    for node, group in enumerate(groups):
        if len(group) > 1:
            among = cosines[np.ix_(group, group)]
            sides = np.eye(len(group))[:, np.unravel_index(among.argmin(), among.shape)]
            for _ in range(20):
                lengths = np.sqrt(np.einsum("is,ij,js->s", sides, among, sides))
                sides = np.eye(2)[(among @ sides / lengths).argmax(axis=1)]
            groups += [group[side > 0] for side in sides.T]
            parents += [node, node]
    return RoutingTree(parents, [ids[group[0]] if len(group) == 1 else None for group in groups])


def gensim_descent(model, pages):
    """Each page's category when gensim infers an `hcl` model's topics, and the seconds it took.

    Only `LdaModel.inference` is timed, with one call for all the pages that reach a node.
    """
    arrays, tree = safetensors.numpy.load(model.to_bytes()), model.tree
    vocabulary = Vocabulary(arrays["vocabulary.hashes"], arrays["vocabulary.stems"])
    lookup, width = lookup_table(vocabulary), len(vocabulary.hashes)
    counts = count_pages(pages, lookup, width, model.manifest.scoring.weighting)
    starts = arrays["topics.starts"]
    shapes, nodes, seconds = tree_shapes(starts, tree), np.zeros(len(pages), int), 0.0
    for node in range(len(tree)):
        here, children, topics = (
            np.flatnonzero(nodes == node),
            tree.children(node),
            shapes.topics[node],
        )
        if len(children) == 1:
            nodes[here] = children[0]
        if not (topics and len(here)):
            continue
        words = arrays["topics.words"][starts[node] : starts[node + 1]]
        chances = arrays["topics.chances"][shapes.chances[node] : shapes.chances[node + 1]]
        slopes = arrays["topics.slopes"][shapes.slopes[node] : shapes.slopes[node + 1]]
        lda = LdaModel(num_topics=topics, id2word=FakeDict(len(words)), random_state=0)
        lda.expElogbeta = np.ascontiguousarray(chances.reshape(-1, topics).T)
        rows = counts[here][:, words].tolil()
        bags = [list(zip(*row, strict=True)) for row in zip(rows.rows, rows.data, strict=True)]
        start = time.process_time()
        amounts, _ = lda.inference(bags)
        seconds += time.process_time() - start
        scores = normalize(amounts, "l1") @ slopes.reshape(-1, topics).T
        nodes[here] = children[0] + (scores + arrays["weights.bias"][children]).argmax(axis=1)
    return [tree.categories[node] for node in nodes], seconds
