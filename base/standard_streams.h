// Standard streams that may be closed, or lead to a reader who has gone.
#pragma once

#include <string_view>

namespace clrepro {

/// For a program's start. From now on a message that cannot be delivered is dropped, no file takes the number
/// of a closed stream, and a limit on the size of files is an error and no signal. Children see no change.
void guard_standard_streams();

/// Begins the silence anew. On Linux each write to the guarded standard error does so.
void note_message();
/// Whether the guarded standard error has had nothing for so long that a user may wonder. A true answer
/// counts as a message, so of several threads one gets it.
bool silence_is_long();
/// Prints "clrepro: " and the sentence on a line of its own, in place of a line that shows progress.
void break_silence(std::string_view sentence);

}  // namespace clrepro
