#include <mutex>

#include "cli/outcomes.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/publisher_arguments.h"
#include "config/values.h"
#include "publish/publishing.h"
#include "server/outside.h"

namespace syncline::cli {
namespace {

// Says on standard error when a subscriber's lot changes, and now and then what has moved.
class Commentary {
 public:
  void tell(const Outcome& outcome) {
    const std::lock_guard lock(mutex_);
    Told& told = told_[outcome.name];
    const auto say = [&](const std::string& line) { fmt::print(stderr, "{}: {}\n", outcome.name, printable(line)); };
    for (const std::string& note : outcome.notes) {
      if (told.notes.insert(note).second) say(note);
    }
    const std::string state = outcome.error ? fmt::format("{}. {}", outcome.error->what(), outcome.error->hint())
                                            : std::string(name_of(outcome.status));
    if (std::exchange(told.state, state) != state) say(state == "done" ? "in step again" : state);
    told.imported += outcome.imported.written();
    told.exported += outcome.exported.written();
    if (told.since.seconds() < 5 || told.imported + told.exported == 0) return;
    say(fmt::format("imported {}, exported {}{}", plural(told.imported, "change"), plural(told.exported, "change"),
                    outcome.waiting > 0 ? fmt::format("; conflicts that wait: {}", outcome.waiting) : ""));
    told.imported = told.exported = 0;
    told.since = {};
  }

 private:
  struct Told {
    std::string state = "done";
    std::set<std::string> notes;
    std::uint64_t imported = 0;
    std::uint64_t exported = 0;
    Stopwatch since;
  };

  std::mutex mutex_;
  std::map<std::string, Told> told_;
};

int run_publish(const PublisherArguments& arguments, PublishOptions options, const Invocation& invocation) {
  if (arguments.words.empty())
    throw Error(ErrorKind::Usage, "a PUBLISHER is required", "Write syncline publish PUBLISHER [NAME...].");
  if (options.until && !options.every) throw Error(ErrorKind::Usage, "--until needs --every");
  options.names = {arguments.words.begin() + 1, arguments.words.end()};
  options.max_delete = arguments.run.max_delete;
  options.parallel = arguments.run.parallel;
  options.memory_bytes = arguments.run.memory_bytes;
  options.open_other = invocation.outside.open_site();
  Progress progress;
  const Environment environment{invocation.drivers, invocation.cancellation, progress};
  if (!arguments.policies.empty()) {
    Publisher publisher(arguments.address(0), environment, 1);
    set_policies(publisher, arguments.policies);
  }
  Commentary commentary;
  return show_outcomes(publish(arguments.address(0), options, environment,
                               [&](const Outcome& outcome) {
                                 if (options.every) commentary.tell(outcome);
                               }),
                       invocation.json);
}

}  // namespace

Command publish_command() {
  Command command{.name = "publish", .summary = "Exchange changes with PUBLISHER's subscribers, or with those named."};
  const auto arguments =
      PublisherArguments::declare(command, "PUBLISHER [NAME...]", {"max-delete", "parallel", "memory"});
  const auto options = std::make_shared<PublishOptions>();
  add_option(command, "every", "DURATION", "Start a cycle this often, such as 100ms or 5m, until --until or a signal.",
             [options](std::string_view text) { options->every = parse_period(text); });
  add_option(command, "until", "DATETIME",
             "Start no cycle after this time: 2030-01-31 18:00, in local time unless it has a zone.",
             [options](std::string_view text) { options->until = parse_moment(text); });
  add_option(command, "export-limit", "N",
             "With --every, import again after each N changes of an export. Default: 5000.",
             [options](std::string_view text) { options->export_limit = parse_count(text, 1); });
  add_option(
      command, "on-service-lock", "COMMAND",
      "Run this shell command when a subscriber gets a service lock, with SYNCLINE_SUBSCRIBER and SYNCLINE_REASON set.",
      [options](std::string_view text) { options->on_service_lock.text = text; });
  PublisherArguments::declare_policies(command, arguments);
  command.run = [arguments, options](const Invocation& invocation) {
    return run_publish(*arguments, *options, invocation);
  };
  return command;
}

}  // namespace syncline::cli
