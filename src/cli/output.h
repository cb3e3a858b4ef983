#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace syncline::cli {

constexpr int kExitDone = 0;
constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;
constexpr int kExitRejects = 3;
constexpr int kExitDifferent = 4;
constexpr int kExitHeld = 5;

int exit_status_of(const Error& error);

// Names and values may hold control characters, which a terminal would obey.
std::string printable(std::string_view text);
// The same, cut to a few lines.
std::string shortened(std::string_view text);
std::string time_text(std::int64_t micros);
std::string with_separators(std::uint64_t number);
std::string spoken_seconds(double seconds);
std::string plural(std::uint64_t count, std::string_view noun);

// To standard error. `subject` may be empty.
void print_error(const Error& error, const std::string& subject = "");

// To standard output, in columns. The first `text_columns` are flush left and the others flush right.
void print_columns(const std::vector<std::vector<std::string>>& rows, size_t text_columns);

}  // namespace syncline::cli
