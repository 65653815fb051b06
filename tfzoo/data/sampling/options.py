"""What the data option `sampler` may say."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from tfzoo.data.sampling import draws
from tfzoo.data.sampling.expansion import Plan
from tfzoo.data.sampling.index import GraphIndex, InEdges
from tfzoo.errors import InputError, check_at_least, check_choice, check_options

Fanout = int | Mapping[str, int]

_FANOUTS = (15, 10, 5)


@dataclasses.dataclass(frozen=True)
class Sampler:
    """How batches are cut from a graph.

    Attributes:
      name: "neighbors", "layers" (LADIES), "clusters" (Cluster-GCN), or "auto", which is
        "neighbors" for a graph too large for full-batch training and otherwise nothing.
      batch_size: Seeds in one replica's step; with clusters, about so many nodes.
      fanouts: For each hop from the seeds, how many edges a node draws: a number, or one by edge
        set. -1 takes all. By default 15, 10, 5, 5, ... for `hops` hops.
      hops: As many as the model has convolutions.
      weighted: Whether to draw neighbours by edge weight.
      layer_size: New nodes a hop, for "layers"; by default four times `batch_size`.
      parts: For "clusters"; by default so many that eight make a batch.
    """

    name: str = "neighbors"
    batch_size: int = 1024
    fanouts: Sequence[Fanout] | None = None
    hops: int = 2
    weighted: bool = False
    layer_size: int | None = None
    parts: int | None = None

    def __post_init__(self) -> None:
        check_choice("sampler", self.name, ("auto", "neighbors", "layers", "clusters"))
        check_at_least(1, batch_size=self.batch_size, hops=self.hops)
        check_at_least(1, layer_size=self.layer_size or 1, parts=self.parts or 1)
        if not isinstance(self.fanouts, list | tuple | None) or self.fanouts in ([], ()):
            raise InputError(f"fanouts must be a list, such as [15, 10], not {self.fanouts!r}.")
        fanouts = self.fanouts or [_FANOUTS[min(hop, 2)] for hop in range(self.hops)]
        object.__setattr__(self, "fanouts", fanouts)
        object.__setattr__(self, "hops", len(fanouts))

    @classmethod
    def of(cls, option: "str | Mapping[str, Any] | Sampler") -> "Sampler":
        """From a name, or a dict of the fields."""
        if isinstance(option, Mapping):
            check_options("sampler", option, [field.name for field in dataclasses.fields(cls)])
            return cls(**option)
        return option if isinstance(option, Sampler) else cls(option)

    def plan(self, index: GraphIndex) -> Plan:
        """What to draw at each hop."""
        plan = []
        for fanout in self.fanouts or ():
            by_set = (
                fanout if isinstance(fanout, Mapping) else dict.fromkeys(index.edge_sets, fanout)
            )
            for name, count in by_set.items():
                check_choice("edge set", name, index.edge_sets)
                check_at_least(-1, fanout=count)
            plan.append({k: self._draw(index.edge_sets[k], n) for k, n in by_set.items() if n})
        return plan

    def _draw(self, edges: InEdges, fanout: int) -> draws.Draw:
        if self.name == "layers":
            return draws.layer_wise(edges, self.layer_size or 4 * self.batch_size)
        if fanout < 0:
            return draws.everything(edges)
        return (draws.by_weight if self.weighted else draws.uniform)(edges, fanout)
