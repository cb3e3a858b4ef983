#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

// The adapter protocol is JSON-RPC 2.0, with a message on each line. See docs/adapters.md.

namespace syncline::adapter {

constexpr size_t kMostMessageBytes = size_t{64} << 20U;
// The Error::code of a call to a method that the other side lacks.
constexpr auto kUnsupported = "unsupported";

// Its parts are JSON as it was written, so that no number is rounded.
struct Message {
  std::string id;
  std::string method;  // empty for an answer
  std::string body;    // the parameters, the result or the error
  bool is_error = false;

  // Throws ErrorKind::Usage.
  static Message parse(std::string_view line);
};

std::string call_line(std::int64_t id, std::string_view method, std::string_view parameters);
std::string result_line(std::string_view id, std::string_view result);
std::string error_line(std::string_view id, const Error& error);
// The inverse of that.
Error error_in(const Message& answer, const std::string& prefix);

}  // namespace syncline::adapter
