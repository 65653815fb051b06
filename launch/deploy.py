"""Write the models.config and compose.yaml that serve a folder of exports.

tfzoo deploy --base=saved_models
"""

from absl import flags

import tfzoo
from tfzoo.launch import _cli

BASE = flags.DEFINE_string(
    "base", "saved_models", "A folder of exported models, or a run's folder."
)
BATCHING = flags.DEFINE_bool(
    "batching", None, "Let the server batch requests, which only row-wise signatures can take."
)


def main() -> None:
    _cli.start_tensorflow()
    names = tfzoo.serving.write_deployment(BASE.value, batching=BATCHING.value)
    start = tfzoo.serving.deployment.start_command(BASE.value)
    print(f"`{start}` in {BASE.value} serves: {', '.join(names)}")


if __name__ == "__main__":
    _cli.launch(main)
