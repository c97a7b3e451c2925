// Memory, cut down to what the page draws.
#pragma once

#include "format/json.h"
#include "report/ticket/ticket.h"

namespace clrepro {

/// The ticket's inspection; null if it has none.
Json inspection_json(const Ticket& ticket);
Json previews_json(const Ticket& ticket);

}  // namespace clrepro
