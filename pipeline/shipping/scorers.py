"""The classifiers of a stored model, as arrays. Each gives the probability that its library gave."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from cohort_audit.pipeline.shipping.stored import Number, Numbers, Positions, Shares, Stored, require

_DEEPEST = 16


def _leaf_sum(trees: "Sequence[Tree | SymmetricTree]", values: np.ndarray) -> np.ndarray:
    """Both libraries round to single precision before they compare."""
    values, total = values.astype(np.float32).astype(float), np.zeros(len(values))
    for tree in trees:
        total += tree.leaf_values(values)
    return total


class Linear(Stored):
    scorer: Literal["linear"] = "linear"
    weights: Numbers
    intercept: Number

    def check(self, width: int) -> None:
        require(len(self.weights) == width, "the weights do not match the features")

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose last digit depends on the number of rows.
        return np.asarray(expit((values * self.weights).sum(axis=1) + self.intercept))


class Tree(Stored):
    """The splits are numbered first, from the root, then the leaves. No node says how many samples it had."""

    feature: Positions
    cut: Numbers
    below: Positions
    """Where a value up to the cut leads."""
    above: Positions
    leaves: Shares

    def check(self, width: int) -> None:
        splits = len(self.feature)
        sizes = {len(self.cut), len(self.below), len(self.above), len(self.leaves) - 1}
        require(sizes == {splits}, "a tree's lists differ in length")
        require((self.feature < width).all(), "a tree names a feature that the model lacks")
        children = np.array([self.below, self.above])
        require((children > np.arange(splits)).all(), "a tree leads back to an earlier node")
        once = np.array_equal(np.sort(children, axis=None), np.arange(1, 2 * splits + 1))
        require(once, "a tree does not reach each of its nodes once")

    def leaf_values(self, values: np.ndarray) -> np.ndarray:
        splits, node = len(self.feature), np.zeros(len(values), dtype=np.intp)
        moving = np.flatnonzero(node < splits)
        while len(moving):
            at = node[moving]
            is_above = values[moving, self.feature[at]] > self.cut[at]
            node[moving] = np.where(is_above, self.above[at], self.below[at])
            moving = moving[node[moving] < splits]
        return np.asarray(self.leaves[node - splits])


class Forest(Stored):
    scorer: Literal["forest"] = "forest"
    trees: list[Tree] = Field(min_length=1)

    def check(self, width: int) -> None:
        for tree in self.trees:
            tree.check(width)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return _leaf_sum(self.trees, values) / len(self.trees)


class SymmetricTree(Stored):
    """CatBoost's: one split for each level, whose answers are the binary digits of a leaf's number."""

    feature: Positions
    cut: Numbers
    leaves: Numbers

    def check(self, width: int) -> None:
        depth = len(self.feature)
        fitting = depth <= _DEEPEST and len(self.cut) == depth and len(self.leaves) == 2**depth
        require(fitting, "a tree's leaves do not match its splits")
        require((self.feature < width).all(), "a tree names a feature that the model lacks")

    def leaf_values(self, values: np.ndarray) -> np.ndarray:
        digits = values[:, self.feature] > self.cut
        return np.asarray(self.leaves[digits @ 2 ** np.arange(len(self.feature))])


class Boosted(Stored):
    scorer: Literal["boosted"] = "boosted"
    trees: list[SymmetricTree]
    intercept: Number

    def check(self, width: int) -> None:
        for tree in self.trees:
            tree.check(width)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(expit(_leaf_sum(self.trees, values) + self.intercept))


Member = Annotated[Linear | Forest | Boosted, Field(discriminator="scorer")]


class Vote(Stored):
    scorer: Literal["vote"] = "vote"
    members: list[Member] = Field(min_length=1)
    weights: Numbers

    def check(self, width: int) -> None:
        fitting = len(self.weights) == len(self.members) and (self.weights > 0).all()
        require(fitting, "the vote needs a weight above zero for each member")
        for member in self.members:
            member.check(width)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        parts = zip(self.weights, self.members, strict=True)
        total = sum(weight * member.probabilities(values) for weight, member in parts)
        return np.asarray(total / self.weights.sum())


Scorer = Annotated[Linear | Forest | Boosted | Vote, Field(discriminator="scorer")]
