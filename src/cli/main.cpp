#include <algorithm>
#include <array>

#include "cli/arguments.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "drivers/sqlite/driver.h"
#include "library/drivers.h"
#include "server/outside.h"

namespace syncline::cli {
namespace {

void share_job_file(Command& command, server::Outside& outside) {
  const auto option = std::ranges::find(command.parameters, kJobFileOption, &Parameter::name);
  if (option == command.parameters.end()) return;
  option->set = [&outside, set = option->set](std::string_view path) {
    outside.use_file(std::string(path));
    set(path);
  };
}

int run(const std::vector<std::string>& arguments) {
  const bool json = std::ranges::count(arguments, "--json") > 0;
  Cancellation cancellation;
  Signals signals(cancellation);
  try {
    server::Outside outside;
    Registry drivers = built_in_drivers();
    drivers.add("adapter", outside.driver(sqlite::open_target));
    std::array commands = {sync_command(),
                           verify_command(),
                           inspect_command(),
                           status_command(),
                           rejects_command(),
                           cutover_command(),
                           detach_command(),
                           subscriber_command(),
                           publish_command(),
                           conflicts_command(),
                           serve_command(SYNCLINE_VERSION),
                           token_command(),
                           adapter_command(),
                           reference_command()};
    for (Command& each : commands) share_job_file(each, outside);
    const Command* command = parse_arguments(arguments, commands, SYNCLINE_VERSION);
    return command == nullptr ? kExitDone : command->run({drivers, cancellation, outside, signals, commands, json});
  } catch (...) {
    const Error error = current_error();
    print_error(error);
    if (json) print_json({{"exit_status", exit_status_of(error)}, {"error", json_of(error)}});
    return exit_status_of(error);
  }
}

}  // namespace
}  // namespace syncline::cli

int main(int argc, char** argv) {
  try {
    return syncline::cli::run({argv + 1, argv + argc});
  } catch (...) {
    return syncline::kExitFailed;  // even the message could not be written
  }
}
