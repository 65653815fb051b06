"""Graphs as other libraries hold them, and as GraphML, GML and GEXF files."""

from tfzoo.data.formats import flags, tables
from tfzoo.data.formats.base import FORMATS, Flag, Format

# A graph says itself which are its ids, its edges' ends and its tables.
_SETTLED = ("nodes", "id", "source", "target", "graph_id", "graph_table")
_TABLES = FORMATS["tables"]

FORMATS["graph"] = Format(
    file=Flag("graph", "A GraphML, GML or GEXF file, whose attributes are the columns.", "file"),
    reader=f"{__name__}.networks:from_graph_file",
    predictor=f"{__name__}.networks:predict_graph",
    flags=(flags.WEIGHT,),
    training_flags=tuple(flag for flag in _TABLES.training_flags if flag.name not in _SETTLED),
    prediction_flags=_TABLES.prediction_flags,
    defaults=_TABLES.defaults,
)
