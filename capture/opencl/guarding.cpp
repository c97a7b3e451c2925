#include "capture/opencl/guarding.h"

#include <set>

#include "base/libraries.h"
#include "capture/opencl/interception.h"
#include "capture/opencl/recording.h"
#include "capture/variables.h"
#include "guard/opencl/table.h"

namespace clrepro::layer {
namespace {

void warn_once(const std::string& topic, const std::string& sentence) {
  static std::mutex mutex;
  static auto& told = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (told.insert(topic).second) warn_from_inside(sentence);
}

void report_hit(const guard::Hit& hit) {
  warn_once(hit.kernel + " " + std::to_string(hit.argument), guard::to_string(hit));
  Recording* recording = this_thread().recording;
  if (!recording || !is_current(*recording) || recording->dormant) return;
  Payload message{.bytes = hit.kernel.substr(0, chunk_size)};
  for (const std::uint64_t number : {static_cast<std::uint64_t>(hit.function), hit.launch,
                                     std::uint64_t{hit.argument}, static_cast<std::uint64_t>(hit.offset)})
    message.add(Tag::number, number);
  const std::lock_guard lock(recording->mutex);
  recording->channel.send(MessageKind::guard_hit, message);
}

void report_unguarded(const std::string& sentence) { warn_once(sentence, sentence); }

}  // namespace

const cl_icd_dispatch& guarded(const cl_icd_dispatch& driver) {
  return guard::install(driver, {.zones = variable::is_set(variable::guard),
                                 .on_hit = report_hit,
                                 .on_unguarded = report_unguarded,
                                 .current_call = [] { return this_thread().call; },
                                 .tell_context = true});
}

}  // namespace clrepro::layer
