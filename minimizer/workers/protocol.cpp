#include "minimizer/workers/protocol.h"

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "format/messages.h"

namespace clrepro {
namespace {

constexpr std::uint64_t most_microseconds = std::uint64_t{1} << 50;

std::string field_of(std::uint64_t number) { return std::to_string(number); }
std::string field_of(Seconds time) {
  return std::to_string(std::llround(std::min<double>(time.count() * 1e6, most_microseconds)));
}
Seconds take_time(Fields& fields) {
  return Seconds(static_cast<double>(std::min(fields.number(), most_microseconds)) / 1e6);
}

}  // namespace

Message to_message(const Order& order) {
  if (const auto* setup = std::get_if<SetupOrder>(&order))
    return {"setup", setup->device, setup->reference, field_of(setup->guard)};
  if (const auto* chunk = std::get_if<ChunkOrder>(&order)) return {"chunk", chunk->bytes};
  const auto& [job, trace] = std::get<JobOrder>(order);
  return {"job",
          field_of(job.timeout),
          field_of(job.warm),
          field_of(job.threads),
          field_of(job.finish_each),
          field_of(job.on_reference),
          field_of(job.observe),
          field_of(job.build_ahead),
          trace};
}

Order order_from(const Message& message) {
  Fields fields(message);
  const std::string& kind = fields.text();
  if (kind == "setup") return SetupOrder{fields.text(), fields.text(), fields.number() != 0};
  if (kind == "chunk") {
    const std::string& bytes = fields.text();
    if (!bytes.empty() && bytes.size() <= chunk_size) return ChunkOrder{bytes};
  }
  if (kind != "job") throw Error("the worker was sent a message that it does not know");
  return JobOrder{{.timeout = take_time(fields),
                   .warm = fields.number() != 0,
                   .threads = fields.number() != 0,
                   .finish_each = fields.number() != 0,
                   .on_reference = fields.number() != 0,
                   .observe = fields.number(),
                   .build_ahead = fields.number() != 0},
                  fields.text()};
}

Message to_message(const Reply& reply) {
  return {"reply",
          serialize(Metadata{.devices = {reply.device}, .outcome = reply.outcome}),
          reply.obstacle,
          field_of(reply.exit_code),
          field_of(reply.fresh),
          field_of(reply.frozen),
          field_of(reply.seconds),
          field_of(reply.longest_wait),
          reply.observed};
}

Reply reply_from(const Message& message) {
  Fields fields(message);
  if (fields.text() != "reply") throw Error("a worker sent a message that the minimizer does not know");
  Metadata metadata = parse_metadata(fields.text());
  metadata.devices.resize(1);
  return {.outcome = std::move(metadata.outcome),
          .device = std::move(metadata.devices[0]),
          .obstacle = fields.text(),
          .exit_code = static_cast<std::uint8_t>(fields.number()),
          .fresh = fields.number() != 0,
          .frozen = fields.number() != 0,
          .seconds = take_time(fields),
          .longest_wait = take_time(fields),
          .observed = fields.text()};
}

}  // namespace clrepro
