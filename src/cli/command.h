#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/cancellation.h"
#include "connector/registry.h"

namespace syncline::server {
class Outside;
}

namespace syncline::cli {

class Signals;
struct Command;

struct Invocation {
  const Registry& drivers;
  Cancellation& cancellation;
  server::Outside& outside;
  Signals& signals;
  std::span<const Command> commands;
  bool json = false;
};

// Whichever command has it, adapters and sites come from that file.
constexpr auto kJobFileOption = "--config,-c";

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
Command serve_command(const std::string& version);
Command token_command();
Command adapter_command();
Command reference_command();

}  // namespace syncline::cli
