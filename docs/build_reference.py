"""Writes reference.md from the docstrings: `python docs/build_reference.py`."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cuprep
from cuprep.base.registry import MODULES

PAGE = Path(__file__).with_name("reference.md")
ON_DASK = (
    PAGE.with_name("scale.md")
    .read_text()
    .partition("## What each name costs")[2]
    .partition("\n## ")[0]
)
INTRODUCTION = """# Reference

Every public name, from its docstring. [Choosing a method](choosing.md) leads from a task to a name.
To change this page, edit the docstring and run `python docs/build_reference.py`."""

# By the second part of a name's module path.
AREAS = {
    "auto": "Whole tables",
    "compose": "Whole tables",
    "reporting": "Whole tables",
    "statistics": "Statistics",
    "cleaning": "Cleaning",
    "integration": "Integration",
    "reduction": "Reduction",
    "transformation": "Transformation",
    "clustering": "Clustering",
    "balancing": "Balancing",
    "plot": "Plots",
    "runtime": "Settings",
}
LISTS = {"Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns", "See Also"}


def public_names() -> dict[str, dict[str, Any]]:
    """The names of each area, with what they stand for."""
    areas: dict[str, dict[str, Any]] = {title: {} for title in AREAS.values()}
    for name, module in MODULES.items():
        areas[AREAS[module.split(".")[1]]][name] = getattr(cuprep, name)
    plot = importlib.import_module("cuprep.plot")
    areas["Plots"] = {f"plot.{name}": getattr(plot, name) for name in plot.__all__}
    return areas


def signature(name: str, value: Any) -> str:
    """Without annotations, whose text varies with the version of Python."""
    bare = [
        each.replace(annotation=each.empty) for each in inspect.signature(value).parameters.values()
    ]
    text = re.sub(r"<class '(.*?)'>", r"\1", f"cuprep.{name}{inspect.Signature(bare)}")
    return textwrap.fill(text, 100, subsequent_indent="    ", break_on_hyphens=False)


def methods(value: type) -> list[str]:
    """Less those that every scikit-learn estimator has."""
    common = re.compile(r"_|set_|get_params|get_metadata_routing")
    return [name for name, _ in inspect.getmembers(value, callable) if not common.match(name)]


def prose(text: str) -> str:
    """Markdown that shows `*` and `<` as they are, outside code."""
    return re.sub(r"(`[^`]*`)|([*<])", lambda found: found[1] or "\\" + found[2], text)


def bullets(section: str) -> Iterator[str]:
    for item in re.split(r"\n(?=\S)", section):
        head, _, meaning = item.partition("\n")
        name, _, kind = head.partition(" : ")
        label = f"`{name}` ({prose(kind)})" if kind else prose(head)
        yield f"- {label}: {prose(' '.join(meaning.split()))}" if meaning else f"- {label}"


def entry(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}"
    yield f"```text\n{signature(name, value)}\n```"
    summary, *rest = re.split(r"\n+([A-Z][\w ]+)\n-{3,}\n", inspect.cleandoc(value.__doc__))
    summary, prompt, example = summary.partition("\n>>> ")
    yield prose(summary.strip())
    if prompt:
        rest += ["Examples", f">>> {example}"]
    if f"`{name}`" in ON_DASK:
        yield "It also takes [Dask collections](scale.md#what-each-name-costs)."
    if inspect.isclass(value):
        yield "**Methods:** " + ", ".join(f"`{method}`" for method in methods(value))
    for title, section in zip(rest[::2], rest[1::2], strict=True):
        yield f"**{title}**"
        if title == "Examples":
            yield f"```python\n{section}\n```"
        else:
            yield "\n".join(bullets(section)) if title in LISTS else prose(section)


def build() -> str:
    index, body = ["| area | names |", "|---|---|"], []
    for title, names in public_names().items():
        links = (f"[`{name}`](#{name.lower().replace('.', '')})" for name in names)
        index.append(f"| {title} | {', '.join(links)} |")
        body += [f"## {title}", *(block for item in names.items() for block in entry(*item))]
    return "\n\n".join([INTRODUCTION, "\n".join(index), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(build(), encoding="utf-8")
