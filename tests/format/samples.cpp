#include "samples.h"

#include <array>
#include <map>
#include <random>

#include "format/reader.h"
#include "model/programs/build_steps.h"
#include "tests/support/calls.h"

namespace clrepro::test {
namespace {

/// The golden traces were made with it, so what a seed gives must never change.
class Sampler {
 public:
  Sampler(std::uint64_t seed, ChunkStore& store) : dice_(seed), store_(store) {}

  std::uint64_t below(std::uint64_t limit) { return dice_() % limit; }
  ObjectId id() { return ObjectId{1 + below(50)}; }
  Value data(std::uint64_t size) {
    // Large data repeats itself, which keeps the golden traces small.
    std::string bytes = noise(below(4), std::min<std::uint64_t>(size, 601));
    while (bytes.size() < size) bytes += bytes.substr(0, size - bytes.size());
    return store_.put(bytes);
  }

  Host host(const Extent& extent, bool with_contents) {
    return Host({id(), below(64), dice_(), extent, with_contents ? data(extent.packed_size()) : Value()});
  }

  Value value(const Param& param, std::uint64_t count) {
    switch (param.kind) {
      case Kind::number:
        return Number{dice_() >> (64 - 8 * param.width)};
      case Kind::handle:
      case Kind::makes:
        return Handle{id()};
      case Kind::handles:
      case Kind::makes_many:
        return list(count, [&] { return Handle{id()}; });
      case Kind::numbers:
      case Kind::lengths:
        return list(count, [&] { return Number{below(4096)}; });
      case Kind::properties:
        return List{Number{0x1084}, Handle{id()}, Number{0x1093}, Number{dice_()}};
      case Kind::image_desc:
        return list(10, [&] { return Number{below(64)}; });
      case Kind::text:
        return noise(dice_(), 12);
      case Kind::texts:
        return list(count, [&] { return noise(dice_(), 5); });
      case Kind::sources:
        return list(count, [&] { return data(below(600)); });
      case Kind::bytes:
        return data(count);
      case Kind::argument:
        return below(2) == 0 ? Value(Handle{id()}) : data(count);
      case Kind::host:
        return host(param.reach == HostReach::address  ? Extent{}
                    : param.reach == HostReach::linear ? Extent::linear(count)
                                                       : Extent{5, 40, 4, 48, 2, 256},
                    param.access == Access::reads);
      case Kind::pointers:
        return list(count, [&] { return host({}, false); });
      case Kind::out:
        return below(2) == 0 ? Value(Out{}) : data(4);
      case Kind::callback:
        return Callback{id()};
      case Kind::attached:
        return attachment(param.name);
      default:
        return Out{};
    }
  }

 private:
  template <class Make>
  List list(std::uint64_t count, Make make) {
    List items;
    while (items.size() < count) items.emplace_back(make());
    return items;
  }

  Value attachment(std::string_view name) {
    const Includes includes{{{"sub/a.h", noise(1, 300)}}, {{{"", "NAME(a)"}, "sub/a.h"}}};
    if (name == "includes") return to_value(includes, store_);
    return name == "origin" ? to_value(Origin{{"source", "-DA", includes}}, store_) : List{Bytes("blur")};
  }

