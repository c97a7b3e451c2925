"""Healthy programs of different shapes. `n` is a multiple of 64, and all arithmetic is exact."""

from collections.abc import Callable

from .program import Buffer, Copy, Fill, KernelBug, Launch, Local, Program, Read, Step, Write

SHAPES: list[Callable[[int], Program]] = []
LOCAL_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def shape(make: Callable[[int], Program]) -> Callable[[int], Program]:
    SHAPES.append(make)
    return make


@shape
def saxpy(n: int) -> Program:
    source = """kernel void saxpy(global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  y[i] += 2 * x[i];
}"""
    buffers = [Buffer("x", "float", n - 5, "i % 17"), Buffer("y", "float", n - 5)]
    steps = [Write("x"), Fill("y", 3), Launch("saxpy", ["x", "y", n - 5], (n,), (64,)), Read("y")]
    bugs = [
        KernelBug("bound", "if (i >= n) return;", "", "y[i] +="),
        KernelBug("off by one", "i >= n", "i > n", "y[i] +="),
    ]
    return Program("saxpy", source, buffers, steps, bugs)


@shape
def reduction(n: int) -> Program:
    source = """kernel void total(global const int* in, global int* sums, local int* part) {
  int me = get_local_id(0);
  part[me] = in[get_global_id(0)];
  for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < step) part[me] += part[me + step];
  }
  if (me == 0) sums[get_group_id(0)] = part[0];
}"""
    buffers = [Buffer("in", "int", n, "i * 7 % 31"), Buffer("sums", "int", n // 32, "-1", True)]
    steps = [Write("in"), Launch("total", ["in", "sums", Local(128)], (n,), (32,)), Read("sums")]
    bugs = [
        KernelBug("barrier", LOCAL_BARRIER, "", "part[me"),
        KernelBug("bound", "if (me < step) ", ""),
        KernelBug("off by one", "sums[get_group_id(0)]", "sums[get_group_id(0) + 1]"),
    ]
    return Program("reduction", source, buffers, steps, bugs, swap=(0, 1))


@shape
def transpose(n: int) -> Program:
    source = """kernel void turn(global const int* in, global int* out, int width, int height) {
  local int tile[8][8];
  int x = get_local_id(0), y = get_local_id(1);
  tile[y][x] = in[get_global_id(1) * width + get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(get_group_id(0) * 8 + y) * height + get_group_id(1) * 8 + x] = tile[x][y];
}"""
    width = n // 8
    buffers = [
        Buffer("in", "int", n, "i", True),
        Buffer("out", "int", n),
        Buffer("kept", "int", n, "9", True),
    ]
    launch = Launch("turn", ["in", "out", width, 8], (width, 8), (8, 8))
    bugs = [
        KernelBug("barrier", LOCAL_BARRIER, "", "tile["),
        KernelBug("off by one", "* width +", "* (width + 1) +"),
    ]
    return Program("transpose", source, buffers, [launch, Copy("out", "kept"), Read("kept")], bugs, (2, 3))


@shape
def histogram(n: int) -> Program:
    source = """kernel void count(global const uchar* pixels, global int* bins) {
  int bin = pixels[get_global_id(0)] / 16;
  atomic_inc(&bins[bin]);
}"""
    buffers = [Buffer("pixels", "uchar", n, "i * 37 % 256"), Buffer("bins", "int", 16)]
    steps = [Write("pixels"), Fill("bins", 1), Launch("count", ["pixels", "bins"], (n,)), Read("bins")]
    bugs = [
        KernelBug("off by one", "/ 16", "/ 16 + 1", "atomic_inc"),
        KernelBug("atomic", "atomic_inc(&bins[bin])", "bins[bin]++"),
    ]
    return Program("histogram", source, buffers, steps, bugs, swap=(0, 1))


@shape
def stencil(n: int) -> Program:
    source = """kernel void smooth(global const int* in, global int* out, int n) {
  int i = get_global_id(0);
  int left = in[max(i - 1, 0)];
  int right = in[min(i + 1, n - 1)];
  out[i] = (left + 2 * in[i] + right) / 4;
}"""
    buffers = [Buffer("now", "int", n, "i * i % 997"), Buffer("next", "int", n)]
    steps: list[Step] = [Write("now")]
    for _ in range(3):
        steps += [Launch("smooth", ["now", "next", n], (n,)), Copy("next", "now")]
    bugs = [
        KernelBug("bound", "max(i - 1, 0)", "i - 1"),
        KernelBug("off by one", "n - 1)", "n)"),
    ]
    return Program("stencil", source, buffers, [*steps, Read("now")], bugs)


@shape
def scatter(n: int) -> Program:
    source = """kernel void scatter(global const int* slots, global int* values, global int* out, int n) {
  int slot = slots[get_global_id(0)];
  if (slot < n)
    out[slot] = values[get_global_id(0)];
}"""
    buffers = [
        Buffer("slots", "int", n, f"i % 9 ? {n} - 1 - i : 0x7fff0000"),
        Buffer("values", "int", n, "i + 100", True),
        Buffer("out", "int", n),
    ]
    launch = Launch("scatter", ["slots", "values", "out", n], (n,))
    bugs = [
        KernelBug("bound", "if (slot < n)", "", "out[slot]"),
        KernelBug("off by one", "values[get_global_id(0)]", "values[get_global_id(0) + 9]"),
    ]
    return Program("scatter", source, buffers, [Write("slots"), Fill("out", 5), launch, Read("out")], bugs)


@shape
def compaction(n: int) -> Program:
    source = """kernel void scan(global const int* flags, global int* places, local int* sums) {
  int me = get_local_id(0);
  sums[me] = flags[me];
  for (int reach = 1; reach < 64; reach *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int more = me >= reach ? sums[me - reach] : 0;
    barrier(CLK_LOCAL_MEM_FENCE); // all have read
    sums[me] += more;
  }
  places[me] = sums[me] - flags[me];
}
kernel void pack(global const int* flags, global const int* places, global int* out) {
  int i = get_global_id(0);
  if (flags[i]) out[places[i]] = i;
}"""
    period = n // 64
    buffers = [
        Buffer("flags", "int", 64, f"i % {period} == 0"),
        Buffer("places", "int", 64, "1000", True),
        Buffer("out", "int", -(-64 // period), "-1", True),
    ]
    steps = [
        Write("flags"),
        Launch("scan", ["flags", "places", Local(256)], (64,), (64,)),
        Launch("pack", ["flags", "places", "out"], (64,)),
        Read("out"),
    ]
    bugs = [
        KernelBug("barrier", LOCAL_BARRIER + " // all have read", "", "sums[me"),
        KernelBug("off by one", "sums[me] - flags[me]", "sums[me]", "out[places"),
        KernelBug("bound", "me >= reach ? sums[me - reach] : 0", "sums[me - reach]"),
    ]
    return Program("compaction", source, buffers, steps, bugs, swap=(1, 2))


@shape
def product(n: int) -> Program:
    source = """kernel void multiply(global const float* a, constant float* b, global float* c, int depth) {
  int column = get_global_id(0), row = get_global_id(1), columns = get_global_size(0);
  float sum = 0;
  for (int k = 0; k < depth; k++)
    sum += a[row * depth + k] * b[k * columns + column];
  c[row * columns + column] += sum;
}"""
    rows = n // 16
    buffers = [
        Buffer("a", "float", rows * 6, "i % 5"),
        Buffer("b", "float", 6 * 4, "i % 3 + 1", True),
        Buffer("c", "float", rows * 4),
    ]
    steps = [Write("a"), Fill("c", 1), Launch("multiply", ["a", "b", "c", 6], (4, rows)), Read("c")]
    bugs = [
        KernelBug("off by one", "k < depth", "k <= depth", "sum +="),
        KernelBug("unset", "float sum = 0;", "float sum;", "sum"),
    ]
    return Program("product", source, buffers, steps, bugs, swap=(0, 1))


@shape
def sparse(n: int) -> Program:
    source = """kernel void rows(global const int* starts, global const int* columns, global const int* x,
                 global int* y) {
  int row = get_global_id(0), sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; k++)
    sum += x[columns[k]];
  y[row] = sum;
}"""
    buffers = [
        Buffer("starts", "int", n + 1, "3 * i", True),
        Buffer("columns", "int", 3 * n, "i * 11 % 50"),
        Buffer("x", "int", 50, "i + 1"),
        Buffer("y", "int", n, "7", True),
    ]
    steps = [Write("columns"), Write("x"), Launch("rows", ["starts", "columns", "x", "y"], (n,)), Read("y")]
    bugs = [
        KernelBug("off by one", "k < starts", "k <= starts", "sum +="),
        KernelBug("off by one", "x[columns[k]]", "x[columns[k] - 1]"),
    ]
    return Program("sparse", source, buffers, steps, bugs, swap=(1, 2))


@shape
def blend(n: int) -> Program:
    source = """kernel void blend(global const float* over, global float* under) {
  int i = get_global_id(0);
  float4 top = vload4(0, over + 4 * i + 1);
  vstore4(top + vload4(i, under), i, under);
}"""
    buffers = [
        Buffer("over", "float", n + 1, "i % 13", True),
        Buffer("first", "float", n, "i % 7", True),
        Buffer("under", "float", n),
    ]
    steps = [Copy("first", "under"), Launch("blend", ["over", "under"], (n // 4,)), Read("under")]
    bugs = [
        KernelBug("cast", "vload4(0, over + 4 * i + 1)", "*(global const float4*)(over + 4 * i + 1)"),
        KernelBug("off by one", "), i, under)", "), i + 1, under)"),
    ]
    return Program("blend", source, buffers, steps, bugs, swap=(0, 1))


@shape
def bitonic(n: int) -> Program:
    source = """kernel void order(global int* keys, int size, int reach) {
  int i = get_global_id(0), other = i ^ reach;
  if (other < i) return;
  int a = keys[i], b = keys[other];
  if ((a > b) == ((i & size) == 0)) keys[i] = b, keys[other] = a;
}"""
    steps: list[Step] = [Write("keys")]
    for size in (2, 4, 8):
        steps += [Launch("order", ["keys", size, reach], (n,)) for reach in (4, 2, 1) if reach < size]
    bugs = [
        KernelBug("bound", "if (other < i) return;", "", "keys["),
        KernelBug("off by one", "i ^ reach", "(i ^ reach) + 1", "keys["),
    ]
    return Program(
        "bitonic", source, [Buffer("keys", "int", n, "i * 89 % 101")], [*steps, Read("keys")], bugs
    )


@shape
def neighbours(n: int) -> Program:
    source = """kernel void near(global const int* places, global int* counts, local int* tile, int n) {
  int me = get_local_id(0), mine = places[get_global_id(0)], found = 0;
  for (int first = 0; first < n; first += 16) {
    tile[me] = places[first + me];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) found += abs(tile[k] - mine) < 9;
    barrier(CLK_LOCAL_MEM_FENCE); // before the next tile
  }
  counts[get_global_id(0)] += found;
}"""
    n //= 4
    buffers = [Buffer("places", "int", n, "i * 53 % 211"), Buffer("counts", "int", n)]
    launch = Launch("near", ["places", "counts", Local(64), n], (n,), (16,))
    bugs = [
        KernelBug("barrier", LOCAL_BARRIER + " // before the next tile", "", "tile["),
        KernelBug("off by one", "first < n", "first <= n", "places[first"),
        KernelBug("divergence", LOCAL_BARRIER + " //", f"if (me < 8) {LOCAL_BARRIER} //"),
    ]
    steps = [Write("places"), Fill("counts", 2), launch, Read("counts")]
    return Program("neighbours", source, buffers, steps, bugs)


@shape
def convolution(n: int) -> Program:
    source = """kernel void convolve(global const int* in, constant int* taps, global int* out, int count) {
  int sum = 0;
  for (int tap = 0; tap < count; tap++)
    sum += taps[tap] * in[get_global_id(0) + tap];
  out[get_global_id(0)] = sum;
}"""
    buffers = [
        Buffer("in", "int", n + 4, "i * 11 % 23"),
        Buffer("taps", "int", 5, "i - 2", True),
        Buffer("out", "int", n),
    ]
    steps = [Write("in"), Launch("convolve", ["in", "taps", "out", 5], (n,)), Read("out")]
    bugs = [
        KernelBug("off by one", "tap < count", "tap <= count", "sum +="),
        KernelBug("bound", "get_global_id(0) + tap]", "get_global_id(0) - tap]"),
        KernelBug("unset variable", "int sum = 0;", "int sum;", "sum"),
    ]
    return Program("convolution", source, buffers, steps, bugs, swap=(0, 1))


@shape
def run_lengths(n: int) -> Program:
    source = """kernel void expand(global const int* starts, global const short* values, global short* out) {
  int run = get_global_id(0);
  for (int at = starts[run]; at < starts[run + 1]; at++)
    out[at] = values[run];
}"""
    runs = n // 4
    buffers = [
        Buffer("starts", "int", runs + 1, "i * 4 - i % 2"),
        Buffer("values", "short", runs, "i * 5 % 101"),
        Buffer("out", "short", n),
    ]
    steps = [
        Write("starts"),
        Write("values"),
        Launch("expand", ["starts", "values", "out"], (runs,)),
        Read("out"),
    ]
    bugs = [
        KernelBug("off by one", "at < starts", "at <= starts", "out[at]"),
        KernelBug("wrong index", "values[run]", "values[at]"),
    ]
    return Program("run_lengths", source, buffers, steps, bugs, swap=(1, 2))


@shape
def collatz(n: int) -> Program:
    source = """kernel void climb(global const uint* seeds, global int* longest) {
  local int most;
  if (get_local_id(0) == 0) most = 0;
  barrier(CLK_LOCAL_MEM_FENCE); // it is zero
  int steps = 0;
  for (uint x = seeds[get_global_id(0)]; x > 1 && steps < 40; steps++) x = x % 2 ? 3 * x + 1 : x / 2;
  atomic_add(&most, steps);
  barrier(CLK_LOCAL_MEM_FENCE); // it is whole
  if (get_local_id(0) == 0) longest[get_group_id(0)] = most;
}"""
    buffers = [Buffer("seeds", "uint", n, "i * 3 + 2"), Buffer("longest", "int", n // 16, "-1", True)]
    steps = [Write("seeds"), Launch("climb", ["seeds", "longest"], (n,), (16,)), Read("longest")]
    bugs = [
        KernelBug("barrier", LOCAL_BARRIER + " // it is whole", "", "most"),
        KernelBug("atomic", "atomic_add(&most, steps)", "most += steps"),
        KernelBug("wrong index", "longest[get_group_id(0)]", "longest[get_global_id(0)]"),
    ]
    return Program("collatz", source, buffers, steps, bugs, swap=(0, 1))


@shape
def pooling(n: int) -> Program:
    source = """kernel void pool(global const float2* in, global float* out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float2 most = fmax(in[2 * y * width + x], in[(2 * y + 1) * width + x]);
  out[y * width + x] = fmax(most.x, most.y);
}"""
    width, height = n // 16 - 1, 3
    buffers = [
        Buffer("in", "float", 4 * width * height, "i * 29 % 53"),
        Buffer("small", "float", width * height),
        Buffer("out", "float", width * height, "-1", True),
    ]
    launch = Launch("pool", ["in", "small", width, height], (width + 1, 4), (4, 2))
    bugs = [
        KernelBug("bound", " || y >= height", "", "* width"),
        KernelBug("off by one", "(2 * y + 1)", "(2 * y + 2)"),
    ]
    steps = [Write("in"), launch, Copy("small", "out"), Read("out")]
    return Program("pooling", source, buffers, steps, bugs, swap=(0, 1))
