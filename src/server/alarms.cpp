#include "server/alarms.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/process.h"
#include "net/http_client.h"
#include "report/words.h"
#include "server/log.h"

namespace syncline::server {

void Alarms::raise(const ScheduledJob& job, const Error& error, int failures) {
  const auto start = [&](const char* what, std::function<void()> call) {
    const std::string subject = fmt::format("job {}: its {} failed: ", job.name, what);
    const bool has_started = threads_.start(
        [subject, call = std::move(call)] {
          try {
            call();
          } catch (...) {
            log(subject + current_error().what());
          }
        },
        200);
    if (!has_started) log(subject + "too many are under way");
  };
  const std::string line = fmt::format("job {}: {}", job.name, sentence_of(error));
  log(line);
  if (!job.hooks.command.empty()) {
    const ShellCommand command{job.hooks.command,
                               folder_,
                               {"SYNCLINE_JOB=" + job.name, "SYNCLINE_ERROR=" + printable(error.what()).substr(0, 8000),
                                fmt::format("SYNCLINE_FAILURES={}", failures)}};
    start("failure-command", [this, command] {
      if (!run_command(command, stop_)) throw Error(ErrorKind::Failed, "it did not exit 0");
    });
  }
  if (job.hooks.webhook.empty()) return;
  // Chat services show `text`, and read markup in it, so that has only the job's name.
  const Json body = {{"job", job.name},
                     {"error", json_of(error)},
                     {"failures", failures},
                     {"text", fmt::format("Syncline: job {} has failed.", job.name)}};
  const HttpRequest request{.method = "POST",
                            .url = job.hooks.webhook,
                            .headers = {{"Content-Type", "application/json"}},
                            .body = json_text(body),
                            .timeout = std::chrono::seconds(10),
                            .retries = 3};
  start("failure-webhook", [this, request] { HttpClient().send(request, stop_); });
}

}  // namespace syncline::server
