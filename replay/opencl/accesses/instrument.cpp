#include "replay/opencl/accesses/instrument.h"

#include <fmt/format.h>

#include "base/files.h"
#include "replay/opencl/accesses/regions.h"
#include "replay/opencl/accesses/runtime.h"
#include "source/words.h"

namespace clrepro::opencl {
namespace {

using namespace syntax;
using access_log::ParameterSort;
using source::one_of;

const Json* body_of(const Json& function) {
  for (const Json& part : children(function))
    if (field(part, "kind") == "CompoundStmt") return &part;
  return nullptr;
}

/// clang 21 has renamed the attribute.
bool is_kernel(const Json& function) {
  return std::ranges::any_of(children(function), [](const Json& part) {
    return one_of(field(part, "kind"), "OpenCLKernelAttr DeviceKernelAttr");
  });
}

/// Whether the lvalue is a variable, or a part of one that no value at run time can move outside it.
bool is_fixed(const Json& lvalue) {
  const Json& node = without_parentheses(lvalue);
  const std::string kind = field(node, "kind");
  if (kind == "MemberExpr") return !node.value("isArrow", false) && is_fixed(children(node)[0]);
  if (kind != "ArraySubscriptExpr") return kind != "UnaryOperator";
  const Json& base = children(node)[0];
  const Json& index = without_parentheses(children(node)[1]);
  if (field(base, "castKind") != "ArrayToPointerDecay" || field(index, "kind") != "IntegerLiteral")
    return false;
  const std::string type = spelling_of(children(base)[0].at("type"));
  const unsigned long length = std::strtoul(&type[type.find('[') + 1], nullptr, 10);
  return std::strtoul(field(index, "value").c_str(), nullptr, 10) < length && is_fixed(children(base)[0]);
}

class AccessTester : public Rewriter {
 public:
  AccessTester(const std::string& text, const Json& tree, Instrumented& result)
      : Rewriter(text),
        result_(result),
        has_packed_(text.find("packed") != std::string::npos),
        has_copies_(text.find("async_work_group_") != std::string::npos) {
    std::vector<const Json*> functions;
    for (const Json& declaration : children(tree)) {
      if (field(declaration, "kind") == "VarDecl") note_variable(declaration);
      if (field(declaration, "kind") != "FunctionDecl" || !body_of(declaration)) continue;
      functions.push_back(&declaration);
      defined_.insert(field(declaration, "name"));
    }
    for (const Json& declaration : children(tree))
      if (field(declaration, "kind") == "FunctionDecl" && !declaration.value("isImplicit", false) &&
          defined_.contains(field(declaration, "name")))
        own_[field(declaration, "id")] = is_kernel(declaration);
    result_.flow.learn(functions);
    std::vector<DataFlow::Key> in_addresses;
    for (const Json* function : functions) find_addresses(*function, in_addresses);
    in_addresses_ = result_.flow.closure(std::move(in_addresses));
    for (const Json& declaration : children(tree))
      if (own_.contains(field(declaration, "id")) || field(declaration, "kind") == "VarDecl")
        visit(declaration);
    for (const auto& [offset, prologue] : kernel_prologues_)
      replace(offset, "{ " + kernel_beginning() + prologue);
    result_.array_names = std::move(regions_.array_names);
    result_.text = checking_runtime(spaces_.contains(Space::generic), has_copies_) + this->text();
  }

 private:
  void note_variable(const Json& variable) {
    const std::string type = spelling_of(variable.at("type"));
    if (type.find("sampler_t") != std::string::npos && variable.contains("init"))
      samplers_[field(variable, "id")] = text_of(variable);
    else if (space_of(variable) == Space::global)
      throw Error("its program has variables in global memory, which a second build would not share");
  }

  void find_addresses(const Json& node, std::vector<DataFlow::Key>& keys) {
    const std::string kind = field(node, "kind");
    if (kind == "VarDecl") note_variable(node);
    if (kind == "ArraySubscriptExpr" || (kind == "BinaryOperator" && is_pointer(node)))
      for (const Json& operand : children(node))
        std::ranges::copy(result_.flow.sources_of(operand), std::back_inserter(keys));
    for (const Json& child : children(node)) find_addresses(child, keys);
  }

