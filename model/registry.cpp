#include "model/api.h"
#include "model/rules/rule.h"

namespace clrepro {

namespace opencl {
const Api& api();
}
namespace cuda {
const Api& api();
}

const Api& api_of(ApiName name) { return name == ApiName::cuda ? cuda::api() : opencl::api(); }

namespace rules {
#define RULE(name) std::unique_ptr<Rule> name();
#include "model/rules/cuda/rules.def"
#include "model/rules/opencl/rules.def"
#undef RULE
}  // namespace rules

std::vector<std::unique_ptr<rules::Rule>> rules::rules_for(ApiName api) {
  std::vector<std::unique_ptr<Rule>> all;
#define RULE(name) all.push_back(name());
  if (api == ApiName::cuda) {
#include "model/rules/cuda/rules.def"
  } else {
#include "model/rules/opencl/rules.def"
  }
#undef RULE
  return all;
}

}  // namespace clrepro
