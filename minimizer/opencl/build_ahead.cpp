#include "minimizer/workers/build_ahead.h"

#include "format/writer.h"

namespace clrepro {
namespace {

bool leads_to_builds(const Call& call) {
  const Function& row = call.row();
  return !call.failed() && (row.made == ObjectType::context || row.made == ObjectType::program ||
                            row.trait == Trait::build || row.id == FunctionId::clCreateSubDevices);
}

}  // namespace

void write_builds(Reader& reader, const std::filesystem::path& builds) {
  Metadata metadata = reader.metadata();
  metadata.outcome = {};
  Writer writer(builds, metadata);
  while (auto step = reader.next()) {
    auto* call = std::get_if<Call>(&*step);
    if (!call || !leads_to_builds(*call)) continue;
    call->thread = {};
    call->open = false;
    call->status = 0;
    for (const Kind kind : {Kind::callback, Kind::user_data})
      if (const auto position = call->row().find(kind)) call->args[*position] = Null{};
    writer.write(*call, *reader.store());
  }
  writer.finish(metadata);
}

}  // namespace clrepro
