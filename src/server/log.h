#pragma once

#include <string>

#include "base/error.h"

namespace syncline::server {

// A line on standard error, after the time. Any thread may call it, and it throws nothing.
void log(const std::string& line);
// With its hint.
std::string sentence_of(const Error& error);

}  // namespace syncline::server