  void enter(const Json& node) override {
    const std::string kind = field(node, "kind");
    const std::string operation = field(node, "opcode");
    const Json& parts = children(node);
    if (one_of(kind, "BlockExpr GCCAsmStmt CXXRecordDecl"))
      throw Error(kind == "GCCAsmStmt" ? "it has assembly code" : "it has blocks or C++");
    if (kind == "FunctionDecl") return enter_function(node);
    if (!function_) return;
    if (kind == "VarDecl" && node.contains("init")) keep_region(node, parts[0]);
    if (operation == "=" && is_variable(parts[0]))
      keep_region(without_parentheses(parts[0])["referencedDecl"], parts[1]);
    if (is_load(node)) test_lvalue(node, parts[0], reading);
    if (operation == "=") test_lvalue(node, parts[0], writing);
    if (kind == "CompoundAssignOperator" || one_of(operation, "++ --"))
      test_lvalue(node, parts[0], reading | writing);
    if (kind == "CallExpr") enter_call(node);
    if (kind == "BinaryOperator" && operation == "*") test_product(node);
    if (one_of(kind, "WhileStmt DoStmt ForStmt")) limit_loop(node, kind);
    if (kind == "ReturnStmt" && has_copies_ && is_kernel(*function_))
      wrap(node, "if (__cr_note_no_wait(__cr), 0) {} else ", "");
  }

  // Functions.

  void enter_function(const Json& function) {
    if (function_) throw Error("it declares a function inside another");
    function_ = &function;
    regions_.enter(function);
  }

  std::string kernel_beginning() const {
    const bool has_local = spaces_.contains(Space::local);
    const bool has_private = spaces_.contains(Space::private_memory) || spaces_.contains(Space::generic);
    return fmt::format("{}{}__cr_begin(__cr_log, {}, {}) ",
                       has_local ? "__local ulong16 __cr_local_spare; " : "",
                       has_private ? "ulong16 __cr_private_spare = 0; " : "",
                       has_local ? "&__cr_local_spare" : "0", has_private ? "&__cr_private_spare" : "0");
  }

  /// Declares the regions of a kernel's arguments.
  std::string take_arguments(const Json& kernel) {
    InstrumentedKernel& known = result_.kernels[field(kernel, "name")];
    std::string text;
    for (const Json* parameter : parameters_in(kernel)) {
      const std::string name = field(*parameter, "name");
      const std::size_t index = known.names.size();
      const Space space = is_pointer(*parameter) ? pointed_space(*parameter) : Space::unknown;
      known.names.push_back(name);
      known.sorts.push_back(is_image(*parameter)      ? ParameterSort::image
                            : !is_pointer(*parameter) ? ParameterSort::other
                            : space == Space::local   ? ParameterSort::local
                                                      : ParameterSort::memory);
      if (!has_region(*parameter) || name.empty()) continue;
      if (const std::string beside = regions_.beside(*parameter); !beside.empty())
        text += "ulong4 " + beside + " = ";
      const bool is_void = spelling_of(parameter->at("type")).find("void *") != std::string::npos;
      text += is_image(*parameter)
                  ? fmt::format("__cr_image(__cr_log, {}); ", index)
                  : fmt::format("__cr_argument(__cr_log, {}, __cr_{}address({}), {}, {:d}); ", index,
                                space == Space::constant ? "constant_" : "", name,
                                is_void ? "1" : "sizeof(*" + name + ")", space != Space::local);
    }
    return text;
  }

  void add_parameters(const Json& function, std::string added) {
    const std::size_t open = text_.find('(', function.at("loc").at("offset").get<std::size_t>());
    std::size_t close = open + 1;
    for (int depth = 1; (depth += text_.at(close) == '(' ? 1 : text_[close] == ')' ? -1 : 0) > 0;) ++close;
    if (parameters_in(function).empty())
      for (std::size_t at = open + 1; at < close; ++at) replace(at, " ");
    else
      added.insert(0, ", ");
    replace(close, added + ")");
  }

  void leave(const Json& node) override {
    if (&node != function_) return;
    function_ = nullptr;
    const Json* const body = body_of(node);
    if (is_kernel(node)) {
      add_parameters(node, "__global ulong* __cr_log");
      if (!body) return;
      kernel_prologues_[begin_of(*body)] = take_arguments(node) + regions_.declarations();
      if (has_copies_) replace(end_of(*body) - 1, "__cr_note_no_wait(__cr); }");
      return;
    }
    std::string added = "__private __cr_State* __cr";
    for (const Json* parameter : parameters_in(node))
      if (const std::string beside = regions_.beside(*parameter); has_region(*parameter))
        added += ", ulong4 " + (beside.empty() ? fmt::format("__cr_unused{}", added.size()) : beside);
    add_parameters(node, added);
    if (body) replace(begin_of(*body), "{ " + regions_.declarations());
  }

