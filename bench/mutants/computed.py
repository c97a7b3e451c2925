"""Bugs that act through computed data: one kernel makes an index, and a later one uses it."""

import copy
import itertools
from collections.abc import Iterator
from random import Random

from .mutations import Mutant
from .program import Buffer, Copy, Launch, Program, Read, Step

ITEMS = 320 * 240
SLOTS = 64
# Of a sample `s` from 0 to 999: the right index, and one that is wrong for a few samples.
INDICES = {
    "rounded up": ("s * 64 / 1000", "(s * 64 + 999) / 1000"),
    "missing mark": ("s ? s % 64 : 0", "s ? s % 64 : -1"),
    "wide clamp": ("clamp(s / 15, 0, 63)", "clamp(s / 15, 0, 64)"),
    "signed rest": ("(s + 62) % 64", "(s - 2) % 64"),
    "far mark": ("s < 999 ? s & 63 : 0", "s < 999 ? s & 63 : 1 << 29"),
}
# The line with `table` and `index` makes the access.
USES = {
    "gather": "out[i] = table[index[i]];",
    "atomic": "atomic_inc(table + index[i]); out[i] = i;",
    "helper": "out[i] = at(table, index[i]);",
    "pointer": "global int* p = table; p += index[i]; out[i] = *p;",
    "two inputs": "out[i] = table[index[i] ^ (samples[i] & 0)];",
}
ROUTES = ("directly", "through a copy", "through a kernel")


def with_lookup(healthy: Program, index: str, use: str, route: str) -> Program:
    program = copy.deepcopy(healthy)
    program.source += f"""
int at(global const int* array, int place) {{ return array[place]; }}
kernel void make_index(global const int* samples, global int* index) {{
  int s = samples[get_global_id(0)];
  index[get_global_id(0)] = {index};
}}
kernel void pass_on(global const int* from, global int* to) {{
  to[get_global_id(0)] = from[get_global_size(0) - 1 - get_global_id(0)];
}}
kernel void look_up(global const int* index, global int* table, global int* out, global const int* samples) {{
  int i = get_global_id(0);
  {use}
}}"""
    program.buffers += [
        Buffer("samples", "int", ITEMS, "(i * 7919 + 13) % 1000", True),
        Buffer("made", "int", ITEMS, "-1", True),
        Buffer("moved", "int", ITEMS, "-1", True),
        Buffer("lookup", "int", SLOTS, "i * i", True),
        Buffer("looked_up", "int", ITEMS),
    ]
    moves: dict[str, list[Step]] = {
        "directly": [],
        "through a copy": [Copy("made", "moved")],
        "through a kernel": [Launch("pass_on", ["made", "moved"], (ITEMS,))],
    }
    program.steps += [
        Launch("make_index", ["samples", "made"], (ITEMS,), (64,), guilty=True),
        *moves[route],
        Launch("look_up", ["moved" if moves[route] else "made", "lookup", "looked_up", "samples"], (ITEMS,)),
        Read("looked_up"),
    ]
    return program


def computed_mutants(healthy: Program, dice: Random, count: int) -> Iterator[Mutant]:
    """In the last one the program is right, and the driver leaves a part of the indices unwritten."""
    *wrong, last = dice.sample(list(itertools.product(INDICES, USES, ROUTES)), count)
    for index, use, route in wrong:
        program = with_lookup(healthy, INDICES[index][1], USES[use], route)
        mark = "array[place]" if use == "helper" else USES[use]
        lines = {number for number, line in enumerate(program.source.splitlines(), 1) if mark in line}
        yield Mutant(f"{index}, {use}, {route}", program, lines=lines, has_chain=True)
    program = with_lookup(healthy, INDICES[last[0]][0], USES[last[1]], last[2])
    yield Mutant("short make_index", program, "driver", fault={"FAULT": "short", "FAULT_AT": "make_index"})
