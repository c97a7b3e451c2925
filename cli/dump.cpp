// clrepro dump: a line for each call, or the kernel source.
#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/files.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "format/limits.h"
#include "format/text.h"
#include "model/memory/memory_types.h"
#include "model/programs/build_steps.h"
#include "model/state/step_printer.h"

namespace clrepro {
namespace {

struct Arguments {
  std::filesystem::path trace;
  bool source = false;
  bool json = false;
  std::string calls;
  std::string function;
  std::string kernel;
};

struct Range {
  std::uint64_t first = 0;
  std::uint64_t last = UINT64_MAX;
};

Range parse_range(std::string text) {
  std::erase(text, ',');
  const auto number = [&](std::string_view digits, std::uint64_t& target) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), target);
    return digits.empty() || (error == std::errc() && end == digits.end());
  };
  const std::size_t dash = text.find('-');
  Range range;
  if (!number(text.substr(0, dash), range.first) || !number(text.substr(dash + 1), range.last) ||
      range.first > range.last)
    throw Error(fmt::format("--calls {} is no range; write it as 10-20, 10- or 10", printable(text)));
  return range;
}

/// Prints items one by one, as lines or as the members of one JSON list.
class Listing {
 public:
  Listing(bool json, std::string_view name) : json_(json) {
    if (json_) fmt::print("{{\"{}\": [", name);
  }
  void add(const Json& item) {
    fmt::print("{}\n  {}", std::exchange(first_, false) ? "" : ",",
               item.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  void close() const {
    if (json_) fmt::print("\n]}}\n");
  }

 private:
  bool json_;
  bool first_ = true;
};

class SourcePrinter {
 public:
  SourcePrinter(const Arguments& arguments, const ChunkStore& store, Listing& listing)
      : arguments_(arguments), store_(store), listing_(listing) {}

  void print(const Call& call) {
    if (const auto creation = call.as<Meaning::load_source>())
      print(call, "", joined_source(creation[Role::source], store_));
    for (const auto& [name, text] : read_includes(call.find(Role::includes), store_).headers)
      print(call, name, text);
    for (const BuildStep& step : read_origin(call.find(Role::binary_origin), store_)) {
      if (step.meaning != Meaning::link) print(call, "", step.source);
      for (const auto& [name, text] : step.includes.headers) print(call, name, text);
    }
  }

 private:
  void print(const Call& call, const std::string& header, std::string_view text) {
    total_ += text.size();
    if (total_ > 16 * max_whole_size)
      throw Error("the trace has more than 4 GiB of source; pick some with --calls");
    if (header.empty() && text.find(arguments_.kernel) == std::string_view::npos) return;
    if (!printed_.insert(hash_chunk(text.data(), text.size())).second) return;
    if (arguments_.json) return listing_.add({{"call", call.index}, {"header", header}, {"text", text}});
    // The first text stands alone, so that a minimized trace gives exactly its kernel.
    if (printed_.size() > 1)
      fmt::print("\n// ---- {} (call {})\n", header.empty() ? "program" : printable(header), call.index);
    if (!is_terminal(stdout)) return static_cast<void>(std::fwrite(text.data(), 1, text.size(), stdout));
    for (const char c : text)
      std::putchar(std::iscntrl(static_cast<unsigned char>(c)) && !std::isspace(c) ? '?' : c);
  }

  const Arguments& arguments_;
  const ChunkStore& store_;
  Listing& listing_;
  std::unordered_set<ChunkId> printed_;
  std::uint64_t total_ = 0;
};

int dump(const Arguments& arguments) {
  const Range range = parse_range(arguments.calls);
  const Function* function = arguments.function.empty() ? nullptr : find_function(arguments.function);
  if (!function && !arguments.function.empty())
    throw Error(
        fmt::format("--function {} is no OpenCL function or CUDA function; spell it as `clrepro dump` does",
                    printable(arguments.function)));

  Reader reader(arguments.trace);
  Listing listing(arguments.json, arguments.source ? "sources" : "calls");
  SourcePrinter sources(arguments, *reader.store(), listing);
  MemoryTypes types(*reader.store());
  if (!arguments.source) types.learn(Reader(arguments.trace, reader.store()), range.last);
  StepPrinter printer(reader.metadata(), &types);
  std::uint64_t index = 0;
  bool kernel_seen = arguments.kernel.empty() || arguments.source;
  while (const auto step = reader.next()) {
    printer.see(*step);
    const auto* call = std::get_if<Call>(&*step);
    if (call) index = call->index;
    if (index > range.last) break;
    if (index < range.first || (call && function && call->row().name != function->name)) continue;
    const auto thread = static_cast<std::uint32_t>(thread_of(*step));
    const std::string on_thread = thread == 0 ? "" : fmt::format("[thread {}] ", thread);
    if (!call) {
      const bool shown = !std::holds_alternative<Readback>(*step) && !function && arguments.kernel.empty();
      if (shown && !arguments.json && !arguments.source)
        fmt::print("{:7} {}-- {}\n", "", on_thread, printer.line(*step));
    } else if (arguments.source) {
      sources.print(*call);
    } else if (arguments.kernel.empty() || printer.state().kernel_name(*call) == arguments.kernel) {
      kernel_seen = true;
      const CallSite site = reader.metadata().call_site(call->site);
      if (!arguments.json) {
        fmt::print("{:7} {}{}{}\n", index, on_thread, printer.line(*step),
                   site.empty() ? "" : "  // " + to_string(site.front()));
        continue;
      }
      Json item = {{"index", index},
                   {"thread", thread},
                   {"function", call->row().name},
                   {"status", call->status ? Json(*call->status) : Json()},
                   {"text", printer.line(*step)}};
      if (!site.empty()) item["caller"] = site.front();
      listing.add(item);
    }
  }
  listing.close();
  if (!kernel_seen)
    warn(fmt::format("none of these calls is about a kernel `{}`", printable(arguments.kernel)));
  if (!reader.damage().empty()) warn(reader.damage());
  return 0;
}

}  // namespace

void add_dump(Command& root) {
  const auto arguments = std::make_shared<Arguments>();
  root.command("dump", "Print a line for each call", "clrepro dump app.cltrace --kernel blur --calls 100-200")
      .option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .flag("--source", arguments->source, "Print the kernel source and headers alone")
      .option("--calls", "A-B", arguments->calls, "Only these calls; the first is 0")
      .option("--function", "F", arguments->function, "Only calls of this function")
      .option("--kernel", "K", arguments->kernel, "Only calls that make, set up or launch this kernel")
      .json(arguments->json)
      .action([arguments] { return dump(*arguments); });
}

}  // namespace clrepro
