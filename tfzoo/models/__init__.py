"""Backbones: Keras layers from GraphTensor to GraphTensor that know no data set and no task."""

from tfzoo._discovery import import_submodules, public_names
from tfzoo.models.custom import Custom
from tfzoo.models.dcrnn import DCRNN
from tfzoo.models.diffpool import DiffPoolNetwork
from tfzoo.models.gin import GIN
from tfzoo.models.han import HAN
from tfzoo.models.hgt import HGT
from tfzoo.models.lifted import Lifted
from tfzoo.models.registry import PRESETS, ModelEntry, entries
from tfzoo.models.rgcn import RGCN
from tfzoo.models.sagpool import SAGPoolNetwork
from tfzoo.models.smoothing import dirichlet_energy, energy_by_depth
from tfzoo.models.snapshot_gru import SnapshotGRU
from tfzoo.models.st_gcn import SkeletonSTGCN
from tfzoo.models.stack import EMBEDDING, Stack
from tfzoo.models.stgcn import STGCN

import_submodules(__name__)
__all__ = public_names(globals())
