#include "tools/opencl/false_reports.h"

#include "model/programs/kernel_sources.h"

namespace clrepro {

FalseReports::FalseReports(const Trace& trace) {
  KernelSources sources(*trace.store);
  std::set<const KernelSources::Definition*> launched;
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    if (const Kernel* kernel = call.meaning() == Meaning::launch ? state.kernel_of(call) : nullptr)
      launched.insert(sources.find(state, *kernel));
  });
  lacks_source_ = launched.erase(nullptr) > 0;
  for (const auto* definition : launched)
    for (const source::Declaration* reached : reached_by(*definition->tree, *definition->kernel))
      for (std::size_t at = reached->range.begin; at < reached->range.end; ++at) {
        const std::string_view word = definition->tree->word(at);
        reads_images_ |= word.starts_with("read_image") || word.starts_with("get_image_");
        exchanges_ |= source::one_of(word, "atomic_xchg atom_xchg");
        has_atomics_or_copies_ |= word.starts_with("atom") || word.starts_with("async_");
        has_triples_ |= source::is_triple_type(word);
        has_structs_ |= source::one_of(word, "struct union");
      }
}

std::string_view FalseReports::cause_of(const KernelFault& fault) const {
  const auto is_in = [&](std::string_view part) {
    return fault.instructions.find(part) != std::string::npos;
  };
  // OpenCL 1.2 has no atomic load, so such a loop begins with a plain one.
  if (fault.kind == FindingKind::race && is_in("_cmpxchg") && is_in("= load "))
    return "loops around `atomic_cmpxchg`";
  if (fault.kind != FindingKind::uninitialized) return "";
  if (lacks_source_) return "code";
  // It loses track of every value that comes from an image, and of what an exchange writes.
  if (reads_images_) return "reads of images";
  if (exchanges_) return "atomic exchanges";
  if (fault.is_address) return "";
  if (has_atomics_or_copies_) return "atomics and copies by a work-group";
  if (has_triples_) return "padding in vectors of three";
  // A built-in function counts as a branch on each part of its arguments. Padding is only copied.
  if (fault.text.starts_with("Controlflow"))
    return is_in("call ") && is_in(" x ") ? "unused parts of vectors" : "";
  return has_structs_ ? "padding in structs" : "";
}

}  // namespace clrepro
