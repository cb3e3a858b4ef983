#include "cli/job_arguments.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "config/job_file.h"

namespace syncline::cli {

constexpr auto kUsualFile = "syncline.yaml";

std::shared_ptr<JobArguments> JobArguments::declare(Command& command, const std::string& positional,
                                                    const std::function<bool(const OptionSpec&)>& takes) {
  auto self = std::make_shared<JobArguments>();
  self->command_ = command.name;
  command.parameters.push_back({"ARGUMENTS", positional,
                                "An address is postgres://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE, a SQLite, "
                                "CSV, JSON Lines or Parquet file, a folder, script:PATH.js, adapter:ID, or "
                                "the name of a connection.",
                                true, [self](std::string_view word) { self->words_.emplace_back(word); }});
  command.parameters.push_back({kJobFileOption, "FILE", "Take jobs and connections from this file.", false,
                                [self](std::string_view path) { self->file_ = path; }});
  for (const OptionSpec& spec : sync_options()) {
    if (!takes(spec)) continue;
    const bool repeatable = spec.shape == OptionSpec::Shape::Repeated || spec.shape == OptionSpec::Shape::PerColumn;
    command.parameters.push_back(
        {"--" + std::string(spec.name), std::string(spec.value_name), std::string(spec.help), repeatable,
         [self, &spec](std::string_view value) { self->options_.emplace_back(&spec, value); }});
  }
  return self;
}

Address resolve_address(const std::string& word, const std::string& file) {
  if (!file.empty()) {
    if (auto address = JobFile(file).connection(word)) return *address;
  }
  try {
    return Address::parse(word);
  } catch (const Error&) {
    if (word.find("://") != std::string::npos) throw;
    if (file.empty() && std::filesystem::exists(kUsualFile)) {
      if (auto address = JobFile(kUsualFile).connection(word)) return *address;
    }
    if (std::error_code ignored; std::filesystem::is_directory(word, ignored)) return {.scheme = "file", .path = word};
    throw;
  }
}

Job JobArguments::finished(Job job) const {
  if (std::ranges::any_of(options_, [](const auto& option) { return option.first->name == "table"; }))
    job.options.tables.clear();
  for (const auto& [spec, value] : options_) {
    spec->set(job.options, value);
    if (spec->set_for_table != nullptr && !job.options.by_table.empty())
      spec->set(job.options.by_table.emplace_back("*", Settings()).second, value);
  }
  job.settle();
  return job;
}

std::vector<Job> JobArguments::jobs() const {
  if (!file_.empty()) {
    const JobFile file(file_);
    if (words_.size() != 2 || file.has_job(words_[0])) {
      std::vector<Job> jobs = file.jobs(words_);
      for (Job& job : jobs) job = finished(std::move(job));
      return jobs;
    }
  }
  // An argument too many may be a password, or the rest of one that the shell split, so none is shown.
  if (words_.size() != 2) {
    throw Error(
        ErrorKind::Usage,
        words_.size() > 2 ? "there are more arguments than the command takes" : "a SOURCE and a TARGET are required",
        fmt::format("Write syncline {0} SOURCE TARGET, or syncline {0} -c FILE. Put patterns and addresses in quotes.",
                    command_));
  }
  return {finished({.source = resolve_address(words_[0], file_), .target = resolve_address(words_[1], file_)})};
}

Job JobArguments::single(Address Job::* side) const {
  if (!file_.empty() && words_.size() <= 1) {
    const JobFile file(file_);
    if (words_.empty() || (file.has_job(words_[0]) && !file.connection(words_[0]))) {
      const std::vector<Job> jobs = file.jobs(words_);
      if (jobs.size() == 1) return finished(jobs[0]);
    }
  }
  if (words_.size() != 1)
    throw Error(ErrorKind::Usage, "one address, connection or job is required",
                fmt::format("See syncline {} --help.", command_));
  Job job;
  job.*side = resolve_address(words_[0], file_);
  return finished(std::move(job));
}

}  // namespace syncline::cli
