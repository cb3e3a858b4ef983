#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "config/options.h"

namespace syncline::cli {

// What the two-way commands have in common.
struct PublisherArguments {
  std::vector<std::string> words;
  std::string file;
  SyncOptions run;  // for the options that `sync` has too
  std::map<std::string, std::string> policies;

  // `shared` are names of `sync`'s options.
  static std::shared_ptr<PublisherArguments> declare(Command& command, const std::string& positional,
                                                     const std::vector<std::string_view>& shared);
  static void declare_policies(Command& command, const std::shared_ptr<PublisherArguments>& self);

  [[nodiscard]] Address address(size_t word) const;
};

// Adds an option whose setter's errors name it.
void add_option(Command& command, const std::string& name, const std::string& value_name, const std::string& help,
                const std::function<void(std::string_view)>& set, bool repeatable = false);

// For a command that takes nothing else from the file than Invocation::outside does.
void add_job_file_option(Command& command);

// NAME=VALUE, at the first equals sign.
std::pair<std::string, std::string> parse_assignment(std::string_view text);

}  // namespace syncline::cli
