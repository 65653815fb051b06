"""Values and gradients of tfzoo's layers beside PyG's, with copied weights, in float64."""

# A row's name -> a name in `layers.CONVS`, and the layer's options.
CASES: dict[str, tuple[str, dict]] = {
    "TransformerConv": ("transformer", {"heads": 2}),
    "TransformerConv, gated, no edge features": (
        "transformer",
        {"heads": 2, "gated_residual": True, "use_bias": False, "use_edge_features": False},
    ),
    "GatedGCNConv": ("gated_gcn", {}),
    "GatedGCNConv, no edge features": ("gated_gcn", {"use_edge_features": False}),
    "PNAConv": ("pna", {"mean_log_degree": 1.5}),
    "PNAConv, no edge features": ("pna", {"mean_log_degree": 1.5, "use_edge_features": False}),
    "GPSConv": ("gps", {"heads": 2}),
    "GATConv": ("gat", {"heads": 2, "use_edge_features": True}),
    "GATv2Conv": ("gatv2", {"heads": 2, "use_edge_features": True}),
    "GeneralConv": ("general", {"aggregation": "max", "use_edge_features": True}),
}
WIDTH = 8
EDGE_WIDTH = 3
SIZES = (20, 7, 13)
STEPS = 10
ALPHA = 0.8
