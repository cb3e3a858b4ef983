#include "adapter/check.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/publisher_arguments.h"
#include "server/outside.h"

namespace syncline::cli {
namespace {

struct AdapterRequest {
  std::vector<std::string> words;
  bool writes = false;
};

int run_adapter(const AdapterRequest& request, const Invocation& invocation) {
  if (request.words.size() != 2 || request.words[0] != "check")
    throw Error(ErrorKind::Usage, "wrong arguments", "Write syncline adapter check ID [--write].");
  const std::string& word = request.words[1];
  adapter::Adapter& checked = invocation.outside.adapter(word.starts_with("adapter:") ? word.substr(8) : word);
  if (checked.parameters.config().command.empty()) {
    throw Error(ErrorKind::Usage, "it has no command, so only a server can reach it",
                fmt::format("Ask the server: POST /api/v1/adapters/{}/check", checked.id()));
  }
  const Json report = adapter::json_of(adapter::check(checked, request.writes, invocation.cancellation));
  std::vector<std::vector<std::string>> rows;
  for (const Json& verdict : report.at("checks"))
    rows.push_back({verdict.at("status"), verdict.at("subject"), verdict.at("remark")});
  invocation.json ? print_json(report) : print_columns(rows, 3);
  return report.at("passed") == true ? kExitDone : kExitFailed;
}

}  // namespace

Command adapter_command() {
  Command command{.name = "adapter", .summary = "Test an adapter of the job file against the protocol."};
  const auto request = std::make_shared<AdapterRequest>();
  command.parameters.push_back({"ARGUMENTS", "check ID", "Nobody should change its records meanwhile.", true,
                                [request](std::string_view word) { request->words.emplace_back(word); }});
  add_job_file_option(command);
  add_option(command, "write", "", "Also copy one record of each structure, update the copy and delete it.",
             [request](std::string_view) { request->writes = true; });
  command.run = [request](const Invocation& invocation) { return run_adapter(*request, invocation); };
  return command;
}

}  // namespace syncline::cli
