#include "cli/json.h"
#include "cli/output.h"
#include "cli/publisher_arguments.h"
#include "report/publishing.h"
#include "server/outside.h"
#include "server/tokens.h"

namespace syncline::cli {
namespace {

struct TokenRequest {
  std::vector<std::string> words;
  std::string name;
};

void list(const std::vector<server::Token>& tokens, bool json) {
  Json all = Json::array();
  std::vector<std::vector<std::string>> rows = {{"name", "scope", "made (UTC)", "expires"}};
  for (const server::Token& token : tokens) {
    all.push_back({{"name", token.name},
                   {"scope", token.scope},
                   {"made", time_json(token.made)},
                   {"expires", time_json(token.expires)}});
    rows.push_back({token.name, token.scope, time_text(token.made).substr(0, 19),
                    token.expires == 0 ? "never" : time_text(token.expires).substr(0, 19)});
  }
  json ? print_json({{"tokens", all}}) : print_columns(rows, 4);
}

int run_token(const TokenRequest& request, const Invocation& invocation) {
  const std::vector<std::string>& words = request.words;
  const std::string action = words.empty() ? "" : words[0];
  if (words.size() != (action == "list" ? 1 : 2) || (action != "list" && action != "add" && action != "revoke") ||
      (action != "add" && !request.name.empty()))
    throw Error(ErrorKind::Usage, "wrong arguments",
                "Write syncline token add SCOPE [--name NAME], list, or revoke NAME.");
  server::Tokens tokens(invocation.outside.store());
  if (action == "list") {
    list(tokens.list(), invocation.json);
  } else if (action == "revoke") {
    tokens.revoke(words[1]);
    invocation.json ? print_json({{"exit_status", kExitDone}}) : fmt::print("Revoked.\n");
  } else {
    const std::string name = request.name.empty() ? words[1] : request.name;
    const std::string secret = tokens.add(name, words[1]);
    invocation.json ? print_json({{"name", name}, {"token", secret}}) : fmt::print("{}\n", secret);
  }
  return kExitDone;
}

}  // namespace

Command token_command() {
  Command command{.name = "token", .summary = "Add, list or revoke the server's tokens."};
  const auto request = std::make_shared<TokenRequest>();
  command.parameters.push_back({"ARGUMENTS", "add SCOPE | list | revoke NAME",
                                "A scope is admin, read, adapter:ID or site:NAME. A token is shown only once, and a "
                                "site's serves once, to join.",
                                true, [request](std::string_view word) { request->words.emplace_back(word); }});
  add_job_file_option(command);
  add_option(command, "name", "NAME", "For add: the token's name. Default: its scope.",
             [request](std::string_view text) { request->name = text; });
  command.run = [request](const Invocation& invocation) { return run_token(*request, invocation); };
  return command;
}

}  // namespace syncline::cli
