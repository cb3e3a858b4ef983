#include "cli/output.h"
#include "cli/publisher_arguments.h"
#include "cli/signals.h"
#include "server/log.h"
#include "server/server.h"

namespace syncline::cli {

Command serve_command(const std::string& version) {
  Command command{.name = "serve", .summary = "Run all that the job file has, with an API and a dashboard."};
  add_job_file_option(command);
  const auto listen = std::make_shared<std::string>();
  add_option(command, "listen", "HOST:PORT", "Default: the file's, or 127.0.0.1:8470.",
             [listen](std::string_view text) { ListenConfig().set_address(*listen = text); });
  command.run = [listen, version](const Invocation& invocation) {
    invocation.signals.serve();
    {
      server::Server server(invocation.outside, invocation.drivers, *listen, version);
      while (!invocation.cancellation.requested()) {
        server.tend();
        if (Signals::wait_for_hangup(invocation.cancellation)) server.reload();
      }
    }
    server::log("stopped");
    return kExitDone;
  };
  return command;
}

}  // namespace syncline::cli
