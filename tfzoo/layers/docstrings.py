"""Completes a layer's docstring, so that `help` explains its inherited arguments too."""

import inspect
import re
import textwrap

_ARGS = re.compile(r"^Args:\n((?:  .*\n)+)\n?", re.MULTILINE)
_LATER_SECTION = re.compile(r"^(?=(?:Attributes|Raises|Example):\n)|\Z", re.MULTILINE)
_KERAS = "**kwargs: For `tf.keras.layers.Layer`, such as `name` and `dtype`."


def documented_arguments(doc: str | None) -> dict[str, str]:
    """The entries of a docstring's `Args:` section by name, each as one line.

    Args:
      doc: In Google's style.
    """
    section = _ARGS.search(inspect.cleandoc(doc or "") + "\n")
    entries = re.split(r"\n(?=  \S)", section[1]) if section else []
    return {entry.split(":")[0].strip(): " ".join(entry.split()) for entry in entries}


def accepted_arguments(cls: type) -> dict[str, inspect.Parameter]:
    """A constructor's own parameters, and the options that its `**kwargs` pass on to its bases.

    Args:
      cls: A layer.
    """
    accepted: dict[str, inspect.Parameter] = {}
    constructors = [vars(base)["__init__"] for base in _bases(cls) if "__init__" in vars(base)]
    for depth, constructor in enumerate(constructors):
        _, *parameters = inspect.signature(constructor).parameters.values()
        for parameter in parameters:
            # What a base requires, or takes by position, its subclass gives it.
            is_option = parameter.kind == parameter.KEYWORD_ONLY
            is_option = is_option and parameter.default is not parameter.empty
            is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if is_named and (is_option or not depth):
                accepted.setdefault(parameter.name, parameter)
    return accepted


def with_inherited_arguments(cls: type) -> str:
    """The class's docstring, with an entry for each of its `accepted_arguments`.

    Args:
      cls: A layer that has a docstring.
    """
    own = documented_arguments(cls.__doc__)
    known: dict[str, str] = {}
    for base in reversed(_bases(cls)):
        known.update(documented_arguments(base.__doc__))
    in_signature = inspect.signature(cls.__init__).parameters  # type: ignore[misc]
    entries = []
    for name, parameter in accepted_arguments(cls).items():
        entry = known.get(name)
        is_hidden = name not in in_signature and name not in own and parameter.default is not None
        if entry and is_hidden and " Default: `" not in entry:
            entry += f" Default: `{parameter.default!r}`."
        entries += [entry] if entry else []
    lines = [textwrap.fill(e, 96, initial_indent="  ", subsequent_indent="    ") for e in entries]
    section = "\n".join(["Args:", *lines, f"  {_KERAS}\n\n"])
    rest = _ARGS.sub("", inspect.cleandoc(cls.__doc__ or "") + "\n\n")
    return _LATER_SECTION.sub(lambda _: section, rest, count=1).strip()


def _bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base.__module__.startswith("tfzoo.")]
