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
    sections: dict[str, Iterable[str]] = {
        "Models": tfzoo.models.entries(),
        "Data sets": tfzoo.data.dataset_names(),
        "Recipes": tfzoo.training.recipe_names(),
    }
    for title, names in sections.items():
        listed = textwrap.fill(", ".join(sorted(names)), 96, break_on_hyphens=False)
        print(f"{title}:\n{textwrap.indent(listed, '  ')}")
    found = sorted({file.parents[2] for file in Path(BASE.value).glob("*/[0-9]*/*/tfzoo.json")})
    print(f"Pretrained models in {BASE.value}:{'' if found else ' none'}")
    for folder in found:
        manifest = tfzoo.serving.read_manifest(folder)
        test = (manifest["metrics"] or {}).get("test", {})
        scores = [f"{name} {value:.3f}" for name, value in test.items() if name != "loss"][:2]
        print(
            f"  {folder.name}: {', '.join([manifest['model']['spec']['task'] + ' task', *scores])}"
        )


if __name__ == "__main__":
    _cli.launch(main)
