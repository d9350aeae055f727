"""Draw each figure against its target."""

from html import escape

AT_LEAST, AT_MOST = "≥", "≤"
TARGETS = {
    "20 ms a connection: one slot, pushes per task": (AT_MOST, 1.05),
    "20 ms a connection: one slot, x plain git": (AT_LEAST, 1.5),
    "20 ms a connection: eight slots, x plain git": (AT_LEAST, 6),
    "send to answer, x faster than swarmly": (AT_LEAST, 4),
    "10 clones: x one clone": (AT_LEAST, 6),
    "10 clones: a sender's p95 wait, in pushes": (AT_MOST, 6),
    "compacted 100,000: a task, x that with 100": (AT_MOST, 1.5),
    "flat at 10,000: one slot, x plain git": (AT_LEAST, 3),
    "list, x the imports": (AT_MOST, 1.5),
    "show, x the imports": (AT_MOST, 1.5),
    "send, x the imports and a push": (AT_MOST, 1.5),
    "1,000 tasks by --each: x one send": (AT_MOST, 5),
    "a send with 1,000 small files: x one with 100": (AT_MOST, 3),
    "a file of 90 MiB, work: MB more": (AT_MOST, 110),
    "a ready task beside 5,000 that wait for others, x beside none": (AT_MOST, 1.5),
    "idle, its second minute: CPU with git's, %": (AT_MOST, 1),
    "disk of a worker's clone and state, KB a task": (AT_MOST, 10),
}
_LEFT, _UNIT, _LONGEST, _TOP, _ROW = 330, 150, 2, 34, 24


def chart(figures):
    """An SVG in which a longer bar is better, and one that reaches the line meets its target."""
    measured = [name for name in TARGETS if name in figures]
    goal, end = _LEFT + _UNIT, _LEFT + _UNIT * _LONGEST
    width, height = end + 170, _TOP + _ROW * len(measured) + 8
    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for row, name in enumerate(measured):
        (sign, target), value, y = TARGETS[name], figures[name], _TOP + _ROW * row
        share = value / target if sign == AT_LEAST else target / max(value, 1e-9)
        length, colour = _UNIT * min(share, _LONGEST), "#2b7bba" if share >= 1 else "#e08a1e"
        verdict = f"{value:.2f} ({sign} {target}){'' if share >= 1 else ' missed'}"
        shapes += [
            f'<text x="{_LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{_LEFT}" y="{y}" width="{length:.0f}" height="17" fill="{colour}"/>',
            f'<text x="{end + 8}" y="{y + 13}">{verdict}</text>',
        ]
    shapes += [
        f'<path d="M{goal} {_TOP - 8}V{height - 6}" stroke="black" stroke-dasharray="4 3"/>',
        f'<text x="{goal}" y="18" text-anchor="middle">target</text>',
        f'<text x="{end}" y="18" text-anchor="middle">{_LONGEST}x better, or more</text>',
    ]
    size = f'width="{width}" height="{height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *shapes, "</svg>\n"])
