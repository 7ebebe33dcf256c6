# SPDX-License-Identifier: BSL-1.0
"""Judges each row from its samples, and renders the table and the chart."""

import math
from dataclasses import dataclass
from html import escape
from statistics import median

from rows import Row


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def quantity(value, metric):
    if metric == "imbalance" or metric.endswith("refused"):
        return f"{number(value * 100)}%"
    if metric in ("memory", "allocations"):
        return number(value) + (" B" if metric == "memory" else "")
    for unit, size in ("s", 1e9), ("ms", 1e6), ("us", 1e3):
        if abs(value) >= size:
            return f"{number(value / size)} {unit}"
    return f"{number(value)} ns"


@dataclass
class Result:
    row: Row
    ours: str = ""
    rivals: str = ""
    scores: tuple = ()  # One a round, in the terms of the goal.
    verdict: str = "failed"

    def show(self, score):
        if self.row.goal.kind == "ratio":
            return f"{number(round(score, 2))}x"
        sign = "+" if self.row.goal.kind == "extra" and score >= 0 else ""
        return sign + quantity(score, self.row.metric)

    def cells(self):
        goal = self.row.goal
        score = spread = ""
        if self.scores:
            score = self.show(median(self.scores))
            spread = f"{self.show(min(self.scores))} to {self.show(max(self.scores))}"
        target = ("≥ " if goal.kind == "ratio" else "≤ ") + self.show(goal.limit)
        return self.row.name, self.ours, self.rivals, score, spread, target, self.verdict


def judge(row, samples, failed):
    """`samples` maps a case to its metrics in each round. The best rival is the one with the best
    median, and each score compares two figures from the same round."""
    if failed.keys() & {row.ours, *row.others}:
        return Result(row)

    def figures(case):
        return [metrics[row.metric] for metrics in samples[case]]

    def typical(case):
        text = quantity(median(figures(case)), row.metric)
        if dict(case.settings).get("policy") != "caller_runs":
            return text
        return f"{text} (caller ran {median(m['caller_share'] for m in samples[case]):.0%})"

    rivals = sorted(filter(samples.get, row.rivals), key=lambda case: median(figures(case)))
    shown = (f"{case.label or case.peer} {typical(case)}"
             for case in (*rivals, *filter(samples.get, row.beside)))
    result = Result(row, typical(row.ours), ", ".join(shown))

    if row.goal.kind == "value":
        result.scores = figures(row.ours)
    elif rivals:
        pairs = zip(figures(row.ours), figures(rivals[0]))
        is_ratio = row.goal.kind == "ratio"
        result.scores = [rival / ours if is_ratio else ours - rival for ours, rival in pairs]
    else:
        result.verdict = "no peer ran"
        return result

    score, limit = median(result.scores), row.goal.limit
    met = score >= limit if row.goal.kind == "ratio" else score <= limit
    result.verdict = "met" if met else "missed"
    if len(rivals) < len(row.rivals):
        result.verdict += " (some peers)"
    return result


def table(sections, preamble):
    lines = [preamble]
    for title, results in sections.items():
        lines += ["", f"### {title}", ""]
        lines += ["| Work | Spillway | Against, best first | Median | Range | Goal | Result |"]
        lines += ["|---|--:|---|--:|--:|--:|---|"]
        lines += [f"| {' | '.join(result.cells())} |" for result in results]
    return "\n".join(lines) + "\n"


def chart(sections):
    """A bar for each ratio, from 1x on a logarithmic axis, with its range and its goal."""
    left, octave, pitch, lowest, highest = 380, 60, 16, -3, 5
    right = left + octave * (highest - lowest)

    def x(ratio):
        return round(left + octave * (min(max(math.log2(ratio), lowest), highest) - lowest), 1)

    def text(at_x, at_y, content, style=""):
        return f'<text x="{at_x}" y="{at_y}" {style}>{escape(content)}</text>'

    def line(x1, y1, x2, y2, colour, width=1):
        return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'

    marks, y = [], 56
    for title, results in sections.items():
        drawn = [result for result in results if result.row.goal.kind == "ratio" and result.scores]
        if drawn:
            y += pitch + 8
            marks.append(text(8, y + 4, title, 'font-weight="bold"'))
        for result in drawn:
            y += pitch
            score, goal = median(result.scores), x(result.row.goal.limit)
            colour = "#5b9bd5" if result.verdict.startswith("met") else "#f0923b"
            marks += [
                text(left - 8, y + 4, result.row.name, 'text-anchor="end"'),
                line(x(1), y, x(score), y, colour, 10),
                line(x(min(result.scores)), y, x(max(result.scores)), y, "#444"),
                line(goal, y - 7, goal, y + 7, "black", 2),
                text(right + 8, y + 4, f"{result.show(score)} {result.verdict}"),
            ]

    axis = [
        text(8, 18, "How many times better Spillway is than the best peer", 'font-weight="bold"'),
        text(8, 34, "Bar: median, blue if the goal is met. Line: range of the rounds. Tick: goal."),
    ]
    for ratio in (2**power for power in range(lowest, highest + 1)):
        axis.append(line(x(ratio), 62, x(ratio), y + 10, "#888" if ratio == 1 else "#ddd"))
        axis.append(text(x(ratio), 56, f"{ratio:g}x", 'text-anchor="middle"'))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{right + 160}" height="{y + 20}" '
        'font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        *axis,
        *marks,
        "</svg>\n",
    ])
