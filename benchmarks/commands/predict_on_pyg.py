"""A saved PyG GCN's predictions for two CSV files. `--save` first writes an untrained one."""

import sys

import numpy as np
import pandas as pd
import torch
from torch_geometric import nn, utils

_CLASSES = np.array(list("abcdefg"))


def main() -> None:
    nodes = pd.read_csv("nodes.csv", index_col="id")
    edges = pd.read_csv("edges.csv")
    x = torch.tensor(nodes.drop(columns="topic").to_numpy(np.float32))
    ends = np.stack([nodes.index.get_indexer(edges[end]) for end in ("source", "target")])
    network = nn.GCN(x.shape[1], 64, 2, len(_CLASSES)).eval()
    if "--save" in sys.argv:
        torch.save((network.state_dict(), x.mean(0), x.std(0)), "tables.pt")
    weights, mean, spread = torch.load("tables.pt")
    network.load_state_dict(weights)
    with torch.inference_mode():
        logits = network((x - mean) / spread, utils.to_undirected(torch.from_numpy(ends)))
    frame = pd.DataFrame(logits.softmax(1).numpy(), nodes.index, _CLASSES)
    frame.assign(topic=_CLASSES[logits.argmax(1)]).to_csv("predictions.csv")
    print(f"Wrote {len(frame):,} rows to predictions.csv.")


if __name__ == "__main__":
    main()
