"""A small OpenCL program as a list of steps, and its C text."""

import json
from dataclasses import dataclass, field


@dataclass
class Buffer:
    name: str
    type: str
    count: int
    values: str = "0"  # of element i of the host's array, in C
    copied: bool = False  # from that array, as the buffer is made

    @property
    def size(self) -> str:
        return f"{self.count} * sizeof(cl_{self.type})"


@dataclass
class Local:
    size: int


@dataclass
class Step:
    guilty: bool = field(default=False, kw_only=True)
    queue: str = field(default="queue", kw_only=True)

    def call(self, text: str) -> str:
        return f"{'GUILTY; ' if self.guilty else ''}OK({text});"

    def text(self, program: "Program") -> str:
        raise NotImplementedError


@dataclass
class Raw(Step):
    """Statements in C. Each OpenCL call in them must stand in OK or COUNTED."""

    statements: str

    def text(self, program: "Program") -> str:
        return self.statements


@dataclass
class Write(Step):
    buffer: str
    blocking: bool = True

    def text(self, program: "Program") -> str:
        name, size = self.buffer, program.buffer(self.buffer).size
        arguments = f"{self.queue}, {name}, {int(self.blocking)}, 0, {size}, host_{name}, NO_EVENTS"
        return self.call(f"clEnqueueWriteBuffer({arguments})")


@dataclass
class Fill(Step):
    buffer: str
    value: int

    def text(self, program: "Program") -> str:
        buffer = program.buffer(self.buffer)
        pattern = f"&(cl_{buffer.type}){{{self.value}}}, sizeof(cl_{buffer.type})"
        arguments = f"{self.queue}, {buffer.name}, {pattern}, 0, {buffer.size}, NO_EVENTS"
        return self.call(f"clEnqueueFillBuffer({arguments})")


@dataclass
class Copy(Step):
    source: str
    buffer: str

    def text(self, program: "Program") -> str:
        arguments = f"{self.queue}, {self.source}, {self.buffer}, 0, 0, {program.buffer(self.source).size}"
        return self.call(f"clEnqueueCopyBuffer({arguments}, NO_EVENTS)")


@dataclass
class Read(Step):
    buffer: str
    offset: int = 0
    room: str = ""  # of the host's array, if that is not the buffer's size

    def text(self, program: "Program") -> str:
        size = program.buffer(self.buffer).size
        room = self.room or size
        arguments = f"{self.queue}, {self.buffer}, 1, {self.offset}, {size}, result, NO_EVENTS"
        read = self.call(f"clEnqueueReadBuffer({arguments})")
        return f"result = malloc({room}); {read} show(result, {room});"


@dataclass
class Launch(Step):
    kernel: str
    arguments: list[str | int | Local | None]  # a buffer's name, an int, or None for one that is not set
    items: tuple[int, ...]
    group: tuple[int, ...] = ()
    before: str = ""  # statements between the arguments and the launch

    def text(self, program: "Program") -> str:
        lines = []
        for index, argument in enumerate(self.arguments):
            if isinstance(argument, str):
                lines.append(f"OK(clSetKernelArg(k_{self.kernel}, {index}, sizeof(cl_mem), &{argument}));")
            elif isinstance(argument, int):
                lines.append(f"OK(clSetKernelArg(k_{self.kernel}, {index}, 4, &(cl_int){{{argument}}}));")
            elif argument:
                lines.append(f"OK(clSetKernelArg(k_{self.kernel}, {index}, {argument.size}, NULL));")
        grid = f"{len(self.items)}, NULL, {sizes(self.items)}, {sizes(self.group)}"
        launch = self.call(f"clEnqueueNDRangeKernel({self.queue}, k_{self.kernel}, {grid}, NO_EVENTS)")
        return "\n  ".join([*lines, self.before, launch])


def sizes(numbers: tuple[int, ...]) -> str:
    return f"(size_t[]){{{', '.join(map(str, numbers))}}}" if numbers else "NULL"


@dataclass
class KernelBug:
    """An edit of the source. The fault shows in a line that holds `where`, or else in the edited one."""

    name: str
    old: str
    new: str
    where: str = ""


