#pragma once

#include <string_view>

#include "net/http_server.h"

// Files of this folder that are built into the program.

namespace syncline::server {

std::string_view open_api();
// The whole dashboard. It has no data until it is given a token.
HttpAnswer dashboard_page();

}  // namespace syncline::server
