#include "model/state/live_state.h"

#include "model/api.h"
#include "model/editing/dependencies.h"

namespace clrepro {
namespace {

/// The call without events, callbacks and contents.
Call bare_call(Call call) {
  const Function& row = call.row();
  call.thread = {};
  call.open = false;
  for (std::size_t i = 0; i < row.params.size(); ++i) {
    const Param& param = row.params[i];
    if (param.role == Role::wait_list) call.args[param.count] = Number{0};
    if (param.type == ObjectType::event || param.kind == Kind::callback || param.kind == Kind::user_data)
      call.args[i] = Null{};
  }
  call.replace(Role::blocking, Number{1});
  const auto* host = call.find(Role::pointer).get<Host>();
  if (!host || row.made != ObjectType::memory) return call;
  if (api_of(call).shape_of(call).lent) {
    HostRange range = **host;
    range.contents = Null{};
    call.replace(Role::pointer, Host(std::move(range)));
  } else {
    api_of(call).set_contents(call, {}, Null{});
  }
  return call;
}

}  // namespace

LiveState::Needs LiveState::needs() const {
  Needs needs;
  std::vector<ObjectId> open;
  for (const auto& [id, object] : state_.objects())
    if (object.references > 0) open.push_back(id);
  while (!open.empty()) {
    const ObjectId id = open.back();
    open.pop_back();
    if (!state_.object(id) || !needs.objects.insert(id).second) continue;
    for (const std::size_t position : state_.history(id))
      if (needs.calls.insert(position).second) {
        const Step step = calls_.at(position).call;
        // One call may make several kernels, and each that was released must be released again.
        for (const auto& ids : {used_by(step), made_by(step)})
          open.insert(open.end(), ids.begin(), ids.end());
      }
  }
  return needs;
}

void LiveState::see(const Call& call, std::shared_ptr<const ChunkStore> store) {
  const Function& row = call.row();
  if (call.status != 0 || row.trait == Trait::query || row.made == ObjectType::event) return;
  Call bare = bare_call(call);
  if (call.find(Kind::callback).is<Callback>() && row.meaning == Meaning::free) return;
  state_.apply(seen_, bare);
  calls_.emplace(seen_++, StoredCall{std::move(bare), std::move(store)});
  // A program's source may be large.
  if (calls_.size() < sweep_at_ && row.made != ObjectType::program) return;
  const Needs kept = needs();
  std::erase_if(calls_, [&](const auto& entry) { return !kept.calls.contains(entry.first); });
  state_.forget([&](ObjectId id, const Object&) { return !kept.objects.contains(id); });
  sweep_at_ = 2 * calls_.size() + 1024;
}

std::vector<LiveState::StoredCall> LiveState::calls() const {
  const Needs kept = needs();
  std::vector<StoredCall> calls;
  calls.reserve(kept.calls.size());
  for (const std::size_t position : kept.calls) calls.push_back(calls_.at(position));
  const auto no_data = std::make_shared<const ChunkStore>();
  for (const ObjectId id : kept.objects) {
    if (calls.empty()) break;
    const Object& object = *state_.object(id);
    const bool released = object.references <= 0;
    const Function* retain = find_counting(calls.front().call.row().api, Meaning::retain, object.type);
    if (!retain) continue;
    const Function* counting = released ? find_counting(retain->api, Meaning::release, object.type) : retain;
    Call call = blank_call(counting->id);
    call.args[0] = Handle{id};
    calls.insert(calls.end(), released ? 1 : object.references - 1, {call, no_data});
  }
  return calls;
}

}  // namespace clrepro