  /// Null unless it calls one of the program's own functions; else whether that is a kernel.
  const bool* own_callee(const Json& node) const {
    if (callee_of(node).empty()) return nullptr;
    const auto found = own_.find(field(children(children(node)[0])[0]["referencedDecl"], "id"));
    return found == own_.end() ? nullptr : &found->second;
  }

  /// The end of a call of the program's own function, from its closing parenthesis on.
  std::string added_arguments(const Json& call, bool with_regions) {
    const Json& parts = children(call);
    std::string text = parts.size() > 1 ? ", __cr" : "__cr";
    for (std::size_t i = 1; i < parts.size(); ++i)
      if (has_region(parts[i]))
        text += ", " + (with_regions ? regions_.of_pointer(parts[i]) : std::string(Regions::unknown));
    return text + ")";
  }

  /// The expression in parentheses, fit to be compiled but without tests of its own.
  std::string plain(const Json& expression) {
    std::map<std::size_t, std::string, std::greater<>> endings;
    const std::function<void(const Json&)> find_calls = [&](const Json& node) {
      if (own_callee(node)) endings[end_of(node) - 1 - begin_of(expression)] = added_arguments(node, false);
      for (const Json& child : children(node)) find_calls(child);
    };
    find_calls(expression);
    std::string text(text_of(expression));
    for (const auto& [offset, ending] : endings) text.replace(offset, 1, ending);
    return "(" + text + ")";
  }

  void keep_region(const Json& variable, const Json& value) {
    const std::string beside = regions_.beside(variable);
    if (beside.empty() || field(value, "kind") == "InitListExpr") return;
    const std::string region = regions_.of_pointer(value);
    wrap(value, fmt::format("({{ __typeof__({}) __cr_v = (", field(variable, "name")),
         fmt::format("); {} = {}; __cr_v; }})", beside, region));
  }

  // Accesses.

  /// `access` is the node that makes it.
  std::size_t add_site(const Json& access, unsigned how, std::initializer_list<const Json*> address,
                       const Json* value = nullptr) {
    Site& site =
        result_.sites.emplace_back(Site{begin_of(access), DataFlow::key_of(access), (how & reading) != 0,
                                        (how & writing) != 0, callee_of(access)});
    for (const Json* part : address)
      std::ranges::copy(result_.flow.sources_of(*part), std::back_inserter(site.address));
    site.type = type_of(is_load(access) ? children(access)[0] : access).element;
    if (value) site.value = result_.flow.sources_of(*value);
    return result_.sites.size() - 1;
  }

  /// The name of the test; empty where nothing could be found out.
  std::string test_for(Space space, const std::string& region) {
    constexpr std::array names = {"", "global", "local", "constant", "private", "generic"};
    const bool can_look_up = space == Space::global || space == Space::constant || space == Space::generic;
    if (space == Space::unknown || (region == Regions::unknown && !can_look_up)) return "";
    spaces_.insert(space);
    return std::string("__cr_") + names.at(static_cast<std::size_t>(space));
  }

  void test_pointer(const Json& pointer, std::size_t site, unsigned how, const std::string& shift = "",
                    unsigned count = 1, bool is_half = false) {
    const std::string region = regions_.of_pointer(pointer);
    const std::string test = test_for(pointed_space(pointer), region);
    if (test.empty()) return;
    const std::string bare = plain(pointer);
    const std::string element = is_half ? "2" : "sizeof(*" + bare + ")";
    wrap(pointer, fmt::format("__cr_through({}, {}, (", test, bare),
         fmt::format("){}, {} * {}, {}, {}, {}, {})", shift, count, element, element, region, site, how));
  }

  void test_lvalue(const Json& access, const Json& lvalue, unsigned how) {
    const Json* const value = children(access).size() > 1 ? &children(access)[1] : nullptr;
    // A part of a vector has no address, and that of a packed struct's member would lose its alignment.
    const Json* whole = &without_parentheses(lvalue);
    while (!is_addressable(*whole) ||
           (has_packed_ && field(*whole, "kind") == "MemberExpr" && !whole->value("isArrow", false))) {
      const Json& base = children(*whole)[0];
      if (is_pointer(base)) return test_pointer(base, add_site(access, how, {&base}, value), how);
      whole = &without_parentheses(base);
    }
    if (field(*whole, "valueCategory") != "lvalue" || is_fixed(*whole) ||
        spelling_of(whole->at("type")).find("event_t") != std::string::npos)
      return;
    const std::string region = regions_.of_lvalue(*whole);
    const std::string test = test_for(space_of(*whole), region);
    if (test.empty()) return;
    const std::size_t site = add_site(access, how, {whole}, value);
    if (has_packed_ && whole->value("isArrow", false)) {
      const Json& base = children(*whole)[0];
      const std::string bare = plain(base);
      return wrap(base, fmt::format("__cr_through({}, {}, (", test, bare),
                  fmt::format("), sizeof(*{}), 1, {}, {}, {})", bare, region, site, how));
    }
    wrap(*whole, fmt::format("__cr_at({}, {}, (", test, plain(*whole)),
         fmt::format("), {}, {}, {})", region, site, how));
  }

