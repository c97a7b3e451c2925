#include "replay/repeat.h"

#include <chrono>

namespace clrepro {

Rate repeat(const RepeatUntil& until, const std::function<std::optional<Rate>(Rate)>& round) {
  const auto start = std::chrono::steady_clock::now();
  Rate rate;
  while (rate.runs < until.runs && rate.failures < until.failures && !until.cancelled()) {
    if (until.enough && until.enough(rate, std::chrono::steady_clock::now() - start)) break;
    const std::optional<Rate> counted = round(rate);
    if (!counted) break;
    rate += *counted;
  }
  return rate;
}

}  // namespace clrepro
