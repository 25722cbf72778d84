"""One look for every figure, as SVG for the page and as PNG for Dagster and MLflow."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure

# Okabe and Ito's colours, which the common kinds of colour blindness tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
GREY = "#8A939B"
SIZE_IN = (5.2, 3.1)  # small enough to be legible on a phone
LONGEST_LABEL = 16
STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.prop_cycle": f"cycler('color', {list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9.5,
    "grid.color": "#E8EBEE",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a $ in a user's name is no formula
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    draw: Callable[[Axes], None]

    def svg(self) -> str:
        text = self._saved("svg").decode()
        # Its style sheet would apply to the whole page.
        return re.sub(r"<style.*?</style>", "", text[text.index("<svg") :], flags=re.DOTALL)

    def png(self) -> bytes:
        return self._saved("png", self.title)

    def _saved(self, kind: str, title: str = "") -> bytes:
        with mpl.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has more fonts
            figure = Figure(SIZE_IN, layout="constrained")
            self.draw(figure.subplots())
            if title:
                figure.suptitle(title, fontweight="bold", fontsize=10)
            figure.savefig(saved := io.BytesIO(), format=kind, dpi=130)
        return saved.getvalue()


def legend(axes: Axes) -> None:
    """Above the plot, where it hides nothing."""
    handles = axes.get_legend_handles_labels()[0]
    columns = 4 if sum(len(str(handle.get_label())) + 4 for handle in handles) < 50 else 2
    if len(handles) > 1:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, columnspacing=1)


def lines(axes: Axes, rows: pl.DataFrame, x: str, y: str, by: str) -> None:
    """A line for each value of `by`. The column names are the axis labels; nulls break a line."""
    for (name,), unsorted in rows.group_by(by, maintain_order=True):
        own = unsorted.sort(x)
        marker = "o" if own[y].count() <= 31 else ""
        axes.plot(
            own[x].to_numpy(), own[y].to_numpy(), label=f" {short(name)}", marker=marker, ms=3
        )
    axes.set(xlabel=x, ylabel=y)
    if rows.schema[x].is_temporal():
        time_axis(axes, rows[x])
    if (rows[y] >= 0).all():
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    legend(axes)


def bars(axes: Axes, values: Mapping[str, float], label: str, marked: Iterable[str] = ()) -> None:
    """Horizontal bars from the top down. If some are marked, the rest are grey."""
    marked = set(marked)
    colours = [COLOURS[0] if name in marked or not marked else GREY for name in values]
    drawn = axes.barh(list(values), list(values.values()), color=colours, height=0.65)
    axes.bar_label(drawn, fmt="{:.3g}" if max(values.values()) < 1000 else "{:,.0f}", padding=3)
    axes.margins(x=0.12)
    axes.set_xlabel(label)
    axes.invert_yaxis()
    axes.grid(False, axis="y")


def time_axis(axes: Axes, moments: pl.Series) -> None:
    """Few enough ticks to read, and whole days around days."""
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    if moments.dtype == pl.Date:
        days = date2num(moments.to_numpy())
        margin = max(1.5, np.ptp(days) / 50)
        axes.set_xlim(days.min() - margin, days.max() + margin)


def short(name: str) -> str:
    return name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 1]}…"


def hours_of_day(axes: Axes) -> None:
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3))