  std::mt19937_64 dice_;
  ChunkStore& store_;
};

}  // namespace

std::string noise(std::uint64_t seed, std::size_t size) {
  std::mt19937_64 dice(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(dice());
  return bytes;
}

Call sample_call(const Function& row, std::uint64_t seed, bool plain, ChunkStore& store) {
  const auto sampler_for = [&](std::string_view name) {
    const std::string key = std::string(row.name).append(name);
    return Sampler(hash_chunk(key.data(), key.size()).low ^ seed, store);
  };
  Call call = make_call(row.id, {});
  for (std::size_t i = 0; i < row.params.size(); ++i) {
    const Param& param = row.params[i];
    if (param.kind == Kind::number) call.args[i] = sampler_for(param.name).value(param, 0);
  }
  for (const Param& param : row.params) {
    constexpr std::array<std::uint64_t, 4> sizes = {4, inline_size, inline_size + 1, chunk_size + 3};
    const std::uint64_t pick = sampler_for(param.count_name).below(sizes.size());
    if (param.count >= 0) call.args[param.count] = Number{param.width == 1 ? sizes.at(pick) : 1 + pick % 3};
  }
  for (std::size_t i = 0; i < row.params.size(); ++i) {
    const Param& param = row.params[i];
    if (param.kind == Kind::number) continue;
    Sampler sampler = sampler_for(param.name);
    const std::uint64_t oddity = plain ? 9 : sampler.below(10);
    if (oddity < 2)
      call.args[i] = oddity == 0 ? Value() : Invalid{sampler.below(1 << 20), sampler.below(2) == 0};
    else
      call.args[i] =
          sampler.value(param, param.count >= 0 ? call.args[param.count].number() : param.fixed_count);
  }
  Sampler sampler = sampler_for("result");
  if (row.returns == Returns::object)
    call.result = row.made == ObjectType::mapping ? Value(sampler.host(Extent::linear(64), false))
                                                  : Handle{sampler.id()};
  if (!plain && sampler.below(4) == 0) call.status = -static_cast<std::int32_t>(sampler.below(70));
  return call;
}

Trace sample_trace(std::span<const std::uint64_t> seeds) {
  Trace trace{.metadata = sample_metadata()};
  std::map<ThreadId, unsigned> open;
  std::uint64_t calls = 0;
  for (const std::uint64_t seed : seeds) {
    Sampler sampler(seed, *trace.store);
    const ThreadId thread{static_cast<std::uint32_t>(sampler.below(3))};
    const std::uint64_t sort = sampler.below(12);
    if (sort == 0) {
      trace.append(HostWrite{thread, sampler.host(Extent::linear(1 + sampler.below(600)), true)});
    } else if (sort == 1) {
      trace.append(Readback{thread, calls, sampler.host(Extent::linear(300), true), true});
    } else if (sort == 2) {
      trace.append(CallbackEnd{thread});
    } else if (sort <= 4 && open[thread] > 0) {
      --open[thread];
      trace.append(CallEnd{thread});
    } else {
      Call call = sample_call(functions(ApiName::opencl)[sampler.below(functions(ApiName::opencl).size())],
                              seed, false, *trace.store);
      call.index = calls++;
      call.thread = thread;
      call.open = sort >= 10;
      trace.append(call);
      if (!call.open) continue;
      ++open[thread];
      trace.append(CallbackBegin{thread, sampler.id(), -5, noise(seed, 9)});
    }
  }
  for (const auto& [thread, count] : open)
    for (unsigned i = 0; i < count; ++i) trace.append(CallEnd{thread});
  trace.metadata.totals = count(trace);
  return trace;
}

Metadata sample_metadata() {
  return {"0.1.0",
          {"Debian", "Linux 6.1 x86_64", "quiet", "a CPU", {"10de:2335 nvidia"}},
          {"caf\xe9", {{"POCL_DEVICES", "a=b"}}, 8 << 20},
          {{ObjectId{1}, ObjectId{2}, "platform", "3.0", "device", "vendor", "1.2", "7", "lib.so",
            "cl_khr_icd", "", 4, true}},
          {{.text = "a gap", .is_call_unknown = true}},
          {{3, "clFlush", -36}},
          {{{1.5, "slice", {1, 2, 3, 4}}}, {"a check"}, {10, 7}, true, true},
          {},
          {{OutcomeKind::crash, 11, -5, "clFinish", "blur", "", Symptom::stack_overflow, "lib.so", "0x10",
            "abcd"},
           0,
           "clFinish",
           Site::driver_thread,
           2,
           0xdeadbeef,
           GuardHit{1, -4},
           {{"worker", {{"lib.so", 16, "run"}}}},
           "a detail"}};
}

std::vector<Step> steps_of(const Trace& trace) {
  std::vector<Step> steps;
  steps.reserve(trace.steps.size());
  for (const auto& step : trace.steps) steps.push_back(*step);
  return steps;
}

std::string data_of(const Trace& trace) {
  std::string data;
  for (const auto& step : trace.steps) {
    if (const auto* read = std::get_if<Readback>(step.get()); read && !read->kept) continue;
    for_each_value(*step, [&](const Value& value) {
      if (value.is<Blob>()) data += trace.store->read(value);
    });
  }
  return data;
}

Trace read_through(const std::filesystem::path& path, std::string* damage) {
  Reader reader(path);
  Trace trace{.store = reader.store()};
  while (auto step = reader.next()) trace.append(std::move(*step));
  trace.metadata = reader.metadata();
  if (damage) *damage = reader.damage();
  return trace;
}

}  // namespace clrepro::test
