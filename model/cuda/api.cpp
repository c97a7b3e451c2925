// CUDA's answers to the questions of model/api.h.
#include "model/api.h"

#include <cxxabi.h>

#include <cstdlib>

#include "base/files.h"
#include "model/cuda/calls.h"

namespace clrepro::cuda {
namespace {

/// The text without the parts in these brackets.
std::string outside_brackets(std::string_view text, char open, char close) {
  std::string rest;
  int depth = 0;
  for (const char letter : text) {
    depth += letter == open ? 1 : 0;
    if (depth == 0) rest += letter;
    depth -= letter == close && depth > 0 ? 1 : 0;
  }
  return rest;
}

std::string without_parameters(std::string name) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(unnamed, at)) != name.npos;) name.erase(at, unnamed.size());
  if (name.starts_with("void ")) name.erase(0, 5);
  int depth = 0;
  for (std::size_t at = name.size(); name.ends_with(')') && at-- > 0;) {
    depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

[[noreturn]] void refuse() { throw Error("this command does not work on CUDA traces yet"); }

class CudaApi : public Api {
 public:
  MemoryShape shape_of(const Call& creation) const override {
    const Home home = home_of(row_of(creation));
    return {.size = creation.find(Role::size).number(),
            .host_visible = home == Home::pinned || home == Home::ordinary};
  }

  /// A framework's template arguments run to thousands of characters. A hash of them still tells two kernels
  /// apart.
  std::string kernel_name(std::string_view symbol) const override {
    constexpr std::size_t longest = 100;
    const std::unique_ptr<char, decltype(&std::free)> demangled(
        symbol.starts_with("_Z") ? abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr)
                                 : nullptr,
        std::free);
    if (!demangled) return std::string(symbol);
    std::string name = without_parameters(demangled.get());
    if (name.size() <= longest || name.find('<') == name.npos) return name;
    return outside_brackets(name, '<', '>') + "<#" +
           std::to_string(hash_chunk(name.data(), name.size()).low % 1'000'000) + ">";
  }

  MapAccess access_of(const Call&) const override { return {}; }
  bool makes_unordered_queue(const Call&) const override { return false; }
  std::optional<ObjectId> polled_event(const Call&) const override { return std::nullopt; }
  std::optional<ObjectId> ended_event(const Call&) const override { return std::nullopt; }
  bool means_out_of_memory(const Outcome& outcome) const override {
    return outcome.kind() == OutcomeKind::api_error && outcome.signature.code == 2;
  }
  bool allows_any_pointer(const Call&) const override { return false; }
  Call finish(ObjectId) const override { return make_call(Row::CtxSynchronize); }

  Call blank(Meaning, ObjectId) const override { refuse(); }
  Call read_all(Call&, ObjectId, ObjectId) const override { refuse(); }
  Call write_all(const Call&, ObjectId, const Host&) const override { refuse(); }
  void set_initial_data(Call&, Value) const override { refuse(); }
  void set_image_region(Call&, const Triple&) const override { refuse(); }
};

}  // namespace

const Api& api() {
  static const CudaApi answers;
  return answers;
}

}  // namespace clrepro::cuda
