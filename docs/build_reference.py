"""Writes reference.md from the docstrings, and the table in sources.md.

Run `python docs/build_reference.py`.
"""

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
SOURCES = PAGE.with_name("sources.md")
INTRODUCTION = """# Reference

Every public name, from its docstring. [Choosing a method](choosing.md) leads from a task to a name.
To change this page, edit the docstring and run `python docs/build_reference.py`."""

# By the second part of a name's module path.
AREAS = {
    "auto": "Whole tables",
    "compose": "Whole tables",
    "accelerated": "Whole tables",
    "reporting": "Whole tables",
    "statistics": "Statistics",
    "cleaning": "Cleaning",
    "integration": "Integration",
    "reduction": "Reduction",
    "transformation": "Transformation",
    "clustering": "Clustering",
    "balancing": "Balancing",
    "serving": "Serving",
    "plot": "Plots",
    "runtime": "Settings",
}
LISTS = {"Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns", "See Also"}

WAYS = {
    "passes": "in passes",
    "sample": "on a sample",
    "columns": "by columns",
    "rows": "on all rows",
}
# An estimator declares its own. Any other function that takes a table needs all its rows.
WAYS_OF_FUNCTIONS = {
    **dict.fromkeys(
        ["covariance", "correlation", "chi2_matrix", "drop_missing", "drift"], "passes"
    ),
    **dict.fromkeys(["describe", "information_gain"], "columns"),
    **dict.fromkeys(["sample", "report"], "sample"),
}
SHARED_ON_DASK = {"describe", "duplicated", "drop_duplicates", "sample"}
SHARED_ON_DASK |= {"contingency_table", "chi2_test"}


def way_of(name: str) -> str | None:
    """How a name reads a table that is not in memory. Settings, plots and composites have none."""
    if name not in MODULES or MODULES[name].split(".")[1] in ("runtime", "compose", "serving"):
        return None
    return getattr(getattr(cuprep, name), "_reads", WAYS_OF_FUNCTIONS.get(name, "rows"))


def sources_page() -> str:
    """The page, with a row for the names that are alike in every respect."""
    rows: dict[tuple[str, ...], list[str]] = {}
    for name in sorted(MODULES, key=str.lower):
        if way := way_of(name):
            value = getattr(cuprep, name)
            is_shared = getattr(value, "_is_distributed", name in SHARED_ON_DASK)
            is_shared |= way == "passes" and name not in ("drop_missing", "ReservoirSampler")
            traits = hasattr(value, "partial_fit"), is_shared
            rows.setdefault((way, *("yes" * x for x in traits)), []).append(f"`{name}`")
    lines = ["", "| names | way | `partial_fit` | on Dask's workers |", "|---|---|---|---|"]
    for way, *traits in sorted(
        rows, key=lambda key: (list(WAYS).index(key[0]), [not x for x in key])
    ):
        lines.append(f"| {' | '.join([', '.join(rows[way, *traits]), WAYS[way], *traits])} |")
    table = "\n".join(["", *lines, "", ""])
    return re.sub(
        r"(?s)(?<=this table. -->).*?(?=<!--)", lambda _: table, SOURCES.read_text("utf-8")
    )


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
    text = re.sub(r"<function (\w+) at \w+>", r"\1", text)
    return textwrap.fill(text, 100, subsequent_indent="    ", break_on_hyphens=False)


def methods(value: type) -> list[str]:
    """Less those that every scikit-learn estimator has."""
    common = re.compile(r"_|set_|onnx_|get_params|get_metadata_routing")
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
    if way := way_of(name):
        yield f"It takes [a table past memory](sources.md#how-each-name-fits) {WAYS[way]}."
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
    SOURCES.write_text(sources_page(), encoding="utf-8")
