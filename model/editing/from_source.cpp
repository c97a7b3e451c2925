#include "model/editing/from_source.h"

#include <utility>

#include "model/editing/dependencies.h"

namespace clrepro {

Call FromSource::with_options(Call build, const BuildStep& step) {
  build.replace(Role::options, step.options.empty() ? Value() : Value(step.options));
  build.replace(Role::includes, to_value(step.includes, store_));
  return build;
}

Call FromSource::compile(const Call& like, ObjectId program, const BuildStep& step) {
  Call call = with_options(blank_call(like.row().api, Meaning::compile), step);
  call.replace(Role::program, Handle{program});
  return call;
}

std::vector<Call> FromSource::make_program(const Call& binary, const Origin& origin) {
  std::vector<Call> calls;
  List made;
  for (const BuildStep& step : origin) {
    const ObjectId id = &step == &origin.back() ? binary.result.id() : ObjectId{next_id_++};
    Call creation = blank_call(binary.row().api,
                               step.meaning == Meaning::link ? Meaning::link : Meaning::load_source, id);
    creation.replace(Role::context, binary.find(Role::context));
    if (step.meaning == Meaning::link) {
      const auto inputs = made.end() - static_cast<std::ptrdiff_t>(std::min(step.inputs, made.size()));
      creation.replace_list(Role::inputs, {inputs, made.end()});
      made.erase(inputs, made.end());
      calls.push_back(with_options(std::move(creation), step));
    } else {
      set_source(creation, step.source, store_);
      calls.push_back(std::move(creation));
      if (step.meaning == Meaning::compile || &step != &origin.back())
        calls.push_back(compile(binary, id, step));
    }
    made.emplace_back(Handle{id});
  }
  replaced_[binary.result.id()] = {origin.back(), origin.back().meaning != Meaning::build};
  return calls;
}

std::optional<std::vector<Call>> FromSource::rewrite(const Call& call) {
  std::vector<Call> calls;
  const auto replaced = replaced_.find(call.find(Role::program).id());
  if (const auto binary = call.as<Meaning::load_binary>()) {
    const Origin origin = read_origin(binary[Role::binary_origin], store_);
    if (origin.empty() || !call.result.is<Handle>()) return std::nullopt;
    calls = make_program(call, origin);
  } else if (call.meaning() == Meaning::build && replaced != replaced_.end()) {
    // A binary is built before its use even if it is linked already, but a linked program must not be.
    if (replaced->second.last.meaning == Meaning::link) return calls;
    calls = {with_options(call, replaced->second.last)};
    replaced->second.built = true;
  } else if (const auto link = call.as<Meaning::link>()) {
    // A trace of release 0.1.0 does not say that a binary was an object.
    for (const Value& input : link[Role::inputs].items())
      if (const auto object = replaced_.find(input.id());
          object != replaced_.end() && !std::exchange(object->second.built, true))
        calls.push_back(compile(call, input.id(), object->second.last));
    if (calls.empty()) return std::nullopt;
    calls.push_back(call);
  } else {
    return std::nullopt;
  }
  for (Call& step : calls) {
    step.thread = call.thread;
    step.index = call.index;
  }
  calls.back().status = call.status;
  calls.back().open = call.open;
  return calls;
}

void FromSource::rewrite(const Call& call, std::size_t position, Draft& draft) {
  auto calls = rewrite(call);
  if (!calls) return;
  if (calls->empty()) return draft.drop(position);
  draft.edit(position) = calls->back();
  calls->pop_back();
  for (Call& earlier : *calls) draft.insert(position, std::move(earlier));
}

Trace built_from_source(const Trace& trace) {
  Draft draft(trace);
  FromSource from_source(draft.store(), unused_id(trace));
  for_each_call(trace,
                [&](std::size_t position, const Call& call) { from_source.rewrite(call, position, draft); });
  return draft.finish();
}

}  // namespace clrepro
