"""Skeletons, and the graphs that hold their movements.

A sequence is a graph with the one node set `FRAMES`, whose states are `[frames, joints, channels]`.
Every frame has the same bones, so they belong to the model and are not sent with each sequence.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.errors import InputError, check_choice
from tfzoo.graphs.build import distinct_edges, node_numbers

FRAMES = "frames"
MAX_JOINTS = 2048
PARTITIONS = {"uniform": 1, "distance": 2, "spatial": 3}


@dataclasses.dataclass(frozen=True)
class Skeleton:
    """Any joints and bones, such as a body, a hand, or two people.

    Attributes:
      joints: How many.
      bones: Pairs of joint numbers, from 0.
      centre: The joint that the others move around; by default the one nearest to them all.
    """

    joints: int
    bones: Sequence[Sequence[int]]
    centre: int | None = None

    def __post_init__(self) -> None:
        if self.joints > MAX_JOINTS:
            raise InputError(f"A skeleton has at most {MAX_JOINTS} joints, not {self.joints}.")
        if np.shape(self.bones)[1:] != (2,):
            raise InputError(f"bones must be pairs of joints, not of shape {np.shape(self.bones)}.")
        ends = node_numbers("bones (joints count from 0)", np.ravel(self.bones), self.joints)
        object.__setattr__(self, "bones", ends.numpy().reshape(-1, 2).tolist())
        if self.centre is None:
            object.__setattr__(self, "centre", int(self._remoteness.argmin()))
        check_choice("centre joint", self.centre, range(self.joints))

    @functools.cached_property
    def _hops(self) -> np.ndarray:
        matrix = np.zeros((self.joints, self.joints))
        matrix[*np.transpose(self.bones)] = 1
        return scipy.sparse.csgraph.shortest_path(matrix, directed=False, unweighted=True)

    @functools.cached_property
    def _remoteness(self) -> np.ndarray:
        return np.minimum(self._hops, self.joints).sum(axis=1)

    @functools.cached_property
    def depth(self) -> np.ndarray:
        """Each joint's hops from the centre; in a part not joined to it, from that part's own."""
        own_centre = np.where(np.isfinite(self._hops), self._remoteness, np.inf).argmin(axis=1)
        from_centre = self._hops[self.centre]
        own = self._hops[np.arange(self.joints), own_centre]
        return np.where(np.isfinite(from_centre), from_centre, own).astype(int)

    @property
    def parents(self) -> np.ndarray:
        """Each joint's neighbour towards the centre. A centre is its own."""
        is_parent = (self._hops == 1) & (self.depth < self.depth[:, None])
        return np.where(is_parent.any(axis=1), is_parent.argmax(axis=1), np.arange(self.joints))

    def partitioned(self, strategy: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The source, target and subset of each bone in both directions, and of each loop.

        "uniform" has one subset. "distance" has the joint itself, and its neighbours. "spatial"
        has the joints as far from the centre as the target, those nearer, and those further.
        """
        check_choice("partition strategy", strategy, PARTITIONS)
        loops = np.tile(np.arange(self.joints), (2, 1))
        source, target = distinct_edges(*np.c_[np.transpose(self.bones), loops], undirected=True)
        subsets = {
            "uniform": np.zeros_like(source),
            "distance": source != target,
            "spatial": np.sign(self.depth[target] - self.depth[source]) % 3,
        }
        return source, target, subsets[strategy].astype(np.int32)


def sequences_graph(sequences: Sequence[Any]) -> tfgnn.GraphTensor:
    """One merged graph of `[frames, joints, channels]` arrays, which may differ in length.

    A NaN is replaced from the frames around it, and a frame of nothing else is left out.

    Args:
      sequences: All with the same joints and channels.
    """
    arrays = [_repaired(number, np.array(s, np.float32)) for number, s in enumerate(sequences)]
    if len({array.shape[1:] for array in arrays}) != 1:
        shapes = sorted({array.shape[1:] for array in arrays})
        raise InputError(f"Sequences must all have the same joints and channels, not {shapes}.")
    return frames_graph(tf.constant(np.concatenate(arrays)), tf.constant(list(map(len, arrays))))


def frames_graph(positions: tf.Tensor, lengths: tf.Tensor) -> tfgnn.GraphTensor:
    """The merged graph of sequences that follow one another in `positions`."""
    frames = tfgnn.NodeSet.from_fields(sizes=lengths, features={tfgnn.HIDDEN_STATE: positions})
    return tfgnn.GraphTensor.from_pieces(node_sets={FRAMES: frames})


def _repaired(number: int, frames: np.ndarray) -> np.ndarray:
    if frames.ndim != 3:
        raise InputError(f"Sequence {number} is {frames.shape}, not [frames, joints, channels].")
    frames = frames[np.isfinite(frames).any(axis=(1, 2))]
    is_known = np.isfinite(frames)
    if not is_known.any(axis=0).all():
        raise InputError(f"Sequence {number} never has joint {is_known.any(0).all(1).argmin()}.")
    times = np.arange(len(frames))
    for joint, channel in np.argwhere(~is_known.all(axis=0)):
        seen = is_known[:, joint, channel]
        values = frames[:, joint, channel]
        values[:] = np.interp(times, times[seen], values[seen])
    return frames
