// Any bytes as OpenCL C: the tokenizer loses none, and the tree can be edited anywhere.
#include <cstdlib>

#include "source/edit.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace clrepro::source;
  const std::string_view source(reinterpret_cast<const char*>(data), size);
  const Tree tree(source);
  if (verbatim(tree.text) != source) std::abort();
  declared_names(tree);
  Edit edit;
  for (std::size_t i = 0; i < tree.statements.size(); i += 3) edit.push_back({tree.statements[i].range});
  for (const Expression& expression : tree.expressions)
    edit.push_back({expression.range, enclosed(tree, expression.range)});
  for (const Variable& variable : tree.variables) edit.push_back({variable.removal});
  render(tree, edit);
  return 0;
}
