// The answer in plain words, for the terminal, report.md and the page: what happens, whose bug that is, and
// where the bad value came from.
#pragma once

#include "analysis/explain/explain.h"

namespace clrepro {

/// What follows each number of a call, as " of the recording". With nothing, a call has a number only where
/// its line in the application is not known.
using CallNumbers = std::optional<std::string_view>;

/// "Kernel `shade`, launched at render.c:88, crashes (SIGSEGV)." The driver's or the assert's own message is
/// left to `quoted_message`.
std::string what_happens(const Outcome& outcome, CallNumbers numbers = {});
/// One line with what the failure says of itself; empty if there is none, or if the cause tells it.
std::string quoted_message(const Outcome& outcome, const Finding* cause = nullptr);

/// "a bug in the application", "most likely a bug in the driver" or "unknown".
std::string verdict_text(const Explanation& explanation);

/// The verdict and its reason, which leaves a line's number to the quoted line.
std::string cause_text(const Explanation& explanation);
/// "shade.cl:3 | out[i] = 0;", with the user's own file where that is known.
std::string quoted_line(const Explanation& explanation, const SourcePlace& place);
std::vector<SourcePlace> places_of(const Finding& finding);

/// "step.c:9, from main.c:20". The innermost line is often that of a helper which makes all launches.
std::string nearest_lines(const CallSite& site);

struct ChainSentence {
  std::string text;
  std::optional<SourcePlace> line = {};  ///< of the kernel that it speaks of
};

/// Of the steps up to that many launches.
std::vector<ChainSentence> chain_sentences(const std::vector<ChainStep>& chain, CallNumbers numbers,
                                           std::size_t launches = SIZE_MAX);

/// "9 of 14,212 calls, 76 B of kernel source and no data".
std::string size_text(const Totals& small, const Totals& original);

/// Of lines that differ only in their digits, as those of an assert in many threads do, one and their count.
std::string without_repeats(std::string_view text);

/// How the failing launch came about, beyond its line. `site` is that launch's.
std::vector<std::string> sentences_on_launch(const Explanation& explanation, const CallSite& site);

}  // namespace clrepro
