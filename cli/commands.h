// The commands, each declared in the file of its name.
#pragma once

#include "cli/command.h"

namespace clrepro {

void add_record(Command& root);
void add_attach(Command& root);
void add_replay(Command& root);
void add_info(Command& root);
void add_dump(Command& root);
void add_inspect(Command& root);
void add_extract(Command& root);
void add_mark(Command& root);
void add_devices(Command& root);
void add_doctor(Command& root);
void add_minimize(Command& root);
void add_worker(Command& root);
void add_export(Command& root);
void add_report(Command& root);
void add_catch(Command& root);
void add_triage(Command& root);
void add_compare(Command& root);
void add_diff(Command& root);
void add_explain(Command& root);

}  // namespace clrepro
