"""Line charts as coordinates, which `chart.html` draws as SVG."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from taxostream.drift.summary import Point
from taxostream.feedback.events import Incident
from taxostream.registry import State
from taxostream_services.console.rendering import link, moment, seconds

_LEFT, _RIGHT, _TOP = 56, 1130, 26
_LABEL_WIDTH: Final = 84


class Mark(NamedTuple):
    x: float
    kind: str
    title: str
    href: str
    labelled: bool = True


class Chart(NamedTuple):
    bottom: int
    points: list[tuple[float, float]]
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]
    marks: list[Mark]
    left: int = _LEFT
    right: int = _RIGHT
    top: int = _TOP


def quality_chart(history: Sequence[Point], openings: Iterable[Incident], state: State) -> Chart:
    """Points are evenly spaced, since labels come in bursts and each point has as many."""
    times, values = [point.at for point in history], [point.accuracy for point in history]
    low, high = math.floor(min(values) * 5 - 0.01) / 5, math.ceil(max(values) * 5 + 0.01) / 5
    chart = _chart(times, values, max(0, low), min(1, high), 210, "{:.0%}")
    xs = [x for x, _ in chart.points]

    def version(x: float, name: str) -> Mark:
        return Mark(x, "version", f"Version {name}", link("/version", id=name))

    marks = [
        version(round((xs[at - 1] + xs[at]) / 2, 1), history[at].model)
        for at in range(1, len(history))
        if history[at].model != history[at - 1].model
    ]
    if state.serving and state.serving != history[-1].model:
        marks.append(version(_RIGHT, state.serving))
    for incident in openings:
        if (opened := seconds(incident.ts)) + 1 >= times[0]:
            x = xs[max(0, bisect_left(times, opened + 1) - 1)]
            title = f"Incident: {incident.signal} of {incident.categories[0]}"
            marks.append(Mark(x, "incident", title, link("/incident", id=incident.id)))
    last = {"version": -math.inf, "incident": -math.inf}
    for mark in sorted(marks):
        if room := mark.x - last[mark.kind] > _LABEL_WIDTH:
            last[mark.kind] = mark.x
        chart.marks.append(mark._replace(labelled=room))
    return chart


def traffic_chart(rates: Sequence[tuple[float, float]]) -> Chart:
    times, values = zip(*rates, strict=True)
    unit = 10 ** math.floor(math.log10(max(4, *values) / 4))
    high = 4 * unit * math.ceil(max(4, *values) / (4 * unit))
    return _chart(times, values, 0, high, 120, "{:,.0f}")


def _chart(
    times: Sequence[float], values: Sequence[float], low: float, high: float, bottom: int, form: str
) -> Chart:
    def y(value: float) -> float:
        return round(bottom - (bottom - _TOP) * (value - low) / (high - low), 1)

    last = len(times) - 1
    xs = [round(_LEFT + (_RIGHT - _LEFT) * at / last, 1) for at in range(last + 1)]
    levels = [low + (high - low) * step / 4 for step in range(5)]
    ticks = (last * step // 5 for step in range(5, -1, -1))
    named = {moment(times[at]): xs[at] for at in ticks}  # a time that repeats is named once
    return Chart(
        bottom,
        list(zip(xs, map(y, values), strict=True)),
        [(y(level), form.format(level)) for level in levels],
        [(x, name) for name, x in named.items()],
        [],
    )
