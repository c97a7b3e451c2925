#include "model/opencl/work_groups.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/editing/draft.h"
#include "model/programs/source_programs.h"
#include "model/state/state.h"

namespace clrepro::opencl {
namespace {

struct Grid {
  Triple offset;
  Triple global;
  Triple local;
};

/// Where the driver picks the groups' size, this picks one that any kernel should stand.
Grid grid_of(const Trace& trace, std::size_t position) {
  const Call& launch = *call_at(trace, position);
  Grid grid{triple_of(launch.find(Role::global_offset)), triple_of(launch.find(Role::global_size)),
            triple_of(launch.find(Role::local_size))};
  std::uint64_t room = 64;
  const State state = state_of(trace, StoredPointers::ignored, position);
  if (const Kernel* kernel = state.kernel_of(launch))
    for (const auto& [index, argument] : kernel->arguments)
      if (argument.value.is<Null>()) room = std::min(room, std::max<std::uint64_t>(argument.size / 16, 2));
  for (std::size_t side = 0; side < grid.global.size(); ++side) {
    grid.global[side] = std::max<std::uint64_t>(grid.global[side], 1);
    if (grid.local[side] != 0) continue;
    grid.local[side] = room;
    while (grid.global[side] % grid.local[side] != 0) --grid.local[side];
    room /= grid.local[side];
  }
  return grid;
}

std::string by_dimension(const Triple& values, unsigned beyond) {
  return fmt::format("(size_t)((d) == 0 ? {}UL : (d) == 1 ? {}UL : (d) == 2 ? {}UL : {})", values[0],
                     values[1], values[2], beyond);
}

/// The groups lie side by side along the first dimension.
std::string macros_for(const Grid& grid, const std::vector<Triple>& groups) {
  Triple counts{};
  for (std::size_t side = 0; side < counts.size(); ++side)
    counts[side] = (grid.global[side] + grid.local[side] - 1) / grid.local[side];
  std::string group_id;
  for (std::size_t i = 0; i < groups.size(); ++i)
    group_id += fmt::format("get_group_id(0) == {} ? {} : ", i, by_dimension(groups[i], 0));
  std::string text;
  const auto define = [&](const char* name, const std::string& value) {
    text += fmt::format("#undef {0}\n#define {0}(d) ({1})\n", name, value);
  };
  define("get_global_size", by_dimension(grid.global, 1));
  define("get_global_offset", by_dimension(grid.offset, 0));
  define("get_num_groups", by_dimension(counts, 1));
  define("get_group_id", group_id + "0");
  define("get_global_id", "get_global_offset(d) + get_group_id(d) * get_local_size(d) + get_local_id(d)");
  return text + "#line 1\n";
}

}  // namespace

std::optional<Trace> with_groups_of(const Trace& trace, std::size_t position,
                                    const std::vector<Triple>& work_items) {
  const Grid grid = grid_of(trace, position);
  std::vector<Triple> groups;
  for (const Triple& item : work_items) {
    Triple group{};
    bool is_whole = true;
    for (std::size_t side = 0; side < group.size(); ++side) {
      group[side] = (item[side] - grid.offset[side]) / grid.local[side];
      is_whole &= group[side] < grid.global[side] / grid.local[side];
    }
    if (is_whole && std::ranges::count(groups, group) == 0) groups.push_back(group);
  }
  const std::vector<SourceProgram> programs = source_programs(trace);
  const std::size_t sides = call_at(trace, position)->find(Role::global_size).items().size();
  if (groups.empty() || programs.empty() || sides == 0 || sides > 3) return std::nullopt;

  Draft draft(trace);
  for (const SourceProgram& program : programs) {
    const auto mentions = [&](const char* name) { return program.source.find(name) != std::string::npos; };
    if (mentions("get_global_linear_id") ||
        (mentions("reqd_work_group_size") && call_at(trace, position)->find(Role::local_size).is<Null>()))
      return std::nullopt;
    if (program.built)
      set_source(draft.edit(program.created),
                 macros_for(grid, groups) + without_byte_order_mark(program.source), draft.store());
  }
  Triple global = grid.local;
  global[0] *= groups.size();
  Call& launch = draft.edit(position);
  launch.replace(Role::global_offset, Null{});
  launch.replace(Role::global_size, list_of(std::span(global).first(sides)));
  launch.replace(Role::local_size, list_of(std::span(grid.local).first(sides)));
  return draft.finish();
}

std::vector<Triple> sample_work_items(const Trace& trace, std::size_t position) {
  const Grid grid = grid_of(trace, position);
  std::vector<Triple> items(6, grid.offset);
  for (std::size_t side = 0; side < grid.global.size(); ++side) {
    const std::uint64_t whole_groups = std::max<std::uint64_t>(grid.global[side] / grid.local[side], 1);
    items[1 + side][side] += grid.local[side];
    items[4][side] += whole_groups / 2 * grid.local[side];
    items[5][side] += (whole_groups - 1) * grid.local[side];
  }
  return items;
}

}  // namespace clrepro::opencl
