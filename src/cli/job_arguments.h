#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "config/job.h"

namespace syncline::cli {

// The arguments that say which databases a command is about: addresses, names of connections, or jobs of a file.
class JobArguments {
 public:
  // Adds to the command -c, the positional arguments, and the options of `sync` for which `takes` is true.
  static std::shared_ptr<JobArguments> declare(Command& command, const std::string& positional,
                                               const std::function<bool(const OptionSpec&)>& takes);

  // For SOURCE TARGET, or -c FILE [JOB...]. Options on the command line override the file's.
  [[nodiscard]] std::vector<Job> jobs() const;
  // For one address. With `side` &Job::source or &Job::target, a job's name stands for that side of it.
  [[nodiscard]] Job single(Address Job::* side) const;

 private:
  [[nodiscard]] Job finished(Job job) const;

  std::string command_;
  std::string file_;
  std::vector<std::string> words_;
  std::vector<std::pair<const OptionSpec*, std::string>> options_;
};

// An address, or the name of a connection in this file or in ./syncline.yaml.
Address resolve_address(const std::string& word, const std::string& file);

}  // namespace syncline::cli
