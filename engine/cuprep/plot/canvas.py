"""Where a picture goes, and how the caller's text gets onto it unchanged."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from cuprep_kernels.runtime.arrays import ceil_div

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
SMALL: dict[str, Any] = {"fontsize": "small", **LITERAL}
COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")  # C7 is grey
GREY = "0.65"
ALERT = "C3"
MOST_PANELS = 24

Panels: TypeAlias = Axes | Sequence[Axes] | np.ndarray | None
"""An `ax` argument. None asks for a new figure."""


class Canvas(NamedTuple):
    panels: list[Axes]
    is_ours: bool

    def finished(self, *notes: str) -> Figure:
        """Return the figure, with a line below the picture for each thing that it leaves out."""
        figure: Any = self.panels[0].figure.figure  # past any subfigure
        text, style = "\n".join(filter(None, notes)), {"alpha": 0.7, **SMALL}
        if text and self.is_ours:
            figure.supxlabel(text, **style)
        elif text:
            ax = self.panels[-1]
            below: Any = ("axes fraction", ax.xaxis.label)
            ax.annotate(
                text, (1, 0), (0, -4), below, "offset points", ha="right", va="top", **style
            )
        return figure


def canvas(ax: Panels, size: tuple[float, float], count: int = 1) -> Canvas:
    """Return so many panels of this size in inches. One given Axes is divided among them."""
    across = min(count, 2 if count == 4 else 3 if count <= 9 else 4)
    down = ceil_div(count, across)
    if ax is None:
        from matplotlib import pyplot

        inches = max(size[0] * across, 5), size[1] * down + 0.4
        figure = pyplot.figure(figsize=inches, layout="constrained")
        panels = [figure.add_subplot(down, across, i + 1) for i in range(count)]
    else:
        panels = list(np.array(ax, object).ravel())
        if not all(isinstance(panel, Axes) for panel in panels):
            raise TypeError(f"ax must be Matplotlib Axes, and is a {type(ax).__name__}")
        if len(panels) == 1 < count and (place := panels[0].get_subplotspec()):
            whole, grid = panels[0], place.subgridspec(down, across)
            whole.set_visible(False)
            panels = [whole.figure.add_subplot(grid[i]) for i in range(count)]
        if len(panels) < count:
            raise ValueError(
                f"the picture has {count} panels, and ax has {len(panels)}: "
                "give more Axes, or fewer columns"
            )
    for panel in panels[:count]:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize="small")
    return Canvas(panels[:count], ax is None)


def short(value: object, width: int = 28) -> str:
    """Return one printable line. A long one loses its middle, as names often differ at the end."""
    text = "".join(c if c.isprintable() else " " for c in str(value))
    if not text.strip():
        return repr(text[:3])
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - (width + 1) // 2 :]}"


def cut_note(shown: int, total: int, which: str = "first", what: str = "columns") -> str:
    return f"Showing the {which} {shown:,} of {total:,} {what}." if shown < total else ""


def percent(share: float) -> str:
    """Return a percentage that is never 0% for some, or 100% for not all."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0%", "%")


def title(ax: Axes, name: object, remark: str = "") -> None:
    ax.set_title("\n".join(filter(None, [short(name, 32), remark])), fontsize="medium", **LITERAL)


def list_down(ax: Axes, names: Sequence[str]) -> None:
    """Write a name at each whole y, from the top."""
    ax.set_yticks(range(len(names)), names, **SMALL)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def count_along(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))


def legend(
    ax: Axes,
    handles: Iterable[Artist | tuple[Artist, ...]],
    names: Sequence[str],
    heading: str = "",
    **place: Any,
) -> None:
    """Names go in afterwards, as Matplotlib would drop those that start with an underscore."""
    place = place or {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    box = ax.legend(list(handles), ["-"] * len(names), fontsize="small", frameon=False, **place)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)
    box.set_title(heading)
    box.get_title().set(**SMALL)
