#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "report/status.h"
#include "report/words.h"

namespace syncline::cli {

// To standard error. `subject` may be empty.
void print_error(const Error& error, const std::string& subject = "");

// To standard output, in columns. The first `text_columns` are flush left and the others flush right.
void print_columns(const std::vector<std::vector<std::string>>& rows, size_t text_columns);

}  // namespace syncline::cli