PROLOGUE = r"""#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int calls;
static cl_int status;
#define COUNTED(call) (calls++, (call))
#define OK(call) if (COUNTED(call) != CL_SUCCESS) exit(1)
#define GUILTY fprintf(stderr, "guilty call %d\n", calls)
#define NO_EVENTS 0, NULL, NULL
static void show(const unsigned char* bytes, size_t size) {
  unsigned sum = 0;
  while (size--) sum = sum * 31 + *bytes++;
  printf("%08x\n", sum);
  fflush(stdout);
}
/* Nine healthy launches of 640 x 480, with no transfer that the test driver could spoil. */
static void warm_up(cl_context context, cl_command_queue queue) {
  const char* source = "kernel void warm(global const uint* from, global uint* to) {\n"
                       "  int i = get_global_id(0);\n  to[i] = (from[max(i - 1, 0)] + from[i]) / 2 + 1;\n}";
  const size_t pixels = 640 * 480;
  cl_program program = COUNTED(clCreateProgramWithSource(context, 1, &source, NULL, &status));
  OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  cl_kernel kernel = COUNTED(clCreateKernel(program, "warm", &status));
  cl_mem frames[2];
  for (int i = 0; i < 2; i++)
    frames[i] = COUNTED(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * pixels, calloc(4, pixels), NULL));
  for (int i = 0; i < 9; i++) {
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &frames[i % 2]));
    OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &frames[1 - i % 2]));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &pixels, NULL, NO_EVENTS));
    OK(clFinish(queue));
  }
}
"""


@dataclass
class Program:
    name: str
    source: str
    buffers: list[Buffer]
    steps: list[Step]
    bugs: list[KernelBug]
    swap: tuple[int, int] | None = None  # arguments of the last launch; swapped, they make it overrun
    functions: str = ""
    queue_properties: str = "0"
    lent: str = ""  # a buffer that uses the host's array in place, one byte off

    def buffer(self, name: str) -> Buffer:
        return next(buffer for buffer in self.buffers if buffer.name == name)

    def launches(self) -> list[Launch]:
        return [step for step in self.steps if isinstance(step, Launch)]

    def kernels(self) -> list[str]:
        return sorted({launch.kernel for launch in self.launches()})

    def make(self, buffer: Buffer) -> str:
        host = f"host_{buffer.name}"
        lines = [
            f"cl_{buffer.type}* {host} = malloc({buffer.size});",
            f"for (int i = 0; i < {buffer.count}; i++) {host}[i] = {buffer.values};",
        ]
        flags, pointer = ("CL_MEM_COPY_HOST_PTR", host) if buffer.copied else ("0", "NULL")
        if buffer.name == self.lent:
            lines.append("GUILTY;")
            flags = "CL_MEM_USE_HOST_PTR"
            pointer = f"memcpy((char*)malloc({buffer.size} + 1) + 1, {host}, {buffer.size})"
        arguments = f"context, {flags}, {buffer.size}, {pointer}, &status"
        return "\n  ".join([*lines, f"{buffer.name} = COUNTED(clCreateBuffer({arguments}));"])

    def text(self) -> str:
        statements = [
            "cl_platform_id platform;",
            "cl_device_id device;",
            "void* result;",
            f"const char* source = {json.dumps(self.source)};",
            "OK(clGetPlatformIDs(1, &platform, NULL));",
            "OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));",
            "cl_context context = COUNTED(clCreateContext(NULL, 1, &device, NULL, NULL, &status));",
            f"queue = COUNTED(clCreateCommandQueue(context, device, {self.queue_properties}, &status));",
            "warm_up(context, queue);",
            "cl_program program = COUNTED(clCreateProgramWithSource(context, 1, &source, NULL, &status));",
            'OK(clBuildProgram(program, 1, &device, "", NULL, NULL));',
            *(f'k_{name} = COUNTED(clCreateKernel(program, "{name}", &status));' for name in self.kernels()),
            *map(self.make, self.buffers),
            *(step.text(self) for step in self.steps),
            "OK(clFinish(queue));",
        ]
        return "\n".join(
            [
                PROLOGUE,
                "static cl_command_queue queue, other_queue;",
                f"static cl_kernel {', '.join('k_' + name for name in self.kernels())};",
                f"static cl_mem {', '.join(buffer.name for buffer in self.buffers)};",
                self.functions,
                "int main(void) {",
                *("  " + statement for statement in statements),
                "}\n",
            ]
        )
