"""Many token sequences packed as one tree, so that a prefix which they share is computed once."""

from collections.abc import Sequence

import numpy as np

ROOT = -1


class TokenTree:
    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self._parents: list[int] = []
        self._children: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, sequence: Sequence[int]) -> list[int]:
        """Add a sequence, and return the node of each of its tokens."""
        path, node = [], ROOT
        for depth, token in enumerate(sequence):
            if (node, token) not in self._children:
                self._children[node, token] = len(self.tokens)
                self.tokens.append(token)
                self.depths.append(depth)
                self._parents.append(node)
            node = self._children[node, token]
            path.append(node)
        return path

    def shared(self, sequence: Sequence[int]) -> int:
        """How many of a sequence's first tokens the tree holds already."""
        node = ROOT
        for depth, token in enumerate(sequence):
            if (node, token) not in self._children:
                return depth
            node = self._children[node, token]
        return len(sequence)

    def visibility(self) -> np.ndarray:
        """For each node (row), the nodes that it may attend to: itself and its ancestors."""
        visible = np.eye(len(self), dtype=bool)
        for node, parent in enumerate(self._parents):
            if parent != ROOT:
                visible[node] |= visible[parent]
        return visible
