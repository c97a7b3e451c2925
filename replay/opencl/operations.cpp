#include "replay/opencl/operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "tools/rewriter.h"
#include "tools/syntax.h"

namespace clrepro::opencl {
namespace {

using namespace syntax;
using source::one_of;

/// Whether a cast of a pointer breaks C's rule on aliasing. Compilers let vectors alias anything.
bool changes_pointed_type(const Json& cast) {
  const auto pointed_at = [](const Json& node) {
    const std::string spelling = spelling_of(node.at("type"));
    const NumberType type = number_type(std::string_view(spelling).substr(0, spelling.rfind('*')));
    return type.width.empty() && spelling.find('*') != std::string::npos ? type.element : ElementType();
  };
  return !source::may_alias(pointed_at(cast), pointed_at(children(cast)[0]));
}

/// In `condition`, the expression's value is `__r`, and its operands are `__a` and `__b`.
struct Test {
  Hazard hazard{};
  std::string condition;
};

/// `function` is the one that converts, or empty for a cast.
Test conversion_test(std::string_view value, const NumberType& to, std::string_view function = "") {
  if (function.find("_sat") != function.npos) return {Hazard::saturated_nan, fmt::format("isnan({})", value)};
  const char* const round = function.ends_with("_rte")   ? "rint"
                            : function.ends_with("_rtp") ? "ceil"
                            : function.ends_with("_rtn") ? "floor"
                                                         : "trunc";
  const std::string end = fmt::format("0x1p{}f", to.is_signed() ? to.bits() - 1 : to.bits());
  return {Hazard::conversion, fmt::format("!({0}({1}) >= {2} && {0}({1}) < {3})", round, value,
                                          to.is_signed() ? "-" + end : "0", end)};
}

std::string overflow_condition(char operation, const NumberType& type) {
  if (operation == '+') return "add_sat(__a, __b) != __a + __b";
  if (operation == '-') return "sub_sat(__a, __b) != __a - __b";
  if (operation == '*') return fmt::format("mul_hi(__a, __b) != __a * __b >> {}", type.bits() - 1);
  return fmt::format("__a == {} && __b == -1", type.smallest());
}

std::string subnormal_condition(std::string_view value) {
  return fmt::format("(({0}) != 0 && fabs({0}) < FLT_MIN)", value);
}

/// Of a struct, or of a vector of three under another name. Reads leave out the padding of the others.
bool may_store_padding(const Json& target) {
  const std::string spelling = field(target.at("type"), "qualType");
  if (spelling.find("__global") == std::string::npos || is_pointer(target)) return false;
  const NumberType type = type_of(target);
  return type.element.sort == Sort::unknown ||
         (type.width == "3" && field(target, "kind") != "ExtVectorElementExpr" &&
          !spelling.ends_with(type.name));
}

class OperationTester : public Rewriter {
 public:
  OperationTester(std::string_view text, OpenBits open_bits) : Rewriter(text), open_bits_(open_bits) {}

 private:
  void enter(const Json& node) override {
    plan(node);
    if (field(node, "kind") == "CompoundStmt") ++depth_;
    if (field(node, "kind") == "VarDecl") depths_[field(node, "id")] = depth_;
  }

  void leave(const Json& node) override {
    if (field(node, "kind") == "CompoundStmt") --depth_;
  }

  /// Of the block that declares the variable which the expression is, or points into. Zero if it is none, or
  /// is reached through another pointer.
  int depth_of(const Json& node) const {
    if (field(node, "castKind") == "LValueToRValue") return 0;
    if (!node.contains("referencedDecl")) return children(node).empty() ? 0 : depth_of(children(node)[0]);
    const auto known = depths_.find(field(node["referencedDecl"], "id"));
    return known == depths_.end() ? 0 : known->second;
  }

