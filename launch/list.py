"""List the models, data sets, recipes and pretrained models."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

from absl import flags

import tfzoo
from tfzoo.launch import _cli

BASE = flags.DEFINE_string("base", "saved_models", "A folder of exported models.")


def main() -> None:
    _cli.start_tensorflow()
    manifests = Path(BASE.value).glob("*/[0-9]*/assets.extra/tfzoo.json")
    sections: dict[str, Iterable[str]] = {
        "Models": tfzoo.models.entries(),
        "Data sets": tfzoo.data.DATASETS,
        "Recipes": tfzoo.training.recipe_names(),
        f"Pretrained models in {BASE.value}": {path.parents[2].name for path in manifests},
    }
    for title, names in sections.items():
        listed = textwrap.fill(", ".join(sorted(names)) or "none", 96, break_on_hyphens=False)
        print(f"{title}:\n{textwrap.indent(listed, '  ')}")


if __name__ == "__main__":
    _cli.launch(main)
