#include "cli/json.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/publisher_arguments.h"
#include "config/values.h"
#include "publish/settlement.h"
#include "report/publishing.h"

namespace syncline::cli {
namespace {

struct ConflictsRequest {
  std::optional<std::int64_t> settle;
  std::optional<std::int64_t> reverse;
  std::optional<Winner> keep;
  bool only_waiting = false;
};

void print_conflict(const Conflict& conflict) {
  const auto row = [](const std::string& text) {
    return text == "null" ? "no row" : shortened(json_text(row_json(text)));
  };
  std::string verdict = conflict.waits_at != 0 ? "WAITS" : "cleared";
  if (conflict.winner != Winner::Nobody)
    verdict = conflict.winner == Winner::Both ? "each side won a column"
                                              : fmt::format("the {} won", name_of(conflict.winner));
  fmt::print("{}  {} {}  at {}, {}: {}\n  {}\n  publisher:  {}\n  subscriber: {}\n", conflict.id,
             printable(conflict.table.display()), row(conflict.key_text), conflict.subscriber,
             time_text(conflict.noted).substr(0, 19), verdict, shortened(conflict.cause), row(conflict.publisher_text),
             row(conflict.subscriber_text));
}

// They are printed as they are read, since there may be many.
void list(Publisher& publisher, bool only_waiting, bool json) {
  std::uint64_t all = 0;
  std::uint64_t waiting = 0;
  if (json) fmt::print("{{\"conflicts\": [");
  each_conflict(publisher, only_waiting, [&](const Conflict& conflict) {
    json ? fmt::print("{}\n{}", all > 0 ? "," : "", json_text(conflict_json(conflict))) : print_conflict(conflict);
    ++all;
    waiting += conflict.waits_at != 0 ? 1 : 0;
  });
  if (json) {
    fmt::print("\n], \"waiting\": {}}}\n", waiting);
    return;
  }
  fmt::print("{}, {} waiting for a person.\n", plural(all, "conflict"), with_separators(waiting));
  if (waiting > 0)
    fmt::print("Settle one with: syncline conflicts PUBLISHER --settle ID --keep publisher|subscriber\n");
}

int run_conflicts(const PublisherArguments& arguments, const ConflictsRequest& request, const Invocation& invocation) {
  if (arguments.words.size() != 1)
    throw Error(ErrorKind::Usage, "one PUBLISHER is required", "See syncline conflicts --help.");
  if (request.settle.has_value() != request.keep.has_value() || (request.settle && request.reverse))
    throw Error(ErrorKind::Usage, "give --settle with --keep, or --reverse alone");
  Progress progress;
  const Environment environment{invocation.drivers, invocation.cancellation, progress};
  Publisher publisher(arguments.address(0), environment, 1);
  if (request.settle && request.keep) {
    settle_conflict(publisher, *request.settle, *request.keep);
  } else if (request.reverse) {
    reverse_conflict(publisher, *request.reverse);
  } else {
    list(publisher, request.only_waiting, invocation.json);
    return kExitDone;
  }
  invocation.json ? print_json({{"exit_status", kExitDone}})
                  : fmt::print("Done. The next cycle takes it to the subscribers.\n");
  return kExitDone;
}

}  // namespace

Command conflicts_command() {
  Command command{.name = "conflicts",
                  .summary = "List PUBLISHER's conflicts with both rows, or settle or reverse one."};
  const auto arguments = PublisherArguments::declare(command, "PUBLISHER", {});
  const auto request = std::make_shared<ConflictsRequest>();
  add_option(command, "waiting", "", "List only those that wait for a person.",
             [request](std::string_view) { request->only_waiting = true; });
  add_option(command, "settle", "ID", "Decide a conflict that waits.",
             [request](std::string_view text) { request->settle = parse_count(text, 1); });
  add_option(command, "keep", "publisher|subscriber", "With --settle: the side that wins.",
             [request](std::string_view text) {
               request->keep = parse_choice(text, "publisher|subscriber") == 0 ? Winner::Publisher : Winner::Subscriber;
             });
  add_option(command, "reverse", "ID", "Put back the version that lost a conflict.",
             [request](std::string_view text) { request->reverse = parse_count(text, 1); });
  command.run = [arguments, request](const Invocation& invocation) {
    return run_conflicts(*arguments, *request, invocation);
  };
  return command;
}

}  // namespace syncline::cli
