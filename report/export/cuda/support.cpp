#include "report/export/cuda/support.h"

#include <string_view>

namespace clrepro::cuda {
namespace {

struct SupportPiece {
  std::string_view used_as;
  std::string_view text;
};

// A piece may use those before it.
constexpr SupportPiece support_pieces[] = {
    {"cuInit(",
     "int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *), "
     "cuCtxSynchronize(void);\n"},
    {"cuCtxSetLimit(", "int cuCtxSetLimit(int, size_t);\n"},
    {"cuModuleLoadData(",
     "int cuModuleLoadData(void **, const void *), cuModuleGetFunction(void **, void *, const char *);\n"},
    {"cuModuleGetGlobal_v2(", "int cuModuleGetGlobal_v2(Address *, size_t *, void *, const char *);\n"},
    {"cuFuncSetAttribute(", "int cuFuncSetAttribute(void *, int, int);\n"},
    {"cuLaunchKernel(",
     "int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void "
     "*, void **, void **);\n"},
    {"cuLaunchKernelEx(",
     "typedef struct { unsigned words[18]; } Attribute;\n"
     "typedef struct { unsigned grid[3], block[3], shared; void *stream; Attribute *attributes; unsigned "
     "count; } Config;\n"
     "int cuLaunchKernelEx(const Config *, void *, void **, void **);\n"},
    {"cuMemAddressReserve(", "int cuMemAddressReserve(Address *, size_t, size_t, Address, Address);\n"},
    {"cuMemCreate(",
     "enum { PINNED = 1, ON_GPU = 1, ON_HOST = 3, READ_WRITE = 3 };\n"
     "typedef struct { int type, handle_types; struct { int type, id; } location; void *unused[2]; } "
     "Properties;\n"
     "typedef struct { int location, id, flags; } Access;\n"
     "int cuMemCreate(Address *, size_t, const Properties *, Address), cuMemRelease(Address);\n"
     "int cuMemMap(Address, size_t, size_t, Address, Address), cuMemSetAccess(Address, size_t, const void *, "
     "size_t);\n"},
    {"cuMemUnmap(", "int cuMemUnmap(Address, size_t);\n"},
    {"cuMemHostRegister_v2(",
     "int cuMemHostRegister_v2(void *, size_t, unsigned), cuMemHostUnregister(void *);\n"},
    {"cuMemcpyAsync(", "int cuMemcpyAsync(Address, Address, size_t, void *);\n"},
    {"cuMemcpy3DAsync_v2(",
     "enum { HOST = 1, ARRAY = 3, UNIFIED = 4 };\n"
     "typedef struct { size_t x, y, z, level; int type; void *host; Address device; void *array, *reserved; "
     "size_t pitch, height; } Side;\n"
     "typedef struct { Side from, to; size_t width, height, depth; } Box;\n"
     "int cuMemcpy3DAsync_v2(const Box *, void *);\n"},
    {"cuMemsetD8Async(", "int cuMemsetD8Async(Address, unsigned char, size_t, void *);\n"},
    {"cuMemsetD16Async(", "int cuMemsetD16Async(Address, unsigned short, size_t, void *);\n"},
    {"cuMemsetD32Async(", "int cuMemsetD32Async(Address, unsigned, size_t, void *);\n"},
    {"cuMemsetD2D8Async(",
     "int cuMemsetD2D8Async(Address, size_t, unsigned char, size_t, size_t, void *);\n"},
    {"cuMemsetD2D16Async(",
     "int cuMemsetD2D16Async(Address, size_t, unsigned short, size_t, size_t, void *);\n"},
    {"cuMemsetD2D32Async(", "int cuMemsetD2D32Async(Address, size_t, unsigned, size_t, size_t, void *);\n"},
    {"cuArray3DCreate_v2(", "int cuArray3DCreate_v2(void **, const void *), cuArrayDestroy(void *);\n"},
    {"cuTexObject",
     "int cuTexObjectCreate(Address *, const void *, const void *, const void *), "
     "cuTexObjectDestroy(Address);\n"},
    {"cuSurfObject", "int cuSurfObjectCreate(Address *, const void *), cuSurfObjectDestroy(Address);\n"},
    {"cuStreamCreateWithPriority(",
     "int cuStreamCreateWithPriority(void **, unsigned, int), cuStreamDestroy_v2(void *);\n"},
    {"cuStreamBeginCapture_v2(",
     "int cuStreamBeginCapture_v2(void *, int), cuMemAlloc_v2(void **, size_t);\n"},
    {"cuStreamSynchronize(", "int cuStreamSynchronize(void *);\n"},
    {"cuStreamWaitEvent(", "int cuStreamWaitEvent(void *, void *, unsigned);\n"},
    {"cuEventCreate(",
     "int cuEventCreate(void **, unsigned), cuEventRecord(void *, void *), cuEventSynchronize(void *), "
     "cuEventDestroy_v2(void *);\n"},
    {"CHECK(", R"(
#define CHECK(call) check(call, __LINE__)
static void check(int status, int line) {
  if (status) fprintf(stderr, "repro.c:%d: CUDA error %d\n", line, status), exit(1);
}
)"},
    {"start_again(", R"(
/* The kernels hold pointers, so memory must be where it was. In a few processes the address is taken. */
static void start_again(void) {
  char tries[16] = "";
  snprintf(tries, sizeof tries, "x%s", getenv("REPRO_TRIES") ? getenv("REPRO_TRIES") : "");
  if (strlen(tries) < 12) setenv("REPRO_TRIES", tries, 1), execl("/proc/self/exe", "repro", (char *)NULL);
  fputs("the recorded addresses cannot be had\n", stderr), exit(125);
}
)"},
    {"reserve(", R"(static void reserve(Address address, size_t size) {
  Address given = 0;
  if (cuMemAddressReserve(&given, size, 0, address, 0) || given != address) start_again();
}
)"},
    {"map_pages(", R"(
/* Zeroed pages, on the GPU or pinned on the host. */
static void map_pages(Address address, size_t size, int location) {
  const Properties properties = {.type = PINNED, .location = {location}};
  const Access access[] = {{ON_GPU, 0, READ_WRITE}, {location, 0, READ_WRITE}};
  Address handle;
  if (cuMemCreate(&handle, size, &properties, 0) == 2) fputs("the GPU has too little free memory\n", stderr), exit(125);
  CHECK(cuMemMap(address, size, 0, handle, 0));
  CHECK(cuMemRelease(handle));
  CHECK(cuMemSetAccess(address, size, access, location == ON_GPU ? 1 : 2));
  CHECK(cuMemsetD8Async(address, 0, size, NULL));
  CHECK(cuStreamSynchronize(NULL));
}
)"},
    {"map_host(", R"(
static void map_host(Address address, size_t size) {
  void *pages = mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages != (void *)address) start_again();
  CHECK(cuMemHostRegister_v2(pages, size, 2));
}
)"},
    {"load(", R"(
/* What it returns lasts until the next call. A module's image is kept. */
static void *load(const char *name, size_t size, int keep) {
  static void *last;
  FILE *file = fopen(name, "rb");
  void *bytes = malloc(size);
  if (!file || !bytes || fread(bytes, 1, size, file) != size) perror(name), exit(125);
  fclose(file), free(last), last = keep ? NULL : bytes;
  return bytes;
}
)"},
    {"room(", R"(
static void *room(size_t size) {
  static void *bytes;
  return bytes = realloc(bytes, size);
}
)"},
    {"expect_finite(", R"(
/* A number is a NaN or an infinity if its exponent has all its bits set. */
static void expect_finite(Address number, size_t size, Address exponent) {
  Address bits = 0;
  CHECK(cuMemcpyAsync((Address)&bits, number, size, NULL));
  CHECK(cuCtxSynchronize());
  if ((bits & exponent) == exponent) fprintf(stderr, "not-finite: the number at %#llx is not finite\n", number), exit(1);
}
)"},
    {"expect_value(", R"(
static void expect_value(Address number, size_t size, Address right) {
  Address bits = 0;
  CHECK(cuMemcpyAsync((Address)&bits, number, size, NULL));
  CHECK(cuCtxSynchronize());
  if (bits != right) fprintf(stderr, "wrong-result: the number at %#llx has the bits %#llx, not %#llx\n", number, bits, right), exit(1);
}
)"},
    {"compare_margin(", R"(
/* For the memory behind a tensor: the first call notes it, and the second fails if it has changed. */
static void compare_margin(Address address, size_t size) {
  static unsigned char bytes[2][65536];
  static int calls;
  CHECK(cuCtxSynchronize());
  CHECK(cuMemcpyAsync((Address)bytes[calls], address, size, NULL));
  CHECK(cuCtxSynchronize());
  if (calls++ == 0) return;
  while (size > 0 && bytes[0][size - 1] == bytes[1][size - 1]) size--;
  if (size > 0) fprintf(stderr, "out-of-bounds: the kernel wrote %zu bytes past the end\n", size), exit(1);
}
)"},
    {"check_guard(", R"(
static void check_guard(Address address, size_t size, int pattern) {
  unsigned char bytes[512];
  CHECK(cuMemcpyAsync((Address)bytes, address, size, NULL));
  CHECK(cuCtxSynchronize());
  while (size > 0 && bytes[size - 1] == pattern) size--;
  if (size > 0) fprintf(stderr, "out-of-bounds: the kernel wrote %zu bytes past the end\n", size), exit(1);
}
)"},
};

}  // namespace

std::string support_for(const std::string& body) {
  std::string text;
  for (auto piece = std::rbegin(support_pieces); piece != std::rend(support_pieces); ++piece)
    if (text.find(piece->used_as) != text.npos || body.find(piece->used_as) != body.npos)
      text.insert(0, piece->text);
  const bool maps = body.find("map_host(") != body.npos;
  return std::string(
             "#define _DEFAULT_SOURCE\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n") +
         (maps ? "#include <sys/mman.h>\n" : "") +
         "#include <unistd.h>\n\ntypedef unsigned long long Address;\n" + text;
}

}  // namespace clrepro::cuda
