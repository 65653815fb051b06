"""Traffic speeds in Los Angeles and the Bay Area, and chickenpox in Hungary."""

import abc
import dataclasses
import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.builders.base import GraphBuilder
from tfzoo.data.builders.files import RawFile, github, local, pinned
from tfzoo.data.formats.readings import dcrnn_files
from tfzoo.data.formats.readings.sensor_edges import sensor_edges
from tfzoo.data.formats.readings.sensor_readings import read_series
from tfzoo.data.problems.forecast.data import ForecastData, from_series
from tfzoo.data.problems.forecast.options import taking_forecast_options
from tfzoo.data.problems.forecast.series import Series, Timeline
from tfzoo.data.registry import DATASETS
from tfzoo.errors import InputError, check_choice
from tfzoo.graphs.temporal import windows

_DRIVE = "https://drive.google.com/open?id=10FOTa6HXPqX8Pf5WRoRwcFnW9BrNZEIX"


def _dcrnn_graph(folder: str, name: str) -> RawFile:
    url = github("liyaguang/DCRNN", "602afd9", f"data/sensor_graph/{name}")
    return pinned(f"{folder}/{name}", url)


class Sensors(GraphBuilder):
    """One graph whose node states are each sensor's whole series."""

    @abc.abstractmethod
    def read_raw(self) -> tuple[Series, Any]:
        """The readings, and the edges as `sensor_edges` takes them."""

    def read(self) -> tfgnn.GraphTensor:
        series, edges = self.read_raw()
        self.info.metadata["ids"] = list(series.ids)
        self.info.metadata["timeline"] = dataclasses.asdict(series.timeline)
        return windows.window_graph(series.values, sensor_edges(edges, series.ids))

    def forecast_data(self, options: Mapping[str, Any], edges: bool = True) -> ForecastData:
        """The task, on the graph or on none."""
        graph = self.load()
        stored = self.info.metadata
        values = tf.transpose(graphs.states(graph.node_sets[graphs.NODES])).numpy()
        links = graph.edge_sets[graphs.EDGES]
        columns = {"source": links.adjacency.source, "target": links.adjacency.target}
        columns["weight"] = graphs.edge_weight(links)
        kept = {name: column.numpy()[: None if edges else 0] for name, column in columns.items()}
        series = Series(values, stored["ids"], Timeline(**stored["timeline"]))
        return from_series(series, kept, options, credit=self.CREDIT)


class LosLoop(Sensors):
    """METR-LA's first week. "los_loop" has T-GCN's symmetric graph, any other name DCRNN's."""

    CREDIT = "Los-loop by Zhao et al. 2019; sensors and directed graph by Li et al. 2018"

    def files(self) -> Mapping[str, RawFile]:
        speeds, symmetric = (
            pinned(f"los_loop/{name}", github("lehaifeng/T-GCN", "219a234", f"data/{name}"))
            for name in ("los_speed.csv", "los_adj.csv")
        )
        directed = _dcrnn_graph("metr_la_graph", "adj_mx.pkl")
        return {"speeds": speeds, "graph": symmetric if self.dataset == "los_loop" else directed}

    def read_raw(self) -> tuple[Series, Any]:
        speeds = pd.read_csv(self.paths["speeds"])
        edges = self.paths["graph"]
        timeline = Timeline("second", pd.Timestamp("2012-03-01").timestamp(), 300)
        if edges.suffix == ".csv":
            edges = dcrnn_files.matrix_edges(np.loadtxt(edges, delimiter=","), list(speeds))
        return Series(speeds.to_numpy(np.float32), list(speeds), timeline), edges


class DcrnnTraffic(Sensors):
    """The full METR-LA or PEMS-BAY. A speed of zero is a missing reading."""

    CREDIT = "Li, Yu, Shahabi and Liu 2018"

    def files(self) -> Mapping[str, RawFile]:
        name = self.dataset
        graph = {"metr_la": "adj_mx.pkl", "pems_bay": "adj_mx_bay.pkl"}
        return {
            "speeds": RawFile(f"{name}/{name.replace('_', '-')}.h5", _DRIVE),
            "graph": _dcrnn_graph(f"{name}_graph", graph[name]),
        }

    def locate(self, file: RawFile, raw_dir: str | os.PathLike[str] | None) -> Path:
        if file.url == _DRIVE and not local(file.path, raw_dir):
            raise InputError(
                f"{file.path} is not in the data folder, and takes a browser to download from "
                f"{_DRIVE}. Put it in a folder and name that with --data_dir or TFZOO_DATA_DIR."
            )
        return super().locate(file, raw_dir)

    def read_raw(self) -> tuple[Series, Any]:
        return read_series(self.paths["speeds"]), self.paths["graph"]


class Chickenpox(Sensors):
    """Weekly values of 20 counties. The publisher standardised them over the whole period."""

    CREDIT = "Rozemberczki et al. 2021"

    def files(self) -> Mapping[str, RawFile]:
        repository = "benedekrozemberczki/pytorch_geometric_temporal"
        url = github(repository, "adefe44", "dataset/chickenpox.json")
        return {"all": pinned("chickenpox/chickenpox.json", url)}

    def read_raw(self) -> tuple[Series, Any]:
        raw = json.loads(self.paths["all"].read_text(encoding="utf-8"))
        ids = sorted(raw["node_ids"], key=raw["node_ids"].get)
        edges = pd.DataFrame(np.array(ids)[raw["edges"]], columns=["source", "target"])
        return Series(np.array(raw["FX"], np.float32), ids), edges


@taking_forecast_options
def _los_loop(data_dir: Any, adjacency: str = "symmetric", **options: Any) -> ForecastData:
    check_choice("adjacency", adjacency, ("symmetric", "directed", "none"))
    builder = LosLoop("los_loop_directed" if adjacency == "directed" else "los_loop", data_dir)
    options = {"scaling": "global", "scored_steps": 3, **options}
    return builder.forecast_data(options, edges=adjacency != "none")


@taking_forecast_options
def _traffic(name: str, data_dir: Any, **options: Any) -> ForecastData:
    options = {"scaling": "global", "missing": 0, **options}
    return DcrnnTraffic(name, data_dir).forecast_data(options)


@taking_forecast_options
def _chickenpox(data_dir: Any, **options: Any) -> ForecastData:
    options = {"steps": 4, "horizon": 1, "fractions": (0.1, 0.1), "scaling": "global", **options}
    return Chickenpox("chickenpox", data_dir).forecast_data(options)


DATASETS.update(los_loop=_los_loop, chickenpox=_chickenpox)
for _name in ("metr_la", "pems_bay"):
    DATASETS[_name] = functools.partial(_traffic, _name)
