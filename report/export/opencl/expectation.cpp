#include "report/export/opencl/expectation.h"

#include <fmt/format.h>

#include "format/api/token.h"
#include "model/memory/rounding.h"

namespace clrepro::c {
namespace {

constexpr std::string_view exact = R"(static void expect(const void *seen, const void *right, size_t size) {
  for (size_t i = 0; i < size; i += 4) {
    cl_uint a = 0, b = 0;
    memcpy(&a, (const char *)seen + i, size - i < 4 ? size - i : 4);
    memcpy(&b, (const char *)right + i, size - i < 4 ? size - i : 4);
    if (a == b) continue;
    fprintf(stderr, "wrong-result: wrong result at byte %zu: %#x, not %#x\n", i, a, b);
    exit(1);
  }
}
)";

constexpr std::string_view half_decoder = R"(static double from_half(unsigned bits) {
  const unsigned e = bits >> 10 & 31, m = bits & 1023;
  const double size = e == 31 ? (m ? NAN : INFINITY) : (e ? 1024 + m : 2 * m) * (double)(1u << e) / (1 << 25);
  return bits >> 15 ? -size : size;
}
)";

constexpr std::string_view near =
    R"(/* Numbers may differ by rounding, measured against the largest one near them. */
static void {function}(const void *seen, const void *right, size_t size) {{
  const {type} *a = seen, *b = right;
  for (size_t i = 0, n = size / sizeof *b; i < n; i++) {{
    const double got = {read}(a[i]), want = {read}(b[i]);
    double scale = isfinite(want) ? fabs(want) : 0;
    for (size_t k = i < {reach} ? 0 : i - {reach}; k < n && k < i + {reach}; k++)
      if (k / {piece} == i / {piece} && fabs({read}(b[k])) < {largest} && fabs({read}(b[k])) > scale) scale = fabs({read}(b[k]));
    if (got == want || (isnan(got) && isnan(want)) || fabs(got - want) <= {relative} * scale + {absolute}) continue;
    fprintf(stderr, "wrong-result: wrong result at byte %zu: %.9g, not %.9g\n", i * sizeof *b, got, want);
    exit(1);
  }}
}}
)";

}  // namespace

Expectation expectation(ElementType type) {
  using enum ElementType::Sort;
  const Tolerance tolerance = tolerance_of(type);
  if (tolerance.absolute == 0) return {"expect", std::string(exact)};
  const bool is_half = type.sort == floating && type.size == 2;
  const std::string name =
      type.sort == floating
          ? (is_half          ? "half"
             : type.size == 4 ? "float"
                              : "double")
          : fmt::format("{}{}", type.sort == unsigned_fraction ? "u" : "", type.size == 1 ? "char" : "short");
  const std::string function = "expect_" + name;
  return {function,
          std::string(is_half ? half_decoder : "") +
              fmt::format(fmt::runtime(near), fmt::arg("function", function), fmt::arg("type", "cl_" + name),
                          fmt::arg("read", is_half ? "from_half" : "(double)"),
                          fmt::arg("reach", rounding_neighbours), fmt::arg("piece", chunk_size / type.size),
                          fmt::arg("largest", largest_term), fmt::arg("relative", tolerance.relative),
                          fmt::arg("absolute", tolerance.absolute))};
}

}  // namespace clrepro::c
