#include "report/export/opencl/callbacks.h"

#include <fmt/core.h>

#include "format/opencl/opencl.h"
#include "format/text.h"

namespace clrepro::c {
namespace {

/// What the callback is about, and its parameters.
std::pair<std::string, std::string> prototype(const Call& call, Notify notify) {
  const ObjectType type = call.row().made != ObjectType::none ? call.row().made : call.row().params[0].type;
  switch (notify) {
    case Notify::context_error:
      return {"error", "const char *message, const void *info, size_t size, void *user"};
    case Notify::event:
      return {"event", "cl_event which, cl_int state, void *user"};
    case Notify::svm_free:
      return {"free", "cl_command_queue which, cl_uint count, void **pointers, void *user"};
    case Notify::native_kernel:
      return {"task", "void *user"};
    default:
      return {std::string(name_of(type)), fmt::format("{}which, void *user", type_name(type))};
  }
}

/// Whether the application may have taken the callback as news that work had finished.
bool is_awaited(const Lookahead::CallbackUse& use) {
  if (!use.begin || use.notify == Notify::context_error) return false;
  return use.acts || use.notify == Notify::event || use.registration->row().trait == Trait::build;
}

}  // namespace

std::string CallbackWriter::function_for(const Call& call, const Param& param, ObjectId callback) {
  const auto [subject, parameters] = prototype(call, param.notify);
  const auto use = lookahead_.callbacks.find(callback);
  if (use == lookahead_.callbacks.end() || !use->second.registration || written_.contains(callback) ||
      !is_awaited(use->second)) {
    const bool prints = param.notify == Notify::context_error;
    std::string name = (prints ? "print_" : "ignore_") + subject;
    idle_[name] = fmt::format("static void CL_CALLBACK {}({}) {}\n\n", name, parameters,
                              prints ? "{\n  fprintf(stderr, \"%s\\n\", message);\n}" : "{}");
    return name;
  }
  Written& written = written_[callback];
  written.name = file_.fresh_name("on_" + subject);
  written.head = fmt::format("static void CL_CALLBACK {}({}) ", written.name, parameters);
  written.use = &use->second;
  order_.push_back(&written);
  file_.globals += fmt::format("static volatile int {}_done;\n", written.name);
  if (written.use->follows) {
    file_.globals += fmt::format("static volatile int {}_may_run;\n", written.name);
    file_.add(written.name + "_may_run = 0;");
    releases_.emplace(*written.use->follows, written.name);
  }
  return written.name;
}

void CallbackWriter::passed(std::size_t position) {
  for (; !releases_.empty() && releases_.begin()->first <= position; releases_.erase(releases_.begin()))
    file_.add(releases_.begin()->second + "_may_run = 1;");
}

Body* CallbackWriter::begin(const CallbackBegin& begin, std::size_t position) {
  const auto found = written_.find(begin.callback);
  if (found == written_.end() || found->second.use->begin != position) return nullptr;
  Written& written = found->second;
  file_.support.insert(Support::await);
  file_.add(written.use->follows ? fmt::format("if (await(&{0}_done) < 0) {0}_calls();", written.name)
                                 : fmt::format("await(&{}_done);", written.name));
  // clLinkProgram may call back before it returns the program.
  const Call& registration = *written.use->registration;
  if (const ObjectId made = registration.result.id(); written.use->acts && !written.use->follows &&
                                                      written.use->notify == Notify::object &&
                                                      file_.knows(made))
    written.body.add(file_.name(made) + " = which;");
  return &written.body;
}

std::string CallbackWriter::definitions() {
  std::string text;
  for (const auto& [name, definition] : idle_) text += definition;
  for (auto at = order_.rbegin(); at != order_.rend(); ++at) {
    const Written& written = **at;
    Body body = written.body;
    if (written.use->follows) {
      text += fmt::format("static void {}_calls(void) {}\n", written.name, std::exchange(body, {}).braced());
      body.add(fmt::format("{0}_done = {0}_may_run ? ({0}_calls(), 1) : -1;", written.name));
    } else {
      body.add(written.name + "_done = 1;");
    }
    text += written.head + body.braced() + "\n";
  }
  return text;
}

}  // namespace clrepro::c
