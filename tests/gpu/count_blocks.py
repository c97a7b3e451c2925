"""Compares PyTorch's own list of blocks with a trace's tensors, by their addresses and exact sizes.

clrepro dump TRACE | python3 count_blocks.py blocks.json
"""

import json
import math
import pathlib
import re
import sys

typed, untyped = set(), set()
for line in sys.stdin:
    for address, text in re.findall(r"tensor at (0x[0-9a-f]+)=\(([^)]*)\)", line):
        if "no known type" in text:
            untyped.add(int(address, 16))
            continue
        name, shape = text.split(", ", 1)
        bits = re.search(r"\d+", name)
        sizes = [int(size.replace(",", "")) for size in re.findall(r"[\d,]+", shape)]
        typed.add((int(address, 16), math.prod(sizes) * (int(bits[0]) // 8 if bits else 1)))
blocks = [tuple(block) for block in json.loads(pathlib.Path(sys.argv[1]).read_text())]
shaped = sum(block in typed for block in blocks)
lost = [size for address, size in blocks if (address, size) not in typed and address not in untyped]
print(f"{len(blocks)} blocks, {shaped} with a type and a shape, {len(lost)} missing: {sorted(set(lost))[:8]}")
