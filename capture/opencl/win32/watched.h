// The layer's side of base/win32/debugger_marks.h. A player loads the layer for this alone.
#pragma once

namespace clrepro::layer {

void remember_exceptions();
void mark_exit();

}  // namespace clrepro::layer
