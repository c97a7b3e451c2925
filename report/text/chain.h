// Where a bad value came from, in words for the terminal, report.md and the page.
#pragma once

#include "analysis/explain/explain.h"

namespace clrepro {

struct ChainSentence {
  std::string text;
  std::string quoted_line = {};  ///< of the kernel that it speaks of
};

/// Of the chain's steps up to that many launches, and then of what is not proven. `whose` follows each number
/// of a call.
std::vector<ChainSentence> chain_sentences(const Explanation& explanation, std::size_t launches = SIZE_MAX,
                                           std::string_view whose = "");

}  // namespace clrepro
