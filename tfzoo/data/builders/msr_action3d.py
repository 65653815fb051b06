"""MSR Action3D: 20 actions by 10 people, as skeletons of 20 joints."""

import hashlib
import itertools
import os
import re
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.builders.base import GraphBuilder, take_out
from tfzoo.data.builders.files import RawFile, local
from tfzoo.data.problems.skeleton import SkeletonData, skeleton_data
from tfzoo.data.registry import DATASETS
from tfzoo.data.splits import Split
from tfzoo.errors import InputError, check_choice
from tfzoo.graphs.temporal.skeletons import sequences_graph

_JOINTS = 20
_HIP_CENTRE = 6
# Chains of joints, counted from 1 as the publisher does.
_LIMBS = (
    (20, 3, 4, 7),
    (3, 1, 8, 10, 12),
    (3, 2, 9, 11, 13),
    (7, 5, 14, 16, 18),
    (7, 6, 15, 17, 19),
)
BONES = [(a - 1, b - 1) for limb in _LIMBS for a, b in itertools.pairwise(limb)]
_TRAINING_SUBJECTS = (1, 3, 5, 7, 9)
_ACTIONS = (
    "high arm wave, horizontal arm wave, hammer, hand catch, forward punch, high throw, draw x, "
    "draw tick, draw circle, hand clap, two hand wave, side boxing, bend, forward kick, side kick, "
    "jogging, tennis swing, tennis serve, golf swing, pick up and throw"
)
_NAME = re.compile(r"a(\d\d)_s(\d\d)_e\d\d_skeleton\.txt")
# Of the recordings in the archive: GitHub does not promise the same bytes for an archive itself.
CONTENT_SHA256 = "c4e76ebe1e4f09baf5024258171d95b66e52c4c9b5c3c4578df9a6d438d052a3"


class MsrAction3d(GraphBuilder):
    """Channels are the screen's u and v, and a quarter of the depth, which makes their units alike.

    Frames of zeros are left out, with the one recording that has no others. Coordinates that
    overflowed are interpolated.
    """

    CREDIT = "Li, Zhang and Liu 2010"

    def files(self) -> Mapping[str, RawFile]:
        url = "https://github.com/MihirK1212/msraction3d-rpi/archive/f60a3f8.tar.gz"
        return {"archive": RawFile("msr_action3d/msr_action3d_skeleton.tar.gz", url)}

    def locate(self, file: RawFile, raw_dir: str | os.PathLike[str] | None) -> Path:
        path = super().locate(file, raw_dir)
        if not local(file.path, raw_dir) and content_digest(path) != CONTENT_SHA256:
            path.unlink()
            raise InputError(f"Downloading {file.path} failed (its checksum is wrong).")
        return path

    def read(self) -> tfgnn.GraphTensor:
        sequences = []
        tags = []
        for name, text in _recordings(self.paths["archive"]).items():
            frames = np.array(text.split(), np.float32).reshape(-1, _JOINTS, 4)[:, :, :3]
            frames = frames[frames.any(axis=(1, 2))]
            frames[:, :, 2] /= 4
            if len(frames):
                sequences.append(np.where(abs(frames) < 1e6, frames, np.nan))
                tags.append([int(number) for number in _NAME.findall(name)[0]])
        actions, subjects = tf.unstack(tf.constant(tags, shape=[len(tags), 2]), axis=1)
        context = {"label": actions - 1, "subject": subjects}
        return graphs.with_features(sequences_graph(sequences), context=context)


def _recordings(archive: Path) -> dict[str, bytes]:
    """By name. Where the archive has copies, those in its folder msraction3d count."""
    found: dict[str, bytes] = {}
    try:
        with tarfile.open(archive) as members:
            for member in members:
                path = Path(member.name)
                is_wanted = path.name not in found or path.parent.name == "msraction3d"
                if member.isfile() and _NAME.fullmatch(path.name) and is_wanted:
                    found[path.name] = members.extractfile(member).read()  # type: ignore[union-attr]
    except (tarfile.TarError, EOFError) as error:
        raise InputError(f"Cannot read {archive}: {error}") from error
    return dict(sorted(found.items()))


def content_digest(archive: Path) -> str:
    """Of the names and contents of an archive's recordings."""
    parts = (name.encode() + text for name, text in _recordings(archive).items())
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _load(
    data_dir: Any, validation_subject: int | None = 9, batch_size: int = 16, augment: float = 0.1
) -> SkeletonData:
    """The cross-subject split: even subjects test, and one of the odd ones validates.

    Once the settings are chosen, `validation_subject=None` trains on all five odd subjects. One
    recording of each action is then kept back, which can show a failed run but no more.
    """
    check_choice("validation_subject", validation_subject, (*_TRAINING_SUBJECTS, None))
    builder = MsrAction3d("msr_action3d", data_dir)
    graph, (labels, subjects) = take_out(builder.load(), ["label", "subject"], None)
    is_test = subjects % 2 == 0
    is_validation = subjects == validation_subject
    if validation_subject is None:
        odd = np.random.default_rng(0).permutation(np.flatnonzero(~is_test))
        is_validation[odd[np.unique(labels[odd], return_index=True)[1]]] = True
    return skeleton_data(
        graph,
        BONES,
        labels,
        Split(~is_test & ~is_validation, is_validation, is_test),
        centre=_HIP_CENTRE,
        batch_size=batch_size,
        augment=augment,
        drop_zero_frames=False,  # `read` has left them out.
        names=_ACTIONS.split(", "),
        credit=builder.CREDIT,
    )


DATASETS["msr_action3d"] = _load
