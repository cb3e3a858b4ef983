#include "cli/publisher_arguments.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/strings.h"
#include "cli/job_arguments.h"
#include "config/values.h"
#include "publish/merge.h"

namespace syncline::cli {

void add_option(Command& command, const std::string& name, const std::string& value_name, const std::string& help,
                const std::function<void(std::string_view)>& set, bool repeatable) {
  command.parameters.push_back({"--" + name, value_name, help, repeatable, [name, set](std::string_view value) {
                                  try {
                                    set(value);
                                  } catch (const Error& error) {
                                    throw Error(ErrorKind::Usage,
                                                fmt::format("bad value for {}, '{}': {}", name,
                                                            without_credentials(std::string(value)), error.what()));
                                  }
                                }});
}

void add_job_file_option(Command& command) {
  command.parameters.push_back(
      {kJobFileOption, "FILE", "The job file. Default: syncline.yaml.", false, [](std::string_view) {}});
}

std::pair<std::string, std::string> parse_assignment(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) throw Error(ErrorKind::Usage, "expected a table, = and a value");
  return {std::string(trimmed(text.substr(0, equals))), std::string(trimmed(text.substr(equals + 1)))};
}

std::shared_ptr<PublisherArguments> PublisherArguments::declare(Command& command, const std::string& positional,
                                                                const std::vector<std::string_view>& shared) {
  auto self = std::make_shared<PublisherArguments>();
  command.parameters.push_back({"ARGUMENTS", positional,
                                "A database is an address, as for sync, or the name of a connection.", true,
                                [self](std::string_view word) { self->words.emplace_back(word); }});
  command.parameters.push_back({kJobFileOption, "FILE", "Take connections from this file.", false,
                                [self](std::string_view path) { self->file = path; }});
  for (const std::string_view name : shared) {
    const OptionSpec* spec = find_option(name);
    command.parameters.push_back({"--" + std::string(name), std::string(spec->value_name), std::string(spec->help),
                                  false, [self, spec](std::string_view value) { spec->set(self->run, value); }});
  }
  return self;
}

void PublisherArguments::declare_policies(Command& command, const std::shared_ptr<PublisherArguments>& self) {
  add_option(
      command, "on-conflict", "TABLE[.COLUMN]=POLICY",
      "Who wins there: latest, publisher, subscriber, manual, or sum for a counter. It is remembered, for all "
      "subscribers. Default: latest.",
      [self](std::string_view text) {
        const auto [entry, policy] = parse_assignment(text);
        if (!policy.empty()) parse_choice(policy, kPolicies);
        self->policies[entry] = lowercase(policy);
      },
      true);
}

Address PublisherArguments::address(size_t word) const { return resolve_address(words.at(word), file); }

}  // namespace syncline::cli
