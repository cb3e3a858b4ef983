#pragma once

#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "base/cancellation.h"
#include "base/clock.h"
#include "base/secrets.h"
#include "config/options.h"
#include "drivers/script/context.h"

namespace syncline::script {

// A user's script, loaded. Its failures are thrown with its file and line, and without its secrets.
class Script {
 public:
  // Answers the services that belong to the job, and gives nothing for others. If it throws, so does the call in hand.
  using JobHost = std::function<std::optional<std::string>(std::string_view service, std::string_view first,
                                                           std::string_view second)>;

  Script(const std::string& path, const SyncOptions& options, const std::string& state, Cancellation& cancellation,
         JobHost job_host);

  // One of the prelude's `calls`, within the time limit. One that `closes` is made also after a cancellation.
  nlohmann::json call(const std::string& name, const std::string& argument = "null", bool closes = false);

  // Throws if all its calls together have taken too long.
  void check_total_time() const;
  [[nodiscard]] const Secrets& secrets() const;

 private:
  struct Core;

  // On a thread of its own: the engine cannot end a loop of promises, so that is left behind.
  std::optional<Context::Thrown> run(const std::string& what, bool closes,
                                     std::function<std::optional<Context::Thrown>(Context&)> work);
  [[noreturn]] void fail(const Context::Thrown& thrown) const;

  std::string path_;
  std::string source_;
  double call_seconds_;
  Cancellation& cancellation_;
  Stopwatch age_;
  std::shared_ptr<Core> core_;
};

}  // namespace syncline::script
