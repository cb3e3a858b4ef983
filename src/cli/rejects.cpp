#include "cli/job_arguments.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "sync/bookkeeping.h"

namespace syncline::cli {
namespace {

void print_reject(const Reject& reject) {
  fmt::print("{} {}  {}\n  {}\n  {}\n", printable(reject.table), shortened(reject.key), time_text(reject.time),
             printable(reject.cause), shortened(reject.values));
}

// The list is printed as it is read, since it can be as long as a table.
int run_rejects(const Address& address, const Invocation& invocation) {
  Progress progress;
  const Tunnel way(address, invocation.cancellation);
  const auto target = open_written_target(way, {invocation.drivers, invocation.cancellation, progress});
  std::uint64_t count = 0;
  target->store().list_rejects([&](const Reject& reject) {
    if (!invocation.json) {
      print_reject(reject);
    } else {
      fmt::print(R"({}{{"table": {}, "key": {}, "values": {}, "cause": {}, "time": "{}"}})",
                 count == 0 ? "{\"rejects\": [\n" : ",\n", json_text(reject.table), reject.key, reject.values,
                 json_text(reject.cause), time_text(reject.time));
    }
    ++count;
  });
  if (invocation.json) {
    fmt::print("{}\n]}}\n", count == 0 ? "{\"rejects\": [" : "");
  } else {
    fmt::print("{}.{}\n", plural(count, "rejected row"),
               count == 0 ? "" : " Each is tried again at the next sync that reads it; --reload reads all.");
  }
  return kExitDone;
}

}  // namespace

Command rejects_command() {
  Command command{.name = "rejects", .summary = "List the rows that did not fit in TARGET, and why."};
  const auto arguments =
      JobArguments::declare(command, "TARGET | JOB", [](const OptionSpec& spec) { return spec.name == "target-ssh"; });
  command.run = [arguments](const Invocation& invocation) {
    return run_rejects(arguments->single(&Job::target).target, invocation);
  };
  return command;
}

}  // namespace syncline::cli
