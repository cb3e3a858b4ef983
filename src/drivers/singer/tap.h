#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/address.h"
#include "base/process.h"
#include "base/secrets.h"
#include "config/options.h"

namespace syncline::singer {

// A tap's command, and the private folder of the files that it is given. It runs once at a time.
class Tap {
 public:
  Tap(const Address& address, const SyncOptions& options, Cancellation& cancellation);
  ~Tap();
  Tap(const Tap&) = delete;
  Tap& operator=(const Tap&) = delete;

  // Gives what it prints. That is no catalogue if it knows no discovery.
  std::string discover();
  // Either may be empty.
  void start(const std::string& catalog, const std::string& state);

  // The next line of its standard output, until the next call. Gives nothing after it has exited 0, and throws if it
  // has ended otherwise.
  std::optional<std::string_view> next_line();
  // Of the command and the config, apart from their secrets.
  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }
  // Throws if it holds a value of --secret.
  void check_state(std::string_view state) const;
  // For what it has printed.
  [[noreturn]] void blame(const std::string& what) const;
  // Fit to be shown.
  [[nodiscard]] std::string quoted(std::string_view line) const;

 private:
  void run(const std::string& flags, const std::map<std::string, std::string>& files);
  bool read_more();
  void take_errors();

  ShellCommand command_;
  Cancellation& cancellation_;
  std::string config_;
  Secrets secrets_;
  Secrets given_secrets_;
  std::string fingerprint_;
  std::filesystem::path folder_;
  std::optional<Process> process_;
  std::optional<int> status_;
  std::string output_;
  size_t taken_ = 0;
  std::string errors_;  // the end of them
  bool has_errors_open_ = false;
};

}  // namespace syncline::singer