  /// As vload4(offset, pointer) and vstorea_half3_rte(data, offset, pointer).
  void test_vector_access(const Json& call, const std::string& name) {
    const Json& parts = children(call);
    const Json& offset = parts[parts.size() - 2];
    const bool stores = name.starts_with("vstore");
    const std::size_t digits = name.find_first_of("123456789");
    const unsigned count = digits == std::string::npos ? 1 : std::stoul(name.substr(digits));
    const unsigned stride = count == 3 && name.find("a_half") != std::string::npos ? 4 : count;
    if (test_for(pointed_space(parts.back()), regions_.of_pointer(parts.back())).empty()) return;
    const std::string kept = regions_.temporary("size_t");
    wrap(offset, fmt::format("({} = (", kept), "), (size_t)0)");
    const unsigned how = stores ? writing : reading;
    test_pointer(parts.back(), add_site(call, how, {&offset, &parts.back()}, stores ? &parts[1] : nullptr),
                 how, fmt::format(" + {} * {}", kept, stride), count, name.find("half") != std::string::npos);
  }

  /// As async_work_group_strided_copy(to, from, count, stride, event), where the stride is the global side's.
  void test_copy(const Json& call) {
    const Json& parts = children(call);
    const bool is_to_local = pointed_space(parts[1]) == Space::local;
    const auto side = [&](const Json& pointer, unsigned how) {
      const bool is_strided = parts.size() == 6 && pointed_space(pointer) != Space::local;
      const std::string address = regions_.temporary("ulong");
      const std::string region = regions_.of_pointer(pointer);
      wrap(pointer, fmt::format("({{ __typeof__({} + 0) __cr_v = (", plain(pointer)),
           fmt::format("); {} = __cr_address(__cr_v); __cr_v; }})", address));
      return fmt::format("{}, {}, {}, {}", address, is_strided ? plain(parts[4]) : "1", region,
                         add_site(call, how, {&pointer, &parts[3]}));
    };
    const std::string to = side(parts[1], writing);
    const std::string from = side(parts[2], reading);
    spaces_.insert(Space::local);
    wrap(parts[3], "__cr_copy(__cr, (",
         fmt::format("), sizeof(*{}), {:d}, {}, {})", plain(parts[1]), is_to_local, to, from));
  }

  /// Whether the sampler is known to leave a coordinate outside the image undefined.
  bool leaves_outside_open(const Json& sampler) const {
    // clang puts the initializer of a constant sampler in the place of its name.
    if (text_of(sampler).find("CLK_ADDRESS_NONE") != std::string_view::npos) return true;
    if (!sampler.contains("referencedDecl"))
      return !children(sampler).empty() && leaves_outside_open(children(sampler)[0]);
    const auto known = samplers_.find(field(sampler["referencedDecl"], "id"));
    return known != samplers_.end() && known->second.find("CLK_ADDRESS_NONE") != std::string::npos;
  }

