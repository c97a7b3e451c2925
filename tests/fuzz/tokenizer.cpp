// Any bytes as OpenCL C, CUDA C++ and PTX: the tokenizer loses none, and the tree can be edited anywhere.
#include <cstdlib>

#include "source/edit.h"
#include "source/ptx.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace clrepro::source;
  const std::string_view source(reinterpret_cast<const char*>(data), size);
  for (const ptx::Item& item : ptx::parse(source))
    for (const std::vector<std::size_t>& block : blocks_of(item))
      with_dependents(item, {block.begin(), block.end()});
  const Tree tree(source, size % 2 == 0 ? Dialect::c : Dialect::cxx);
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
