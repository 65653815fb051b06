"""What the PyTorch contenders of all suites share."""

import torch


def adam(module: torch.nn.Module, **options: float) -> torch.optim.Adam:
    """Adam in its fastest form: DGL's PyTorch is too old for the fused CPU kernel."""
    fastest = {"fused": True} if torch.__version__ >= "2.4" else {"foreach": True}
    return torch.optim.Adam(module.parameters(), 0.01, **fastest, **options)
