import os
import tempfile

import hypothesis
import pytest

from tests.support import DATA

_CACHE = tempfile.TemporaryDirectory(prefix="tfzoo-cache-")

# Set before TensorFlow loads, and inherited by subprocesses: no test leaves this machine.
os.environ.update(
    NO_GCE_CHECK="true",
    TF_CPP_MIN_LOG_LEVEL="3",
    TFZOO_CACHE_DIR=_CACHE.name,
    TFZOO_DATA_MIRROR="http://127.0.0.1:9",
)

# A test that wants the real data sets asks for the fixture.
os.environ.pop("TFZOO_DATA_DIR", None)

import tfzoo  # noqa: E402, F401

hypothesis.settings.register_profile(
    "quick",
    max_examples=12,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")


def pytest_configure():
    import tensorflow as tf

    # For the tests of distribution strategies; all else runs on the first.
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


@pytest.fixture(autouse=True)
def _seeded():
    import tensorflow as tf

    tf.keras.utils.set_random_seed(0)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets."""
    if not DATA:
        pytest.skip("needs the real data sets: name their folder in TFZOO_DATA_DIR")
    return DATA
