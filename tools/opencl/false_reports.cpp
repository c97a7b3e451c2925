#include "tools/opencl/false_reports.h"

#include "model/programs/kernel_sources.h"

namespace clrepro {

namespace {

enum Construct : unsigned {
  unknown_code = 1,
  image_read = 2,
  exchange = 4,
  atomic_or_copy = 8,
  triple = 16,
  aggregate = 32
};

unsigned constructs_in(const KernelSources::Definition* definition) {
  if (!definition) return unknown_code;
  unsigned found = 0;
  for (const source::Declaration* reached : reached_by(*definition->tree, *definition->kernel))
    for (std::size_t at = reached->range.begin; at < reached->range.end; ++at) {
      const std::string_view word = definition->tree->word(at);
      if (word.starts_with("read_image") || word.starts_with("get_image_")) found |= image_read;
      if (source::one_of(word, "atomic_xchg atom_xchg")) found |= exchange;
      if (word.starts_with("atom") || word.starts_with("async_")) found |= atomic_or_copy;
      if (source::is_triple_type(word)) found |= triple;
      if (source::one_of(word, "struct union")) found |= aggregate;
    }
  return found;
}

}  // namespace

FalseReports::FalseReports(const Trace& trace) {
  KernelSources sources(*trace.store);
  std::map<const KernelSources::Definition*, unsigned> own;
  std::map<ObjectId, unsigned> in_memory;
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    const std::vector<MemoryUse> uses = state.uses(call);
    unsigned found = 0;
    for (const MemoryUse& use : uses) found |= use.reads ? in_memory[state.storage(use.object)] : 0;
    const Kernel* const kernel = call.meaning() == Meaning::launch ? state.kernel_of(call) : nullptr;
    const KernelSources::Definition* const definition = kernel ? sources.find(state, *kernel) : nullptr;
    if (kernel && !own.contains(definition)) own[definition] = constructs_in(definition);
    if (kernel) constructs_[kernel->name] |= found |= own[definition];
    for (const MemoryUse& use : uses) {
      const bool is_input = definition && use.argument < definition->parameters.size() &&
                            definition->parameters[use.argument].constant;
      if (use.writes && !is_input) in_memory[state.storage(use.object)] |= found;
    }
  });
}

std::string_view FalseReports::cause_of(const KernelFault& fault) const {
  const auto is_in = [&](std::string_view part) {
    return fault.instructions.find(part) != std::string::npos;
  };
  // OpenCL 1.2 has no atomic load, so such a loop begins with a plain one.
  if (fault.kind == FindingKind::race && is_in("_cmpxchg") && is_in("= load "))
    return "loops around `atomic_cmpxchg`";
  if (fault.kind != FindingKind::uninitialized) return "";
  const auto has = [&](Construct construct) {
    const auto known = constructs_.find(fault.kernel);
    return ((known == constructs_.end() ? unsigned{unknown_code} : known->second) & construct) != 0;
  };
  if (has(unknown_code)) return "code";
  // It loses track of every value that comes from an image, and of what an exchange writes.
  if (has(image_read)) return reads_of_images;
  if (has(exchange)) return "atomic exchanges";
  if (fault.is_address) return "";
  if (has(atomic_or_copy)) return "atomics and copies by a work-group";
  if (has(triple)) return "padding in vectors of three";
  // A built-in function counts as a branch on each part of its arguments. Padding is only copied.
  if (fault.text.starts_with("Controlflow"))
    return is_in("call ") && is_in(" x ") ? "unused parts of vectors" : "";
  return has(aggregate) ? "padding in structs" : "";
}

}  // namespace clrepro
