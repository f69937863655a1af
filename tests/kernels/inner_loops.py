"""Counts the float64 instructions in a compiled kernel's loops over cells."""

import re

import numpy as np
from scipy.sparse.csgraph import connected_components

_FLOAT64 = re.compile(r"(?!ld\.|st\.|mov\.|selp\.)\w[\w.]*\.f64\b")  # these four only move bits
_CELLS = re.compile(r"ld(?:\.global)?(?:\.nc)?(?:\.v(\d))?\.[fbu]32\b")


def _blocks(ptx):
    """The straight runs of instructions, and a matrix of which can follow which."""
    blocks, labels = [[]], {}
    for line in map(str.strip, ptx.splitlines()):
        if label := re.fullmatch(r"(\$\w+):", line):
            labels[label[1]] = len(blocks)
            blocks.append([])
        elif line.endswith(";"):
            blocks[-1].append(line)
            if re.search(r"\b(bra|ret)\b", line):
                blocks.append([])
    edges = np.zeros((len(blocks), len(blocks)), bool)
    for i, block in enumerate(blocks[:-1]):
        last = block[-1] if block else ""
        edges[i, i + 1] = not re.match(r"(bra|ret)\b", last)
        if target := re.search(r"\bbra\S*\s+(\$\w+)", last):
            edges[i, labels[target[1]]] = True
    return blocks, edges


def _innermost_loops(edges, nodes):
    n_parts, parts = connected_components(edges[np.ix_(nodes, nodes)], connection="strong")
    for part in range(n_parts):
        loop = nodes[parts == part]
        if len(loop) > 1 or edges[loop[0], loop[0]]:
            is_entry = np.delete(edges, loop, axis=0)[:, loop].any(axis=0)
            yield from list(_innermost_loops(edges, loop[~is_entry])) or [loop]


def float64_a_cell(ptx):
    """For each innermost loop that loads 32-bit values: its float64 instructions a load."""
    blocks, edges = _blocks(ptx)
    found = []
    for loop in _innermost_loops(edges, np.arange(len(blocks))):
        lines = [re.sub(r"^@\S+\s+", "", line) for i in loop for line in blocks[i]]
        if n_cells := sum(int(load[1] or 1) for load in map(_CELLS.match, lines) if load):
            found.append(sum(bool(_FLOAT64.match(line)) for line in lines) / n_cells)
    return found
