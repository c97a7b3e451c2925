// Drops comments and lays the source out anew. Where the failure needs its bytes as they are, they stay.
#include "minimizer/sources.h"

namespace clrepro::passes {

Proposal layout(const PassInput& input) {
  Edits edits;
  for (const SourceProgram& program : editable_programs(input.trace))
    edits.add([program](Draft& draft) {
      replace_source(draft, program, source::lay_out(source::tokenize(program.source).words));
    });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
