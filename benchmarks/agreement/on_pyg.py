"""PyG's layers, with their parameters as functions of tfzoo's weights.

Autograd then gives the gradients by tfzoo's weights, however the two lay theirs out. A parameter
that tfzoo has no need of is zero.
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

import torch
from torch_geometric import nn

from benchmarks import agreement
from benchmarks.agreement import EDGE_WIDTH, WIDTH

Tensors = Mapping[str, torch.Tensor]
# The module, and its parameters by name.
Copy = tuple[torch.nn.Module, dict[str, torch.Tensor]]


def _joined(w: Tensors, *names: str) -> torch.Tensor:
    """The weight of a linear map of several inputs side by side; those that `w` has."""
    return torch.cat([w[name] for name in names if name in w]).T


def _edge_width(w: Tensors) -> int | None:
    return EDGE_WIDTH if "edge_kernel" in w else None


def transformer(w: Tensors, options: dict) -> Copy:
    heads = options["heads"]
    module = nn.TransformerConv(
        WIDTH, WIDTH // heads, heads, beta="gate_kernel" in w, edge_dim=_edge_width(w)
    )
    ours = {
        "query": "query",
        "key": "key",
        "value": "value",
        "edge": "edge",
        "skip": "own",
        "beta": "gate",
    }
    parameters = {
        f"lin_{k}.weight": w[f"{v}_kernel"].T for k, v in ours.items() if f"{v}_kernel" in w
    }
    biases = {"query": "query_bias", "value": "value_bias", "skip": "bias"}
    return module, parameters | {f"lin_{k}.bias": w[v] for k, v in biases.items() if v in w}


def gated_gcn(w: Tensors, options: dict) -> Copy:
    # PyG has the edge's term of the gate twice, once beside each end.
    w = {**w, **({"zero": 0 * w["edge_gate"]} if "edge_gate" in w else {})}
    return nn.ResGatedGraphConv(WIDTH, WIDTH, edge_dim=_edge_width(w)), {
        "lin_key.weight": _joined(w, "receiver_gate", "edge_gate"),
        "lin_key.bias": w["gate_bias"],
        "lin_query.weight": _joined(w, "sender_gate", "zero"),
        "lin_value.weight": _joined(w, "kernel", "edge_kernel"),
        "lin_value.bias": w["message_bias"],
        "lin_skip.weight": w["own_kernel"].T,
        "bias": w["bias"],
    }


def pna(w: Tensors, options: dict) -> Copy:
    scalers = ["identity", "amplification", "attenuation"]
    module = nn.PNAConv(
        WIDTH, WIDTH, ["mean", "min", "max", "std"], scalers, torch.ones(2), _edge_width(w)
    )
    module.aggr_module.avg_deg_log.fill_(options["mean_log_degree"])
    # With one tower, two of PyG's matrices follow another matrix, and add nothing.
    w = {**w, **({"identity": torch.eye(WIDTH)} if "edge_kernel" in w else {})}
    parameters = {
        "pre_nns.0.0.weight": _joined(w, "receiver_kernel", "sender_kernel", "identity"),
        "pre_nns.0.0.bias": w["message_bias"],
        "post_nns.0.0.weight": _joined(w, "own_kernel", "kernel"),
        "lin.weight": torch.eye(WIDTH),
        "lin.bias": w["bias"],
    }
    if "edge_kernel" in w:
        parameters["edge_encoder.weight"] = w["edge_kernel"].T
    return module, parameters


def gps(w: Tensors, options: dict) -> Copy:
    local, own = gated_gcn({k.removeprefix("local."): v for k, v in w.items()}, {})
    parameters = {f"conv.{name}": value for name, value in own.items()}
    projections = [w[f"{name}_kernel"] for name in ("query", "key", "value")]
    parameters["attn.in_proj_weight"] = torch.cat(projections, dim=1).T
    parameters["attn.in_proj_bias"] = torch.cat([w["query_bias"], torch.zeros(2 * WIDTH)])
    for theirs, ours in {"attn.out_proj": "output", "mlp.0": "hidden", "mlp.3": "last"}.items():
        parameters[f"{theirs}.weight"] = w[f"{ours}_kernel"].T
        parameters[f"{theirs}.bias"] = w[f"{ours}_bias"]
    for number in range(3):
        parameters[f"norm{number + 1}.module.weight"] = w[f"norms.{number}.gamma"]
        parameters[f"norm{number + 1}.module.bias"] = w[f"norms.{number}.beta"]
    return nn.GPSConv(WIDTH, local, options["heads"]), parameters


def gat(w: Tensors, options: dict) -> Copy:
    heads = options["heads"]
    width = WIDTH // heads
    for_receiver, for_sender = w["attention"].T[None].chunk(2, dim=2)
    # PyG projects an edge's features and then scores them, which is one vector for each head.
    return nn.GATConv(WIDTH, width, heads, edge_dim=EDGE_WIDTH), {
        "lin.weight": w["kernel"].T,
        "att_dst": for_receiver,
        "att_src": for_sender,
        "lin_edge.weight": w["edge_kernel"].T.repeat_interleave(width, dim=0),
        "att_edge": torch.full([1, heads, width], 1 / width),
        "bias": w["bias"],
    }


def gatv2(w: Tensors, options: dict) -> Copy:
    heads = options["heads"]
    return nn.GATv2Conv(WIDTH, WIDTH // heads, heads, edge_dim=EDGE_WIDTH), {
        "lin_l.weight": w["kernel"].T,
        "lin_r.weight": w["receiver_kernel"].T,
        "lin_edge.weight": w["edge_kernel"].T,
        "att": w["attention"].T[None],
        "bias": w["bias"],
    }


def general(w: Tensors, options: dict) -> Copy:
    return nn.GeneralConv(WIDTH, WIDTH, EDGE_WIDTH, options["aggregation"], skip_linear=True), {
        "lin_msg.weight": w["message_kernel_0"].T,
        "lin_edge.weight": w["edge_kernel"].T,
        "lin_self.weight": w["own_kernel"].T,
        "lin_self.bias": w["bias"],
    }


_COPIES = {copy.__name__: copy for copy in (transformer, gated_gcn, pna, gps, gat, gatv2, general)}


def _convolved(inputs: Tensors, weights: dict, conv: str, options: dict) -> dict[str, list]:
    w = {name: torch.tensor(value, requires_grad=True) for name, value in weights.items()}
    x, e = (inputs[name].clone().requires_grad_() for name in ("x", "e"))
    module, parameters = _COPIES[conv](w, options)
    zeros = {name: torch.zeros_like(value) for name, value in module.named_parameters()}
    given = {"edge_attr": e} if options.get("use_edge_features", True) else {}
    given.update({"batch": inputs["graph"]} if conv == "gps" else {})
    result = torch.func.functional_call(module, zeros | parameters, (x, inputs["edges"]), given)
    sources = {"x": x, "e": e, **w}
    gradients = torch.autograd.grad(
        result.sin().sum(), list(sources.values()), materialize_grads=True
    )
    found = {"result": result, **dict(zip(sources, gradients, strict=True))}
    return {name: value.tolist() for name, value in found.items()}


def _propagated(inputs: Tensors) -> dict[str, dict]:
    labels, is_known, edges = (inputs[name] for name in ("labels", "is_known", "edges"))
    each = [agreement.STEPS, agreement.ALPHA]
    given = [inputs["guess"], labels[is_known], is_known, edges]
    results = {
        "LabelPropagation": nn.LabelPropagation(*each)(labels, edges, is_known),
        "CorrectAndSmooth": nn.CorrectAndSmooth(*each, *each)(*given),
        "CorrectAndSmooth, fixed scale": nn.CorrectAndSmooth(*each, *each, False, 1.5)(*given),
    }
    return {name: {"result": result.tolist()} for name, result in results.items()}


def main(file: Path) -> None:
    """Replaces the inputs and weights in `file` with PyG's results."""
    torch.set_default_dtype(torch.float64)
    given = json.loads(file.read_text())
    inputs = {name: torch.tensor(value) for name, value in given["inputs"].items()}
    inputs["edges"] = torch.stack([inputs["source"], inputs["target"]])
    results = {
        name: _convolved(inputs, given["weights"][name], *case)
        for name, case in agreement.CASES.items()
    }
    file.write_text(json.dumps(results | _propagated(inputs)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
