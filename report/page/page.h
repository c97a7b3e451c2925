// report.html: one offline file. Its prose is written here, and report/page/ draws the rest from JSON.
#pragma once

#include <string>

#include "report/ticket/ticket.h"

namespace clrepro {

std::string report_page(const Ticket& ticket);

}  // namespace clrepro
