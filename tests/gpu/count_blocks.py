"""Compares PyTorch's own list of blocks with a trace's tensors.

clrepro dump TRACE | python3 count_blocks.py blocks.json
"""

import json
import pathlib
import re
import sys

typed, untyped = set(), set()
for line in sys.stdin:
    for address, text in re.findall(r"tensor at (0x[0-9a-f]+)=\(([^)]*)\)", line):
        (untyped if "no known type" in text else typed).add(int(address, 16))
blocks = json.loads(pathlib.Path(sys.argv[1]).read_text())
listed = sum(address in typed or address in untyped for address, _ in blocks)
shaped = sum(address in typed and address not in untyped for address, _ in blocks)
print(f"{len(blocks)} blocks, {listed} at the address of a tensor in the trace, {shaped} with a type")