  void test_pixel(const Json& call, const std::string& name) {
    const Json& parts = children(call);
    const bool writes = name.starts_with("write");
    const bool is_sampled =
        !writes && spelling_of(parts[2].at("type")).find("sampler_t") != std::string::npos;
    const std::string region = regions_.of_pointer(parts[1]);
    // The others have mip levels, samples or depths.
    if (parts.size() != (writes || is_sampled ? 4U : 3U) || type_of(writes ? parts[3] : call).width != "4")
      return;
    const Json& at = parts[is_sampled ? 3 : 2];
    const NumberType type = type_of(at);
    const access_log::Channels channels = name.ends_with("ui")  ? access_log::uint_channels
                                          : name.ends_with('i') ? access_log::int_channels
                                                                : access_log::float_channels;
    const bool clamps = is_sampled && (type.is_float() || !leaves_outside_open(parts[2]));
    const unsigned how =
        (writes ? writing : reading) | (clamps ? is_clamped : 0U) | static_cast<unsigned>(channels) << 8;
    const std::size_t site = add_site(call, how, {&at}, writes ? &parts[3] : nullptr);
    // The pixel at a coordinate that is a float is not worked out, so it goes into no chain.
    if (type.is_float()) result_.sites[site].key = 0;
    const std::string widen = "__cr_" + (type.is_float() ? "float" : type.name);
    if (!writes)
      return wrap(at, fmt::format("__cr_read_at({}, {}, (", type.name, widen),
                  fmt::format("), {}, {}, {})", region, site, how));
    wrap(call,
         fmt::format("__cr_write_at({}, {}, {}, {}, {}, {}, ", type.name, widen, type_of(parts[3]).name,
                     region, site, how),
         "");
    replace(text_.find('(', end_of(parts[0])), ", ");
  }

  void enter_call(const Json& call) {
    const Json& parts = children(call);
    const std::string name = callee_of(call);
    if (const bool* calls_kernel = own_callee(call)) {
      if (*calls_kernel) throw Error("a kernel of its program is called as a function");
      return replace(end_of(call) - 1, added_arguments(call, true));
    }
    if (name.starts_with("vload") || name.starts_with("vstore")) return test_vector_access(call, name);
    if (name.starts_with("read_image") || name.starts_with("write_image")) return test_pixel(call, name);
    if (one_of(name, "async_work_group_copy async_work_group_strided_copy")) return test_copy(call);
    if (name == "wait_group_events")
      return wrap(call, "(__cr->copy_plus_one = 0, __cr->copy_bytes = 0, ", ")");
    if (one_of(name, "printf prefetch get_fence to_global to_local to_private")) return;
    const bool is_atomic = name.starts_with("atom");
    const bool only_writes = !is_atomic || name.find("xchg") == name.find('_') + 1 ||
                             name.starts_with("atomic_store") || name.starts_with("atomic_exchange") ||
                             name.starts_with("atomic_flag_clear") || name == "atomic_init";
    const unsigned how = name.starts_with("atomic_load") ? unsigned{reading}
                         : only_writes                   ? unsigned{writing}
                                                         : reading | writing;
    for (std::size_t i = 1; i < parts.size(); ++i) {
      if (!is_pointer(parts[i])) continue;
      if (is_atomic || one_of(name, "fract modf sincos frexp remquo lgamma_r"))
        test_pointer(parts[i], add_site(call, how, {&parts[i]}, &parts.back()), how);
      else if (pointed_space(parts[i]) != Space::private_memory)
        result_.unknown_function = name;
    }
  }

  void test_product(const Json& product) {
    if (type_of(product).name != "int" || is_constant(product) ||
        !in_addresses_.contains(DataFlow::key_of(product)))
      return;
    wrap(product, fmt::format("__cr_times(__cr, {}, ", add_site(product, 0, {})), ")");
    replace(text_.find('*', end_of(children(product)[0])), ",");
  }

  /// A bad read gives zero, for which a search through memory might go on for ever.
  void limit_loop(const Json& loop, const std::string& kind) {
    const Json& condition = children(loop)[kind == "WhileStmt" ? 0 : kind == "DoStmt" ? 1 : 2];
    if (!condition.contains("kind") || text_of(loop).find("barrier") != std::string_view::npos) return;
    if (kind == "ForStmt" ? text_of(condition).find_first_of("[*") != std::string_view::npos
                          : text_of(condition) != "0")
      wrap(condition, "(", ") && __cr->faults < 65536");
  }

  Instrumented& result_;
  Regions regions_{*this};
  const bool has_packed_;
  const bool has_copies_;
  std::set<std::string> defined_;  ///< the names of the program's functions
  // By clang's ids.
  std::map<std::string, bool> own_;              ///< their declarations, with whether each is a kernel's
  std::map<std::string, std::string> samplers_;  ///< with their text
  std::set<DataFlow::Key> in_addresses_;
  std::set<Space> spaces_;                               ///< that have a test
  std::map<std::size_t, std::string> kernel_prologues_;  ///< by the offsets of their braces
  const Json* function_ = nullptr;
};

}  // namespace

Instrumented with_tested_accesses(const std::string& text, const Json& tree) try {
  Instrumented result;
  const AccessTester tester(text, tree, result);
  return result;
} catch (const Json::exception&) {
  throw Error("clang's syntax tree does not match the source");
}

}  // namespace clrepro::opencl
