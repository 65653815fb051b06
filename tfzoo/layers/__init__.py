"""Keras layers. Convolutions follow TF-GNN's contract, so they fit into its `NodeSetUpdate`."""

from tfzoo._discovery import import_submodules, public_names
from tfzoo.layers.base import Layer
from tfzoo.layers.conv.appnp import APPNPConv
from tfzoo.layers.conv.attentive import Attention, AttentiveConv, recorded_attention
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths
from tfzoo.layers.conv.cheb import ChebConv
from tfzoo.layers.conv.diffusion import DiffusionConv
from tfzoo.layers.conv.dmpnn import DMPNNConv
from tfzoo.layers.conv.edge_aware import EdgeAwareConv
from tfzoo.layers.conv.gat import GATConv
from tfzoo.layers.conv.gated_gcn import GatedGCNConv
from tfzoo.layers.conv.gatv2 import GATv2Conv
from tfzoo.layers.conv.gcn import GCNConv
from tfzoo.layers.conv.gcnii import GCNIIConv
from tfzoo.layers.conv.general import GeneralConv
from tfzoo.layers.conv.gin import GINConv
from tfzoo.layers.conv.gine import GINEConv
from tfzoo.layers.conv.gps import GPSConv
from tfzoo.layers.conv.message_passing import Edges, MessagePassing
from tfzoo.layers.conv.pna import PNAConv
from tfzoo.layers.conv.rgcn import RGCNConv
from tfzoo.layers.conv.sage import SAGEConv
from tfzoo.layers.conv.spectral import SpectralConv
from tfzoo.layers.conv.transformer import TransformerConv
from tfzoo.layers.decoders import PairDecoder
from tfzoo.layers.dense import MLP, Linear, get_activation
from tfzoo.layers.functional import SeedStates, graph_input
from tfzoo.layers.heterogeneous.han import HANConv
from tfzoo.layers.heterogeneous.hetero_conv import HeteroConv
from tfzoo.layers.heterogeneous.relational_conv import RelationalConv
from tfzoo.layers.heterogeneous.residual import ResidualBlock
from tfzoo.layers.jumping import JumpingKnowledge
from tfzoo.layers.norm import BatchNorm, LayerNorm, make_norm
from tfzoo.layers.pool.diffpool import DiffPool
from tfzoo.layers.pool.readout import Readout
from tfzoo.layers.pool.sagpool import SAGPool
from tfzoo.layers.propagation import CorrectAndSmooth, LabelPropagation
from tfzoo.layers.registry import CONVS, ConvEntry
from tfzoo.layers.temporal.diffusion_gru import DiffusionGRUCell
from tfzoo.layers.temporal.gated_conv import GatedTemporalConv
from tfzoo.layers.temporal.partitioned_conv import PartitionedConv

import_submodules(__name__)
__all__ = public_names(globals())
