"""Puts one known bug into a healthy program, or into the driver under it."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random

from .program import Copy, Fill, Launch, Local, Program, Raw, Read, Write


@dataclass
class Mutant:
    name: str
    program: Program
    side: str = "application"
    lines: set[int] = field(default_factory=set)  # in which the bug shows; else the program names the call
    fault: dict[str, str] = field(default_factory=dict)  # variables for the test driver
    record_flags: list[str] = field(default_factory=list)
    memory_limit: int = 0  # in KiB
    has_chain: bool = False  # the call that the program names wrote the bad value


def first_use(program: Program, name: str) -> Launch | None:
    return next((launch for launch in program.launches() if name in launch.arguments), None)


def last_read(program: Program) -> Read:
    read = program.steps[-1]
    assert isinstance(read, Read)
    read.guilty = True
    return read


# Each of these changes the mutant, or returns False if the program has no place for its bug.
HOST_BUGS: list[Callable[[Mutant, Program], bool]] = []


def host_bug(mutate: Callable[[Mutant, Program], bool]) -> Callable[[Mutant, Program], bool]:
    HOST_BUGS.append(mutate)
    return mutate


@host_bug
def second_queue(mutant: Mutant, program: Program) -> bool:
    last_read(program).queue = "other_queue"
    program.steps.insert(0, Raw("other_queue = COUNTED(clCreateCommandQueue(context, device, 0, &status));"))
    return True


@host_bug
def out_of_order(mutant: Mutant, program: Program) -> bool:
    program.queue_properties = "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"
    last_read(program)
    for place in range(len(program.steps) - 2, 0, -1):
        program.steps.insert(place, Raw("OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));"))
    return True


@host_bug
def shared_kernel(mutant: Mutant, program: Program) -> bool:
    launch = program.launches()[-1]
    name = launch.arguments[0]
    program.functions = f"""static cl_mem spare;
static void* meddle(void* unused) {{
  OK(clSetKernelArg(k_{launch.kernel}, 0, sizeof spare, &spare));
  return NULL;
}}"""
    size = program.buffer(str(name)).size
    spare = f"clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, {size}, calloc(1, {size}), &status)"
    program.steps.insert(0, Raw(f"spare = COUNTED({spare});"))
    launch.before = "pthread_t thread; pthread_create(&thread, 0, meddle, 0); pthread_join(thread, 0);"
    launch.guilty = True
    return True


@host_bug
def large_group(mutant: Mutant, program: Program) -> bool:
    launch = program.launches()[0]
    launch.items = launch.group = (16384, *(1 for _ in launch.items[1:]))
    launch.guilty = True
    return True


@host_bug
def much_local_memory(mutant: Mutant, program: Program) -> bool:
    launch = program.launches()[0]
    launch.guilty = any(isinstance(argument, Local) for argument in launch.arguments)
    launch.arguments = [Local(1 << 26) if isinstance(old, Local) else old for old in launch.arguments]
    return launch.guilty


@host_bug
def odd_lent_memory(mutant: Mutant, program: Program) -> bool:
    for buffer in program.buffers:
        if buffer.copied and buffer.type != "uchar" and (launch := first_use(program, buffer.name)):
            program.lent = buffer.name
            launch.guilty = True
            return True
    return False


@host_bug
def short_array(mutant: Mutant, program: Program) -> bool:
    read = last_read(program)
    read.room = program.buffer(read.buffer).size + " / 2"
    return program.buffer(read.buffer).count >= 64


@host_bug
def changed_source(mutant: Mutant, program: Program) -> bool:
    write = program.steps[0]
    if not isinstance(write, Write):
        return False
    write.blocking, write.guilty = False, True
    program.steps.insert(1, Raw(f"memset(host_{write.buffer}, 0, {program.buffer(write.buffer).size});"))
    mutant.record_flags = ["--check"]
    return True


@host_bug
def unwritten_buffer(mutant: Mutant, program: Program) -> bool:
    step = program.steps[0]
    launch = first_use(program, step.buffer) if isinstance(step, Write | Copy) else None
    if not launch:
        return False
    launch.guilty = True
    del program.steps[0]
    return True


@host_bug
def ignored_error(mutant: Mutant, program: Program) -> bool:
    statements = """GUILTY; cl_mem huge = COUNTED(clCreateBuffer(context, 0, (size_t)1 << 50, NULL, &status));
  GUILTY; int* at = COUNTED(clEnqueueMapBuffer(queue, huge, 1, CL_MAP_WRITE, 0, 64, NO_EVENTS, &status));
  at[3] = 1;"""
    program.steps.insert(len(program.steps) - 1, Raw(statements))
    return True


@host_bug
def released_buffer(mutant: Mutant, program: Program) -> bool:
    launch = program.launches()[-1]
    launch.before = f"GUILTY; OK(clReleaseMemObject({launch.arguments[0]}));"
    launch.guilty = True
    return True


@host_bug
def unset_argument(mutant: Mutant, program: Program) -> bool:
    launch = program.launches()[0]
    launch.arguments[0] = None
    launch.guilty = True
    return True


@host_bug
def read_past_the_end(mutant: Mutant, program: Program) -> bool:
    last_read(program).offset = 4
    return True


@host_bug
def leak(mutant: Mutant, program: Program) -> bool:
    statements = """for (;;) {
    GUILTY; cl_mem more = COUNTED(clCreateBuffer(context, 0, 200 << 20, NULL, &status));
    OK(clEnqueueFillBuffer(queue, more, &calls, 4, 0, 4, NO_EVENTS));
    OK(clFinish(queue));
  }"""
    program.steps.append(Raw(statements))
    mutant.memory_limit = 3 << 20
    return True


def kernel_mutants(healthy: Program) -> Iterator[Mutant]:
    for bug in healthy.bugs:
        assert bug.old in healthy.source, bug
        program = copy.deepcopy(healthy)
        program.source = healthy.source.replace(bug.old, bug.new, 1)
        pairs = zip(healthy.source.splitlines(), program.source.splitlines(), strict=True)
        lines = {
            number
            for number, (old, new) in enumerate(pairs, 1)
            if (bug.where in new if bug.where else old != new)
        }
        yield Mutant(bug.name, program, lines=lines)
    if healthy.swap:
        program = copy.deepcopy(healthy)
        launch, (one, other) = program.launches()[-1], healthy.swap
        launch.arguments[one], launch.arguments[other] = launch.arguments[other], launch.arguments[one]
        launch.guilty = True
        yield Mutant("swapped arguments", program)


def host_mutants(healthy: Program, dice: Random) -> Iterator[Mutant]:
    for mutate in dice.sample(HOST_BUGS, len(HOST_BUGS)):
        mutant = Mutant(mutate.__name__.replace("_", " "), copy.deepcopy(healthy))
        if mutate(mutant, mutant.program):
            yield mutant


def driver_mutants(healthy: Program, dice: Random) -> Iterator[Mutant]:
    """Some of these do not change what the program prints."""
    transfers = {
        type(step).__name__.lower() for step in healthy.steps if isinstance(step, Write | Fill | Copy)
    }
    faults = [
        (fault, command)
        for command in sorted(transfers) + healthy.kernels()
        for fault in ("drop", "short", "late", "crash", "refuse")
        if fault != "late" or command in ("copy", "fill")
    ]
    for fault, command in dice.sample(faults, len(faults)):
        yield Mutant(f"{fault} {command}", healthy, "driver", fault={"FAULT": fault, "FAULT_AT": command})
