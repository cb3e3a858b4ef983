#include <algorithm>
#include <array>

#include "cli/arguments.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "drivers/file/driver.h"
#include "drivers/kafka/driver.h"
#include "drivers/mysql/driver.h"
#include "drivers/odbc/driver.h"
#include "drivers/postgres/driver.h"
#include "drivers/script/driver.h"
#include "drivers/singer/driver.h"
#include "drivers/sqlite/driver.h"
#include "server/outside.h"

namespace syncline::cli {
namespace {

template <auto open>
std::unique_ptr<Target> with_store(const Address& address, Cancellation& cancellation) {
  return open(address, cancellation, sqlite::open_target);
}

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
    Registry drivers;
    drivers.add("postgres", {postgres::open_source, postgres::open_target, postgres::type_for});
    drivers.add("mysql", {mysql::open_source, mysql::open_target, mysql::type_for});
    drivers.add("sqlite", {sqlite::open_source, sqlite::open_target, sqlite::type_for});
    drivers.add("file", {file::open_source, with_store<file::open_target>});
    drivers.add("script", {script::open_source, with_store<script::open_target>});
    drivers.add("kafka", {kafka::open_source, kafka::open_target});
    drivers.add("singer", {singer::open_source});
    drivers.add("odbc", {odbc::open_source});
    drivers.add("adapter", outside.driver(sqlite::open_target));
    drivers.transformed = script::transformed;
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
    return command == nullptr ? kExitDone : command->run({drivers, cancellation, outside, signals, json});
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
