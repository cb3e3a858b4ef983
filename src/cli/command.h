#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cancellation.h"
#include "connector/registry.h"

namespace syncline::cli {

struct Invocation {
  const Registry& drivers;
  Cancellation& cancellation;
  bool json = false;
};

// An option or a positional argument, as the command line's parser needs it.
struct Parameter {
  std::string name;        // with two hyphens for an option
  std::string value_name;  // empty for a switch
  std::string help;
  bool repeatable = false;
  std::function<void(std::string_view)> set;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  // Gives the exit status, or throws an Error.
  std::function<int(const Invocation&)> run;
};

Command sync_command();
Command verify_command();
Command inspect_command();
Command status_command();
Command rejects_command();
Command cutover_command();
Command detach_command();
Command subscriber_command();
Command publish_command();
Command conflicts_command();
Command reference_command();

}  // namespace syncline::cli
