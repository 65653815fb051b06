"""What the data option `sampler` may say."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from tfzoo.data.sampling import draws
from tfzoo.data.sampling.expansion import Plan
from tfzoo.data.sampling.index import GraphIndex, InEdges
from tfzoo.errors import InputError, check_at_least, check_choice, check_options, refuse_unused

Fanout = int | Mapping[str, int]

_FANOUTS = (15, 10, 5)
_READ_BY = {
    "fanouts": ("neighbors", "auto"),
    "weighted": ("neighbors", "auto"),
    "layer_size": ("layers",),
    "parts": ("clusters",),
}


@dataclasses.dataclass(frozen=True)
class Sampler:
    """How mini-batches are cut from a graph. An option that `name` does not read is refused.

    Args:
      name: "neighbors" (Hamilton et al. 2017), "layers" (LADIES; Zou et al. 2019), "clusters"
        (Cluster-GCN; Chiang et al. 2019), or "auto", which is "neighbors" for a graph too large
        for full-batch training and otherwise nothing.
      batch_size: Seeds in one replica's step; with clusters, about so many nodes.
      fanouts: For "neighbors": at each hop from the seeds, how many edges a node draws, as a
        number or one by edge set. -1 takes all. By default 15, 10, 5, 5, ... for `hops` hops.
      hops: As many as the model has convolutions; 2 by default. With clusters, the depth of the
        neighbour samples that validate on a graph too large for one pass.
      weighted: For "neighbors": whether to draw by edge weight.
      layer_size: For "layers": new nodes a hop; by default four times `batch_size`.
      parts: For "clusters"; by default so many that eight make a mini-batch.

    Example:
      >>> tfzoo.data.Sampler(hops=3).fanouts
      [15, 10, 5]
    """

    name: str = "neighbors"
    batch_size: int = 1024
    fanouts: Sequence[Fanout] | None = None
    hops: int = 0
    weighted: bool = False
    layer_size: int | None = None
    parts: int | None = None

    def __post_init__(self) -> None:
        check_choice("sampler", self.name, ("auto", "neighbors", "layers", "clusters"))
        for option, names in _READ_BY.items():
            if getattr(self, option) is not getattr(Sampler, option) and self.name not in names:
                refuse_unused(
                    f"{option} is an option of the sampler {names[0]!r}, not of {self.name!r}."
                )
        sizes = {"batch_size": self.batch_size, "layer_size": self.layer_size, "parts": self.parts}
        check_at_least(1, **{name: size for name, size in sizes.items() if size is not None})
        if not isinstance(self.fanouts, list | tuple | None) or self.fanouts in ([], ()):
            raise InputError(f"fanouts must be a list, such as [15, 10], not {self.fanouts!r}.")
        hops = self.hops or (len(self.fanouts) if self.fanouts else 2)
        check_at_least(1, hops=hops)
        if self.fanouts and len(self.fanouts) != hops:
            refuse_unused(f"There are {len(self.fanouts)} fanouts for {hops} hops: leave hops out.")
            hops = len(self.fanouts)
        object.__setattr__(self, "hops", hops)
        if self.name in _READ_BY["fanouts"]:
            object.__setattr__(self, "fanouts", self._each_hop())

    def _each_hop(self) -> Sequence[Fanout]:
        return self.fanouts or [_FANOUTS[min(hop, 2)] for hop in range(self.hops)]

    @classmethod
    def of(cls, option: "str | Mapping[str, Any] | Sampler") -> "Sampler":
        """From a name, or a dict of the fields.

        Args:
          option: A `Sampler` is returned as it is.
        """
        if isinstance(option, Mapping):
            check_options("sampler", option, [field.name for field in dataclasses.fields(cls)])
            return cls(**option)
        return option if isinstance(option, Sampler) else cls(option)

    def plan(self, index: GraphIndex) -> Plan:
        """What to draw at each hop.

        Args:
          index: The whole graph.
        """
        plan = []
        for fanout in self._each_hop():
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
