#include "capture/layer/current_test.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "base/probe.h"
#include "capture/layer/channel.h"

namespace clrepro::layer {
namespace {

/// The first outranks the second.
constexpr std::array<std::string_view, 2> test_settings = {"CLREPRO_TEST=", "PYTEST_CURRENT_TEST="};

/// Empty unless the memory looks like one of libstdc++'s strings.
std::string_view text_of_string(Word address) {
  if (!readable_now(address, 2 * sizeof(Word))) return {};
  const Word characters = pointer<const Word>(address)[0];
  const Word size = pointer<const Word>(address)[1];
  if (size > 4096 || !readable_now(characters, size + 1)) return {};
  const std::string_view text(pointer<const char>(characters), size + 1);
  return text.find('\0') == size ? text.substr(0, size) : std::string_view();
}

/// A TestInfo begins with its suite's name and its own.
std::string google_test_name(Word info) {
  const std::string_view suite = text_of_string(info);
  const std::string_view test = text_of_string(info + sizeof(std::string));
  return suite.empty() || test.empty() ? "" : std::string(suite).append(".").append(test);
}

}  // namespace

std::optional<std::uint64_t> CurrentTest::ask_google_test() const {
  if (functions_.instance == 0 || functions_.current_test == 0) return 0;
  const Word instance = reinterpret_cast<Word (*)()>(functions_.instance)();
  // Its lock follows its table of virtual functions. The lock is held while listeners run, which may call
  // the driver, and it is destroyed at exit, after which calls still arrive.
  const auto& lock = pointer<const volatile pthread_mutex_t>(instance + sizeof(Word))->__data;
  if (lock.__kind != 0) return 0;
  if (lock.__lock != 0) return std::nullopt;
  return reinterpret_cast<Word (*)(Word)>(functions_.current_test)(instance);
}

bool CurrentTest::environment_is_unchanged() const {
  if (environ != entries_) return false;
  if (!entries_) return true;
  return !entries_[count_] && (count_ == 0 || entries_[count_ - 1] == last_entry_) &&
         std::ranges::all_of(watched_, [&](const auto& entry) {
           return !entry.second || entries_[entry.first] == entry.second;
         });
}

// Another thread's setenv may free the list under us, so nothing in it is followed unchecked.
void CurrentTest::read_environment() {
  entries_ = environ;
  watched_ = {};
  std::array<std::string_view, test_settings.size()> values;
  for (count_ = 0; entries_ && readable(word(entries_ + count_), sizeof(char*)) && entries_[count_];
       ++count_) {
    last_entry_ = entries_[count_];
    const std::string_view setting = readable_text(word(last_entry_)).value_or("");
    for (std::size_t i = 0; i < test_settings.size(); ++i)
      if (setting.starts_with(test_settings[i])) {
        watched_[i] = {count_, last_entry_};
        values[i] = setting.substr(test_settings[i].size());
      }
  }
  from_environment_ = values[0].empty() ? without_phase(values[1]) : values[0];
}

bool CurrentTest::update(std::optional<std::uint64_t> answer) {
  const std::uint64_t google_test = answer.value_or(google_test_);
  const bool is_unchanged = environment_is_unchanged();
  if (is_unchanged && google_test == google_test_) return false;
  if (!is_unchanged) read_environment();
  google_test_ = google_test;
  std::string name = google_test != 0 ? google_test_name(google_test) : "";
  if (name.empty()) name = from_environment_;
  return std::exchange(name_, name) != name;
}

}  // namespace clrepro::layer
