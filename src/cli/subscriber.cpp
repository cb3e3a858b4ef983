#include "base/strings.h"
#include "cli/outcomes.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/publisher_arguments.h"
#include "config/values.h"
#include "publish/publishing.h"
#include "server/outside.h"

namespace syncline::cli {
namespace {

constexpr std::string_view kActions = "add|list|activate|deactivate|recover|remove";
enum class Action : std::uint8_t { Add, List, Activate, Deactivate, Recover, Remove };

struct SubscriberRequest {
  std::shared_ptr<PublisherArguments> arguments;
  NewSubscriber wanted;
  std::string ssh;
  Recovery recovery;
  bool forced = false;
  std::map<std::string, Action> given;  // options, and the action that each is for
};

Action action_of(const SubscriberRequest& request) {
  const std::vector<std::string>& words = request.arguments->words;
  const std::vector<std::string_view> actions = split(kActions, '|');
  const auto found = std::ranges::find(actions, words.empty() ? "" : words[0]);
  const auto action = static_cast<Action>(found - actions.begin());
  const size_t needed = action == Action::Add ? 4 : 3;
  if (found == actions.end() || (words.size() != needed && (action != Action::List || words.size() != 2))) {
    throw Error(
        ErrorKind::Usage, "wrong arguments",
        "Write syncline subscriber add PUBLISHER NAME ADDRESS, or list PUBLISHER [NAME], or activate, deactivate, "
        "recover or remove PUBLISHER NAME.");
  }
  std::map<std::string, Action> given = request.given;
  if (!request.arguments->policies.empty()) given["on-conflict"] = Action::Add;
  for (const auto& [option, its_action] : given) {
    if (its_action != action)
      throw Error(ErrorKind::Usage,
                  fmt::format("--{} is for subscriber {}", option, actions.at(static_cast<size_t>(its_action))));
  }
  return action;
}

int show_notes(const std::vector<std::string>& notes, bool json) {
  if (json) print_json({{"exit_status", kExitDone}, {"notes", notes}});
  for (const std::string& note : json ? std::vector<std::string>() : notes) fmt::print("{}\n", printable(note));
  return kExitDone;
}

int list(Publisher& publisher, const std::vector<std::string>& names, bool json) {
  const std::vector<SubscriberReport> reports = report_subscribers(publisher, names);
  if (json) {
    print_json({{"subscribers", subscribers_json(reports, names.empty() ? 2 : SIZE_MAX)}});
  } else if (reports.empty()) {
    fmt::print("No subscribers.\n");
  } else {
    print_subscribers(reports);
    if (!names.empty()) print_log(reports[0], 20);
  }
  return kExitDone;
}

int recover(Publisher& publisher, const std::string& name, const Recovery& recovery, const LinkOptions& options,
            bool json) {
  const Outcome outcome =
      Link(publisher, chosen_subscribers(publisher.list(), {name})[0].number, options).recover(recovery);
  if (outcome.status == Outcome::Status::Busy)
    throw Error(ErrorKind::Failed, "another process is serving it", "Run the command again.");
  if (!recovery.dry_run || outcome.error) return show_outcomes({outcome}, json);
  std::vector<std::string> plan = outcome.notes;
  plan.emplace_back("This was a dry run: nothing was written.");
  return show_notes(plan, json);
}

int run_subscriber(SubscriberRequest& request, const Invocation& invocation) {
  const Action action = action_of(request);
  const PublisherArguments& arguments = *request.arguments;
  Progress progress;
  const Environment environment{invocation.drivers, invocation.cancellation, progress};
  const std::vector<std::string> names(arguments.words.begin() + 2, arguments.words.end());
  if (action == Action::Add) {
    request.wanted.name = names[0];
    request.wanted.address = arguments.address(3);
    if (!request.ssh.empty()) request.wanted.address.ssh = request.ssh;
    request.wanted.policies = arguments.policies;
  }
  Publisher publisher(arguments.address(1), environment, 1);
  const LinkOptions options = link_options({.max_delete = arguments.run.max_delete,
                                            .memory_bytes = arguments.run.memory_bytes,
                                            .open_other = invocation.outside.open_site()},
                                           environment, 1);
  switch (action) {
    case Action::Add: return show_notes(add_subscriber(publisher, request.wanted), invocation.json);
    case Action::List: return list(publisher, names, invocation.json);
    case Action::Recover: return recover(publisher, names[0], request.recovery, options, invocation.json);
    case Action::Remove:
      return show_notes(invocation.outside.remove_subscriber(publisher, names[0], options, request.forced),
                        invocation.json);
    default:
      set_active(publisher, names[0], action == Action::Activate);
      return show_notes({fmt::format("{} is {}.", names[0], action == Action::Activate ? "active" : "inactive")},
                        invocation.json);
  }
}

}  // namespace

Command subscriber_command() {
  Command command{.name = "subscriber",
                  .summary = "Add, list, activate, deactivate, recover or remove PUBLISHER's subscribers."};
  const auto request = std::make_shared<SubscriberRequest>();
  request->arguments = PublisherArguments::declare(command, std::string(kActions) + " PUBLISHER [NAME [ADDRESS]]",
                                                   {"max-delete", "memory"});
  using Text = std::string_view;
  const auto option = [&](Action action, const char* name, const char* value, const char* help,
                          void (*set)(SubscriberRequest&, Text), bool repeatable = false) {
    add_option(
        command, name, value, fmt::format("For {}: {}", split(kActions, '|').at(static_cast<size_t>(action)), help),
        [=](Text text) {
          request->given[name] = action;
          set(*request, text);
        },
        repeatable);
  };
  option(Action::Add, "description", "TEXT", "a note on the subscriber.",
         [](SubscriberRequest& r, Text v) { r.wanted.description = v; });
  option(
      Action::Add, "table", "GLOB", "share these tables. Default: every base table, also those that come later.",
      [](SubscriberRequest& r, Text v) { r.wanted.settings.tables.emplace_back(v); }, true);
  option(
      Action::Add, "exclude", "GLOB", "leave these tables out.",
      [](SubscriberRequest& r, Text v) { r.wanted.settings.excludes.emplace_back(v); }, true);
  option(
      Action::Add, "where", "TABLE=SQL",
      "give it only the rows of these tables that meet this condition, in the publisher's SQL.",
      [](SubscriberRequest& r, Text v) { r.wanted.settings.filters.push_back(parse_assignment(v)); }, true);
  option(
      Action::Add, "direction", "TABLE=both|down|up",
      "let these tables' changes flow both ways, only to the subscriber, or only from it. Default: both.",
      [](SubscriberRequest& r, Text v) {
        const auto [tables, direction] = parse_assignment(v);
        r.wanted.settings.directions.emplace_back(tables, static_cast<Direction>(parse_choice(direction, kDirections)));
      },
      true);
  PublisherArguments::declare_policies(command, request->arguments);
  option(Action::Add, "key-step", "N",
         "let generated keys go up by this much, which is also the most sites that they keep apart. Default: 100.",
         [](SubscriberRequest& r, Text v) { r.wanted.key_step = static_cast<int>(parse_count(v, 2, 65'535)); });
  option(Action::Add, "history-retention", "DURATION",
         "keep history for it, and its journal, for this long. Default: 7d.",
         [](SubscriberRequest& r, Text v) { r.wanted.settings.retention_seconds = parse_seconds(v); });
  option(Action::Add, "adopt", "", "merge the rows that its tables already hold.",
         [](SubscriberRequest& r, Text) { r.wanted.settings.adopts = true; });
  option(Action::Add, "ssh", "DESTINATION", "reach it through this ssh host.",
         [](SubscriberRequest& r, Text v) { r.ssh = v; });
  option(Action::Recover, "dry-run", "", "show the plan, and write nothing.",
         [](SubscriberRequest& r, Text) { r.recovery.dry_run = true; });
  option(Action::Recover, "rebuild", "",
         "make all its rows the publisher's, after saving those that differ as conflicts.",
         [](SubscriberRequest& r, Text) { r.recovery.rebuilds = true; });
  option(Action::Remove, "force", "", "also if it is out of reach, or has changes that it has not sent.",
         [](SubscriberRequest& r, Text) { r.forced = true; });
  command.run = [request](const Invocation& invocation) { return run_subscriber(*request, invocation); };
  return command;
}

}  // namespace syncline::cli
