#include "format/wire.h"

namespace clrepro::wire {
namespace {

void put_caller(schema::Outcome::Caller::Builder out, const Caller& caller) {
  out.setFile(as_data(caller.file));
  out.setLine(caller.line);
  out.setFunction(as_data(caller.function));
  if (!caller.module.empty()) out.setModule(as_data(caller.module));
  if (!caller.stack.empty()) put(out.initStack(caller.stack.size()), caller.stack);
}

Caller line_of(schema::Outcome::Caller::Reader in) {
  return {text(in.getFile()), in.getLine(), text(in.getFunction())};
}

Caller caller_of(schema::Outcome::Caller::Reader in) {
  if (in.getStack().size() > max_site_lines) throw Error("a call site has too many lines");
  Caller caller = line_of(in);
  caller.module = text(in.getModule());
  caller.stack = each(in.getStack(), line_of);
  return caller;
}

}  // namespace

kj::ArrayPtr<const std::uint64_t> list_of(const std::optional<std::uint64_t>& number) {
  return number ? kj::arrayPtr(&*number, 1) : nullptr;
}

std::optional<std::uint64_t> number_in(capnp::List<std::uint64_t>::Reader list) {
  return list.size() == 0 ? std::nullopt : std::optional(list[0]);
}

void put(capnp::List<capnp::Data>::Builder list, const std::vector<std::string>& texts) {
  for (unsigned i = 0; i < texts.size(); ++i) list.set(i, as_data(texts[i]));
}

void put(capnp::List<schema::Outcome::Caller>::Builder list, const CallSite& site) {
  for (unsigned i = 0; i < site.size(); ++i) put_caller(list[i], site[i]);
}

CallSite call_site_of(capnp::List<schema::Outcome::Caller>::Reader list) {
  if (list.size() > max_site_lines) throw Error("a call site has too many lines");
  return each(list, caller_of);
}

void put(schema::Outcome::Builder out, const Outcome& outcome) {
  const Signature& signature = outcome.signature;
  out.setKind(static_cast<schema::Outcome::Kind>(signature.kind));
  out.setSignal(signature.signal);
  out.setCode(signature.code);
  out.setSignatureFunction(as_data(signature.function));
  out.setKernel(as_data(signature.kernel));
  out.setText(as_data(signature.text));
  out.setSymptom(static_cast<schema::Outcome::Symptom>(signature.symptom));
  out.setApi(static_cast<schema::Metadata::Api>(signature.api));
  if (outcome.kernel_line) put_caller(out.initKernelLine(), *outcome.kernel_line);
  out.setCheckerFaults(outcome.checker_faults);
  if (!outcome.reference.empty()) out.setReference(as_data(outcome.reference));
  out.setModule(as_data(signature.module));
  out.setPlace(as_data(signature.place));
  out.setCallers(as_data(signature.callers));
  out.setCall(list_of(outcome.call));
  out.setLaunch(list_of(outcome.launch));
  out.setFaultAddress(list_of(outcome.fault_address));
  out.setFunction(as_data(outcome.function));
  out.setSite(static_cast<schema::Outcome::Site>(outcome.site));
  out.setDetail(as_data(outcome.detail));
  out.setArgument(list_of(outcome.argument));
  out.setOffset(list_of(outcome.offset));
  out.setElement(list_of(outcome.element));
  if (outcome.guard) {
    out.initGuard().setArgument(outcome.guard->argument);
    out.getGuard().setOffset(outcome.guard->offset);
  }
  if (outcome.caller) put_caller(out.initCaller(), *outcome.caller);
  out.setCallerLaunched(outcome.caller_launched);
  out.setCallState(static_cast<schema::Outcome::CallState>(outcome.call_state));
  auto stacks = out.initStacks(outcome.stacks.size());
  for (unsigned i = 0; i < stacks.size(); ++i) {
    stacks[i].setThread(as_data(outcome.stacks[i].thread));
    auto frames = stacks[i].initFrames(outcome.stacks[i].frames.size());
    for (unsigned j = 0; j < frames.size(); ++j) {
      const Frame& frame = outcome.stacks[i].frames[j];
      frames[j].setModule(as_data(frame.module));
      frames[j].setOffset(frame.offset);
      frames[j].setSymbol(as_data(frame.symbol));
      if (!frame.lines.empty()) put(frames[j].initLines(frame.lines.size()), frame.lines);
      frames[j].setLandmark(as_data(frame.landmark));
    }
  }
}

ApiName api_of(schema::Metadata::Api api) {
  if (static_cast<std::size_t>(api) >= all_apis.size())
    throw Error("it is of an API that only a newer clrepro knows");
  return static_cast<ApiName>(api);
}

Outcome outcome_of(schema::Outcome::Reader in) {
  if (in.getKind() > schema::Outcome::Kind::UNSTABLE || in.getSite() > schema::Outcome::Site::APPLICATION ||
      in.getSymptom() > schema::Outcome::Symptom::MACHINE_FROZE)
    throw Error("the outcome is of an unknown kind");
  std::uint64_t frames = 0;
  const auto frame_of = [&](schema::Outcome::Frame::Reader frame) {
    if (++frames > max_stack_frames) throw Error("the outcome's stacks are too long");
    return Frame{text(frame.getModule()), frame.getOffset(), text(frame.getSymbol()),
                 call_site_of(frame.getLines()), text(frame.getLandmark())};
  };
  const auto stack_of = [&](schema::Outcome::Stack::Reader stack) {
    return Stack{text(stack.getThread()), each(stack.getFrames(), frame_of)};
  };
  Outcome outcome{.signature = {.kind = static_cast<OutcomeKind>(in.getKind()),
                                .signal = in.getSignal(),
                                .code = in.getCode(),
                                .function = text(in.getSignatureFunction()),
                                .kernel = text(in.getKernel()),
                                .text = text(in.getText()),
                                .symptom = static_cast<Symptom>(in.getSymptom()),
                                .module = text(in.getModule()),
                                .place = text(in.getPlace()),
                                .callers = text(in.getCallers()),
                                .api = api_of(in.getApi())},
                  .call = number_in(in.getCall()),
                  .function = text(in.getFunction()),
                  .site = static_cast<Site>(in.getSite()),
                  .launch = number_in(in.getLaunch()),
                  .fault_address = number_in(in.getFaultAddress()),
                  .stacks = each(in.getStacks(), stack_of),
                  .detail = text(in.getDetail()),
                  .argument = number_in(in.getArgument()),
                  .offset = number_in(in.getOffset()),
                  .element = number_in(in.getElement()),
                  .checker_faults = in.getCheckerFaults(),
                  .reference = text(in.getReference())};
  if (in.hasKernelLine()) outcome.kernel_line = caller_of(in.getKernelLine());
  if (in.hasGuard()) outcome.guard = GuardHit{in.getGuard().getArgument(), in.getGuard().getOffset()};
  if (in.hasCaller()) outcome.caller = caller_of(in.getCaller());
  outcome.caller_launched = in.getCallerLaunched();
  if (in.getCallState() <= schema::Outcome::CallState::RETURNED)
    outcome.call_state = static_cast<CallState>(in.getCallState());
  return outcome;
}

void put(schema::Device::Builder out, const Device& device) {
  out.setPlatform(static_cast<std::uint64_t>(device.platform));
  out.setDevice(static_cast<std::uint64_t>(device.device));
  const std::vector<std::string> texts = texts_of(device);
  put(out.initTexts(texts.size()), texts);
  out.setType(device.type);
  out.setUsed(device.used);
}

Device device_of(schema::Device::Reader in) {
  Device device = device_from(each(in.getTexts(), text), in.getType());
  device.platform = ObjectId{in.getPlatform()};
  device.device = ObjectId{in.getDevice()};
  device.used = in.getUsed();
  return device;
}

void flatten(capnp::MessageBuilder& builder, std::string& message) {
  message.resize(capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word));
  kj::ArrayOutputStream stream({reinterpret_cast<kj::byte*>(message.data()), message.size()});
  capnp::writeMessage(stream, builder);
}

}  // namespace clrepro::wire
