"""The page's components. All their text is plain, and the template escapes it."""

import base64
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

# The CSS class that colours a mark.
type Style = Literal["primary", "light", "neutral", "warning"]

_THUMBNAIL_SIZE = (160, 160)


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The remaining columns hold numbers.
    text_column_count: int = 1
    kind = "table"


@dataclass(frozen=True)
class Bar:
    label: str
    # None draws no mark.
    value: float | None
    text: str
    style: Style = "primary"
    low: float | None = None
    high: float | None = None
    note: str = ""


@dataclass(frozen=True)
class BarChart:
    """Horizontal bars from zero or, with `has_dots`, point estimates. `unit` names what the values measure."""

    bars: Sequence[Bar]
    unit: str
    legend: Sequence[tuple[Style, str]] = ()
    has_dots: bool = False
    kind = "bars"

    def get_offset(self, value: float) -> float:
        """The position of `value` on the axis, in percent."""
        values = [0, *(x for bar in self.bars for x in (bar.value, bar.low, bar.high) if x is not None)]
        return round(100 * (value - min(values)) / (max(values) - min(values) or 1), 2)


@dataclass(frozen=True)
class Line:
    label: str
    points: Sequence[tuple[float, float]]
    style: Style = "primary"
    has_dots: bool = False


@dataclass(frozen=True)
class Axis:
    title: str
    format_tick: Callable[[float], str]
    # Without limits, the axis runs from zero to a round number.
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class LineChart:
    lines: Sequence[Line]
    x_axis: Axis
    y_axis: Axis
    kind = "lines"

    @cached_property
    def limits(self) -> list[tuple[float, float]]:
        return [
            axis.limits or (0, _round_up(max(point[index] for line in self.lines for point in line.points)))
            for index, axis in enumerate((self.x_axis, self.y_axis))
        ]

    def get_ticks(self, axis_index: int) -> list[str]:
        low, high = self.limits[axis_index]
        return [(self.x_axis, self.y_axis)[axis_index].format_tick(x) for x in (low, (low + high) / 2, high)]

    def get_offsets(self, line: Line) -> list[tuple[float, float]]:
        """Each point's distance from the left and the top, in percent."""
        (left, right), (bottom, top) = self.limits
        return [
            (round(100 * (x - left) / (right - left), 1), round(100 * (top - y) / (top - bottom), 1))
            for x, y in line.points
        ]


@dataclass(frozen=True)
class HeatMap:
    """`cells` maps a row and a column to a text and the value that shades it."""

    rows: Sequence[str]
    columns: Sequence[str]
    cells: dict[tuple[str, str], tuple[str, float]]
    unit: str
    kind = "heat_map"

    def get_shade(self, value: float | None) -> float:
        """From 0 for the lowest value to 1 for the highest. None is an empty cell."""
        values = [shade for _, shade in self.cells.values()]
        return 0 if value is None else round((value - min(values)) / (max(values) - min(values) or 1), 3)


@dataclass(frozen=True)
class Item:
    name: str
    note: str
    value: str = ""
    thumbnail: str | None = None


@dataclass(frozen=True)
class ItemList:
    items: Sequence[Item]
    heading: str = ""
    is_gallery: bool = False
    kind = "items"


@dataclass(frozen=True)
class Card:
    """`title` is neutral, or a finding computed from `contents`. `description` gives the method and the sample."""

    key: str
    title: str
    description: str
    contents: Sequence[Table | BarChart | LineChart | HeatMap | ItemList] = ()
    caption: str = ""
    is_wide: bool = False
    is_assumption: bool = False


def create_thumbnail(path: str | None) -> str | None:
    """A data URL, or None if `path` is not a readable image: a bad image must not fail a run."""
    if not path:
        return None
    from PIL import Image, ImageOps

    try:
        if not Path(path).is_file():
            return None
        with Image.open(path, formats=["JPEG", "PNG", "WEBP", "GIF", "BMP"]) as original:
            original.thumbnail(_THUMBNAIL_SIZE)
            image = ImageOps.exif_transpose(original).convert("RGBA")
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return None
    buffer = io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB").save(buffer, "JPEG")
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def _round_up(value: float) -> float:
    """The smallest round number that is at least `value`, and whose half is round too."""
    magnitude = 10.0 ** math.floor(math.log10(value)) if value > 0 else 1
    return next(step * magnitude for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * magnitude >= value)
