#include "model/state/guilty_kernels.h"

#include <fmt/format.h>

#include "base/text.h"
#include "format/reader.h"
#include "model/programs/kernel_sources.h"
#include "model/programs/source_programs.h"
#include "model/state/state.h"

namespace clrepro {
namespace {

std::string short_hash(std::string_view text) {
  return fmt::format("{:016x}", hash_chunk(text.data(), text.size()).low).substr(0, 8);
}

enum class Numbers : bool { left_out, kept };

/// Of the kernel and of all that it uses.
std::string words_of(const source::Tree& tree, const source::Declaration& kernel, Numbers numbers) {
  std::multiset<std::string> declarations;
  for (const source::Declaration* declaration : reached_by(tree, kernel)) {
    std::string words;
    for (std::size_t at = declaration->range.begin; at < declaration->range.end; ++at)
      if (const source::Word& word = tree.text.words[at];
          word.kind != source::WordKind::directive &&
          (numbers == Numbers::kept || word.kind != source::WordKind::number))
        words.append(source::joined(word.text)).append(" ");
    declarations.insert(std::move(words));
  }
  return fmt::to_string(fmt::join(declarations, "\n"));
}

/// Follows only the calls that make programs and kernels.
class KernelCodes {
 public:
  explicit KernelCodes(const ChunkStore& store) : store_(store), sources_(store) {}

  void see(const Call& call) {
    const ObjectType made = call.row().made;
    if (made == ObjectType::program || made == ObjectType::kernel ||
        call.meaning() == Meaning::make_all_kernels || call.row().trait == Trait::build)
      state_.apply(call.index, call);
    if (made != ObjectType::program) return;
    std::string& image = images_[call.result.id()];
    for (const Role role : {Role::binary, Role::intermediate})
      for_each_value(call.find(role), [&](const Value& part) {
        store_.for_each_piece(
            part, [&](std::uint64_t, std::string_view piece) { image = short_hash(image.append(piece)); });
      });
  }

  const Kernel* kernel_of(const Call& launch) const { return state_.kernel_of(launch); }

  std::string code_of(const Kernel& kernel) {
    const KernelSources::Definition* const definition = sources_.find(state_, kernel);
    // The name of a C++ library's kernel tells it apart, and its module changes with each release.
    if (!definition)
      return kernel.name.find_first_of(":<") == std::string::npos ? images_[kernel.program] : "";
    std::string code = words_of(*definition->tree, *definition->kernel, Numbers::left_out);
    for (const BuildStep& step : steps_of(state_, kernel.program, store_)) {
      const source::Tree as_written(step.source, definition->tree->dialect);
      if (const source::Declaration* written = find_definition(as_written, kernel.name))
        code += words_of(as_written, *written, Numbers::kept);
    }
    return code;
  }

 private:
  const ChunkStore& store_;
  State state_;
  KernelSources sources_;
  std::map<ObjectId, std::string> images_;  ///< a hash for each program that was loaded compiled
};

}  // namespace

GuiltyKernels guilty_kernels(const std::filesystem::path& trace, const Outcome& outcome) {
  Reader reader = Reader::unchecked(trace);
  KernelCodes codes(*reader.store());
  const std::string& named = outcome.signature.kernel;
  const std::optional<std::uint64_t> last = outcome.launch ? outcome.launch : outcome.call;
  std::map<std::pair<ObjectId, std::string>, Kernel> kernels;
  bool has_waited = false;
  while (const auto step = reader.next()) {
    const auto* call = std::get_if<Call>(&*step);
    if (!call) continue;
    codes.see(*call);
    if (const Kernel* kernel = call->meaning() == Meaning::launch ? codes.kernel_of(*call) : nullptr;
        kernel && (named.empty() || kernel->name == named)) {
      if (std::exchange(has_waited, false) || call->index == outcome.launch) kernels.clear();
      kernels.try_emplace({kernel->program, kernel->name}, *kernel);
    }
    if (last && call->index >= *last) break;
    has_waited |= last && call->blocks() && call->status == 0;
  }
  // A kernel that is named is guilty even if a wait has passed since.
  if (has_waited && named.empty()) return {};

  GuiltyKernels guilty;
  std::set<std::string> all_code;
  for (const auto& [key, kernel] : kernels) {
    guilty.names.insert(printable(kernel.name));
    if (std::string code = codes.code_of(kernel); !code.empty()) all_code.insert(std::move(code));
  }
  if (!all_code.empty()) guilty.code = short_hash(fmt::to_string(fmt::join(all_code, "\n")));
  return guilty;
}

}  // namespace clrepro
