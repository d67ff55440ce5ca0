"""SVG bar and line charts."""

import math
from collections.abc import Mapping, Sequence
from html import escape

WIDTH, HEIGHT = 780, 380
LEFT, RIGHT, TOP, BOTTOM = 60, 620, 44, 330
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#777777", "#d55e00"]

# Maps the name of each series to one value per x-axis label.
Series = Mapping[str, Sequence[float]]


class _Canvas:
    """A chart's title, legend, x-axis labels, and y axis starting at zero."""

    def __init__(self, title: str, x_title: str, labels: Sequence[str], series: Series) -> None:
        maximum = max(value for values in series.values() for value in values)
        magnitude = 10 ** math.floor(math.log10(maximum / 5))
        step: float = next(magnitude * factor for factor in (1, 2, 5, 10) if maximum <= magnitude * factor * 6)
        step_count = math.ceil(maximum / step)
        self._axis_maximum = step_count * step
        self.elements: list[str] = []
        self.label_centers = [LEFT + (RIGHT - LEFT) * (i + 0.5) / len(labels) for i in range(len(labels))]

        self.draw_rectangle(0, 0, WIDTH, HEIGHT, "white")
        self.draw_text(LEFT, 22, title, "start")
        self.draw_text((LEFT + RIGHT) / 2, HEIGHT - 10, x_title)
        for value in (step * i for i in range(step_count + 1)):
            self.draw_rectangle(LEFT, self.scale_y(value), RIGHT - LEFT, 1, "#dddddd")
            self.draw_text(LEFT - 8, self.scale_y(value) + 4, f"{value:g}", "end")
        for i, name in enumerate(series):
            self.draw_rectangle(RIGHT + 16, TOP + 20 * i, 12, 12, COLOURS[i])
            self.draw_text(RIGHT + 34, TOP + 20 * i + 11, name, "start")
        for x, label in zip(self.label_centers, labels):
            self.draw_text(x, BOTTOM + 18, label)

    def scale_y(self, value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * value / self._axis_maximum

    def draw_text(self, x: float, y: float, text: str, anchor: str = "middle") -> None:
        self.elements.append(f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>')

    def draw_rectangle(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.elements.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'
        )

    def render_svg(self) -> str:
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
                'font-family="sans-serif" font-size="12">',
                *self.elements,
                "</svg>\n",
            ]
        )


def render_bar_chart(title: str, x_title: str, labels: Sequence[str], series: Series) -> str:
    canvas = _Canvas(title, x_title, labels, series)
    width = (RIGHT - LEFT) / len(labels) / (len(series) + 1)
    for i, values in enumerate(series.values()):
        for center, value in zip(canvas.label_centers, values):
            x, y = center + (i - len(series) / 2) * width, canvas.scale_y(value)
            canvas.draw_rectangle(x, y, width - 1, BOTTOM - y, COLOURS[i])
            canvas.draw_text(x + width / 2, y - 3, f"{value:.0f}")
    return canvas.render_svg()


def render_line_chart(title: str, x_title: str, labels: Sequence[str], series: Series) -> str:
    canvas = _Canvas(title, x_title, labels, series)
    for colour, values in zip(COLOURS, series.values()):
        points = " ".join(f"{x:.1f},{canvas.scale_y(value):.1f}" for x, value in zip(canvas.label_centers, values))
        canvas.elements.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
    return canvas.render_svg()