  void plan(const Json& node) {
    const std::string kind = field(node, "kind");
    const std::string cast = field(node, "castKind");
    const Json& operands = children(node);
    if (one_of(kind, "BinaryOperator CompoundAssignOperator")) plan_binary(node);
    if (kind == "UnaryOperator") plan_unary(node);
    if (kind == "CallExpr") plan_call(node);
    if (open_bits_ == OpenBits::tested) plan_open_bits(node);
    if (cast == "FloatingToIntegral" && type_of(node).is_integer())
      test_value(operands[0], conversion_test("__r", type_of(node)));
    if (cast == "PointerToIntegral") test_value(operands[0], {Hazard::address, "__r != 0"});
    if (cast == "BitCast" && changes_pointed_type(node))
      test_value(operands[0], {Hazard::other_type, "__r != 0"});
    if (kind == "ArraySubscriptExpr" && !is_addressable(node))
      test_value(operands[1], {Hazard::vector_index, "(ulong)__r >= " + type_of(operands[0]).width});
  }

  void plan_binary(const Json& node) {
    const char operation = field(node, "opcode").front();
    const bool assigns = node.contains("computeResultType");
    const NumberType type = type_of(node, assigns ? "computeResultType" : "type");
    const Json& left = children(node)[0];
    const Json& right = children(node)[1];
    // A parameter has no depth, and lives as long as the function's outermost block.
    if (field(node, "opcode") == "=" && is_pointer(left) && depth_of(right) > std::max(depth_of(left), 1))
      test_value(right, {Hazard::outlived, "__r != 0"});
    // The upper half of an address on Oclgrind is the number of an object.
    if (is_pointer(right) && one_of(field(node, "opcode"), "- < > <= >="))
      return test_operands(node, left, right, number_type("ulong"),
                           {{Hazard::separate_objects, "(__a ^ __b) >> 32"}});
    if (!one_of({&operation, 1}, "+ - * / %")) return;
    std::vector<Test> tests;
    const std::string result = fmt::format("__a {} __b", operation);
    if (type.can_overflow()) tests.push_back({Hazard::signed_overflow, overflow_condition(operation, type)});
    if (type.is_float() && type_of(node).is_integer())
      tests.push_back(conversion_test(result, type_of(node)));
    if (type.is_float() && type.bits() == 32 && open_bits_ == OpenBits::tested)
      tests.push_back(
          {Hazard::subnormal, fmt::format("{} || {} || {}", subnormal_condition("__a"),
                                          subnormal_condition("__b"), subnormal_condition(result))});
    if (!tests.empty()) test_operands(node, left, right, type, tests);
    if (type.is_integer() && (operation == '/' || operation == '%'))
      test_value(right, {Hazard::division_by_zero, "__r == 0"});
  }

  void plan_unary(const Json& node) {
    const std::string operation = field(node, "opcode");
    const NumberType type = type_of(node);
    if (!one_of(operation, "- ++ --") || !type.can_overflow()) return;
    // The value is the one before the step, or the one that has wrapped.
    const bool is_largest = operation == (node.value("isPostfix", false) ? "++" : "--");
    test_value(node, {Hazard::signed_overflow,
                      fmt::format("__r == {}", is_largest ? type.largest() : type.smallest())});
  }

  void plan_call(const Json& node) {
    const Json& parts = children(node);
    const std::string name = callee_of(node);
    if (parts.size() < 2) return;
    const NumberType type = type_of(node);
    if (name.starts_with("convert_") && type.is_integer() && type_of(parts[1]).is_float())
      test_value(parts[1], conversion_test("__r", type, name));
    if (name == "clamp" && parts.size() == 4)
      test_operands(node, parts[2], parts[3], type_of(parts[2]), {{Hazard::crossed_bounds, "__a > __b"}});
    if (const bool writes = name.starts_with("write_image");
        (writes || name.starts_with("read_image")) && parts.size() == (writes ? 4 : 3) &&
        type_of(parts[2]).name == "int2" &&
        spelling_of(parts[1].at("type")).find("image2d_t") != std::string::npos)
      test_value(parts[2], {Hazard::outside_image,
                            fmt::format("__r < 0 || __r >= get_image_dim({})", text_of(parts[1]))});
    for (std::size_t i = 1; i <= 2 && parts.size() > 2; ++i) {
      if (one_of(name, "mul24 mad24"))
        test_value(parts[i], {Hazard::beyond_24_bits,
                              type.is_signed() ? "__r < -0x800000 || __r > 0x7fffff" : "__r > 0xffffffu"});
      if (one_of(name, "min max") && type.is_float())
        test_value(parts[i], {Hazard::not_finite, "!isfinite(__r)"});
    }
  }

