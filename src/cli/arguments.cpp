#include "cli/arguments.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/strings.h"

namespace syncline::cli {
namespace {

void declare(CLI::App& app, const Parameter& parameter) {
  const bool is_option = parameter.name.starts_with('-');
  if (is_option && parameter.value_name.empty()) {
    app.add_flag_callback(parameter.name, [&parameter] { parameter.set("true"); }, parameter.help);
    return;
  }
  const auto set_each = [&parameter](const CLI::results_t& values) {
    for (const std::string& value : values) parameter.set(value);
    return true;
  };
  CLI::Option* option = app.add_option(parameter.name, set_each, parameter.help)->type_name(parameter.value_name);
  if (parameter.repeatable) option->take_all();
  if (!is_option) option->expected(0, -1)->allow_extra_args();
}

std::string nearest(const std::string& word, const std::vector<std::string>& names) {
  const std::string question = did_you_mean(word, names);
  return question.empty() ? "" : question + " ";
}

// Before the library's own checks: after an unknown option, its value is taken for an address.
void check_words(const std::vector<std::string>& arguments, std::span<const Command> commands) {
  if (arguments.empty() || arguments[0].starts_with('-')) return;
  const auto command = std::ranges::find(commands, arguments[0], &Command::name);
  std::vector<std::string> names;
  if (command == commands.end()) {
    for (const Command& each : commands) names.push_back(each.name);
    throw Error(ErrorKind::Usage, "unknown command " + without_credentials(arguments[0]),
                nearest(arguments[0], names) + "See syncline --help.");
  }
  names = {"--", "--help", "--json"};
  for (const Parameter& parameter : command->parameters)
    names.push_back(parameter.name.substr(0, parameter.name.find(',')));
  for (const std::string& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    if (!name.starts_with("--") || std::ranges::count(names, name) > 0) continue;
    throw Error(ErrorKind::Usage, "unknown option " + without_credentials(name),
                fmt::format("{}See syncline {} --help.", nearest(name, names), command->name));
  }
}

}  // namespace

const Command* parse_arguments(const std::vector<std::string>& arguments, std::span<const Command> commands,
                               const std::string& version) {
  check_words(arguments, commands);
  CLI::App app("Keeps PostgreSQL, MySQL and SQLite databases in step.", "syncline");
  app.set_version_flag("--version", "syncline " + version);
  app.require_subcommand(1);
  for (const Command& command : commands) {
    CLI::App& sub = *app.add_subcommand(command.name, command.summary);
    for (const Parameter& parameter : command.parameters) declare(sub, parameter);
    sub.add_flag("--json")->description("Print the result as one JSON object.");
  }
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> named = app.get_subcommands();
    if (named.empty())
      throw Error(ErrorKind::Usage, "name a command, such as: syncline sync SOURCE TARGET", "See syncline --help.");
    // An argument too many may be a password, or the rest of one that the shell split.
    const bool extra = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
    throw Error(ErrorKind::Usage,
                extra ? "there are more arguments than the command takes" : without_credentials(error.what()),
                fmt::format("{}See syncline {} --help.", extra ? "Put patterns and addresses in quotes. " : "",
                            named[0]->get_name()));
  }
  return &*std::ranges::find(commands, app.get_subcommands()[0]->get_name(), &Command::name);
}

}  // namespace syncline::cli
