"""Choosing a `tf.distribute` strategy, and what its workers must agree on."""

import functools
import os
from collections.abc import Callable

import tensorflow as tf

from tfzoo.data import Data
from tfzoo.errors import InputError, check_choice

NAMES = ("auto", "mirrored", "multi_worker")


def join_cluster(name: str) -> tf.distribute.Strategy | None:
    """The multi-worker strategy, if there is to be one. It must come before any other op."""
    check_choice("strategy", name, NAMES)
    in_slurm = int(os.environ.get("SLURM_STEP_NUM_TASKS", "1")) > 1
    if name == "mirrored" or not (os.environ.get("TF_CONFIG") or in_slurm):
        if name == "multi_worker":
            raise InputError("multi_worker needs TF_CONFIG, Slurm's srun, or --workers=N.")
        return None
    resolvers = tf.distribute.cluster_resolver
    if os.environ.get("TF_CONFIG"):
        return tf.distribute.MultiWorkerMirroredStrategy(resolvers.TFConfigClusterResolver())
    # This resolver insists on dealing out GPUs. It gets made-up ones; a task uses those it sees.
    slurm = resolvers.SlurmClusterResolver(gpus_per_node=4096, gpus_per_task=1, auto_set_gpu=False)
    cluster = slurm.cluster_spec()
    (kind, number) = slurm.get_task_info()
    gpus = {"GPU": len(tf.config.list_physical_devices("GPU"))}
    resolver = resolvers.SimpleClusterResolver(
        cluster, "", kind, number, num_accelerators=gpus, rpc_layer="grpc"
    )
    return tf.distribute.MultiWorkerMirroredStrategy(resolver)


def mirrored() -> tf.distribute.Strategy:
    """A replica on each GPU, or without any on each logical CPU device."""
    if tf.config.list_logical_devices("GPU"):
        return tf.distribute.MirroredStrategy()
    # Collective ops gain nothing on one CPU, and two strategies in a process share their keys.
    devices = [device.name for device in tf.config.list_logical_devices("CPU")]
    return tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())


def for_data(
    name: str, cluster: tf.distribute.Strategy | None, data: Data
) -> tf.distribute.Strategy:
    """By default all local GPUs for batched work, and one device for a full batch."""
    if data.batch_size is None and (cluster or name != "auto"):
        raise InputError(
            "This task trains on one full batch, which replicas cannot share. Train on one device "
            "or, unless it recommends items, sample it with --config.data.sampler=neighbors."
        )
    gpus = tf.config.list_logical_devices("GPU")
    if not cluster and (name == "mirrored" or (len(gpus) > 1 and data.batch_size)):
        return mirrored()
    return cluster or tf.distribute.get_strategy()


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Only the chief writes."""
    return not strategy.cluster_resolver or strategy.extended.should_checkpoint


def highest(strategy: tf.distribute.Strategy, value: int) -> int:
    """The largest of the workers' values. Each waits until all have called it."""
    if not strategy.cluster_resolver:
        return value
    return int(_gathering(strategy)(tf.constant([int(value)], tf.int64)))


@functools.cache
def _gathering(strategy: tf.distribute.Strategy) -> Callable[[tf.Tensor], tf.Tensor]:
    def gathered(value: tf.Tensor) -> tf.Tensor:
        context = tf.distribute.get_replica_context()
        own = tf.one_hot(
            context.replica_id_in_sync_group, context.num_replicas_in_sync, value[0], dtype=tf.int64
        )
        return tf.reduce_max(context.all_reduce("SUM", own))

    def on_every_replica(value: tf.Tensor) -> tf.Tensor:
        return strategy.experimental_local_results(strategy.run(gathered, (value,)))[0]

    return tf.function(on_every_replica, autograph=False)