  void plan_open_bits(const Json& node) {
    const Json& parts = children(node);
    if (field(node, "kind") == "AsTypeExpr" && type_of(parts[0]).is_float())
      test_value(parts[0], {Hazard::bits_of_nan, "isnan(__r)"});
    if (field(node, "opcode") == "=" && may_store_padding(parts[0]))
      add_tests(parts[1], "", NumberType(), {{Hazard::padding, "1"}});
    if (one_of(callee_of(node), "fmin fmax min max") && parts.size() == 3 && type_of(node).is_float())
      test_operands(node, parts[1], parts[2], type_of(node),
                    {{Hazard::signed_zeros, "__a == 0 && __b == 0 && signbit(__a) != signbit(__b)"}});
  }

  /// `tested` is the type that the conditions compare.
  void add_tests(const Json& node, const std::string& declarations, const NumberType& tested,
                 const std::vector<Test>& tests) {
    std::string after = ");";
    for (const Test& test : tests)
      after += fmt::format(" if ({}({})) *(volatile __global char*){} = 0;",
                           tested.width.empty() ? "" : "any", test.condition, static_cast<int>(test.hazard));
    wrap(node, fmt::format("({{ {}{} __r = (", declarations, type_of(node).name), after + " __r; })");
  }

  void test_value(const Json& node, const Test& test) { add_tests(node, "", type_of(node), {test}); }

  void test_operands(const Json& node, const Json& first, const Json& second, const NumberType& type,
                     const std::vector<Test>& tests) {
    add_tests(node, type.name + " __a, __b; ", type, tests);
    for (const auto& [operand, name] : {std::pair(&first, "__a"), std::pair(&second, "__b")})
      keep_operand(*operand, name, type);
  }

  /// Copies the operand's value to `name` as it is evaluated.
  void keep_operand(const Json& operand, const char* name, const NumberType& type) {
    if (field(operand, "valueCategory") != "lvalue")
      return wrap(operand, "({ __auto_type __v = (",
                  fmt::format("); {} = ({})__v; __v; }})", name, type.name));
    // A part of a vector has no address, so it is selected once more from the whole.
    const Json* whole = &operand;
    std::string selection;
    for (; !is_addressable(*whole); whole = &children(*whole)[0]) {
      const std::size_t begin = end_of(children(*whole)[0]);
      if (field(*whole, "kind") != "ParenExpr")
        selection.insert(0, text_.substr(begin, end_of(*whole) - begin));
    }
    const bool has_arrow = field(*whole, "valueCategory") != "lvalue";
    if (has_arrow)
      wrap(*whole, "({ __auto_type __p = (", fmt::format("); {} = __p{}; __p; }})", name, selection));
    else
      wrap(*whole, "(*({ __auto_type __p = &(", fmt::format("); {} = (*__p){}; __p; }}))", name, selection));
  }

  const OpenBits open_bits_;
  int depth_ = 0;                      ///< of blocks
  std::map<std::string, int> depths_;  ///< by clang's ids of variables
};

}  // namespace

std::string with_tested_operations(const std::string& text, const Json& tree, OpenBits open_bits) {
  OperationTester tester(text, open_bits);
  tester.visit(tree);
  return tester.text();
}

}  // namespace clrepro::opencl
