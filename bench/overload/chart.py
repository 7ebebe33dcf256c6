# SPDX-License-Identifier: BSL-1.0
"""Draws each contender's goodput in every scenario, and its worst case, as SVG."""

from html import escape

from contenders import OURS, Contender
from tables import percent
from trials import Trial, worst_case

LEFT, FULL_WIDTH, TOP, PITCH = 180, 440, 66, 24
HIGHEST = 1.05  # Chance can put a share a little over 100%.


def x(share: float) -> float:
    return round(LEFT + FULL_WIDTH * min(share, HIGHEST), 1)


def text(at_x: float, at_y: float, content: str, style: str = "") -> str:
    return f'<text x="{at_x}" y="{at_y}" {style}>{escape(content)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def row(trials: list[Trial], who: Contender, y: float) -> list[str]:
    weight = 'font-weight="bold"' if who == OURS else ""
    marks = [text(LEFT - 8, y + 4, who.label, f'text-anchor="end" {weight}')]
    note = "not run in every scenario"
    if worst := worst_case(trials, who):
        note = f"{percent(worst[0])}: {worst[1]}"
        marks.append(line(x(0), y, x(worst[0]), y, "#5b9bd5" if who == OURS else "#bbb", 14))
    marks += [f'<circle cx="{x(share)}" cy="{y}" r="3.5" fill="#222" fill-opacity="0.55"/>'
              for trial in trials if (share := trial.share(who)) is not None]
    return [*marks, text(x(HIGHEST) + 12, y + 4, note, weight)]


def chart(trials: list[Trial], contenders: list[Contender]) -> str:
    ranked = sorted(contenders, key=lambda who: worst_case(trials, who) or (-1, ""), reverse=True)
    bottom = TOP + PITCH * len(ranked)
    marks = [
        text(8, 18, "Goodput under overload, as a share of what the dependency could give",
             'font-weight="bold"'),
        text(8, 34, f"Dots: the {len(trials)} scenarios, with one setting for all. "
                    "Bar: the worst of them."),
        text(x(HIGHEST) + 12, TOP - 6, "Worst case"),
    ]
    for share in (fifth / 5 for fifth in range(6)):
        marks += [line(x(share), TOP, x(share), bottom, "#ddd"),
                  text(x(share), TOP - 6, f"{share:.0%}", 'text-anchor="middle"')]
    for place, who in enumerate(ranked):
        marks += row(trials, who, TOP + PITCH * (place + 0.5))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{x(HIGHEST) + 250}" '
        f'height="{bottom + 12}" font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        *marks,
        "</svg>\n",
    ])
