#include "remote/dialler.h"

#include <fmt/core.h>

#include "base/json.h"
#include "data/secret_box.h"
#include "remote/mailbox.h"

namespace syncline::remote {
namespace {

using std::chrono::milliseconds;

constexpr int kUnauthorized = 401;
constexpr int kForbidden = 403;
constexpr int kNotFound = 404;

milliseconds pause_after(int failures) { return milliseconds(std::min(25 << std::min(failures, 8), 4000)); }

}  // namespace

// A new token makes a new credential, since the old one may have been revoked for a reason.
std::string Dialler::credential() {
  if (!credential_.empty()) return credential_;
  const std::string sealed = store_.setting("site credential", config_.name);
  Json kept = sealed.empty() ? Json::object() : Json::parse(unseal(sealed));
  if (!config_.token.empty() && kept.value("token", "") != token_hash(config_.token)) {
    kept = {{"token", token_hash(config_.token)}, {"credential", random_hex(32)}};
    store_.set("site credential", config_.name, seal(json_text(kept)));
  }
  if (kept.empty()) {
    throw Error(ErrorKind::Usage, fmt::format("site {} has no token", config_.name),
                fmt::format("Make one at the other end with: syncline token add site:{}", config_.name));
  }
  return credential_ = kept.at("credential");
}

HttpResponse Dialler::post(const std::string& action, const std::string& body, double stall_seconds,
                           Cancellation& cancellation) {
  const std::lock_guard lock(mutex_);
  const auto send = [&](const std::string& path, const std::string& bearer, const std::string& bytes) {
    return client_.send({.method = "POST",
                         .url = fmt::format("{}/api/v1/sites/{}/{}", config_.url, config_.name, path),
                         .headers = {{"Authorization", "Bearer " + bearer},
                                     {"Content-Type", path == "join" ? "application/json" : kMediaType}},
                         .body = bytes,
                         .timeout = std::chrono::hours(24),
                         .stall = std::chrono::seconds(static_cast<int>(stall_seconds)),
                         .retries = 0,
                         .authority = config_.authority,
                         .accepted = {kUnauthorized, kForbidden, kNotFound}},
                        cancellation);
  };
  HttpResponse response = send(action, credential(), body);
  if (response.status == kUnauthorized && !config_.token.empty()) {
    response = send("join", config_.token, json_text({{"credential_hash", token_hash(credential())}}));
    if (response.status / 100 == 2) response = send(action, credential(), body);
  }
  if (response.status == kNotFound) {
    throw Error(ErrorKind::Usage,
                fmt::format("the server at {} does not play the other part for site {}", config_.url, config_.name),
                "Only the site's own job file gives it a database.");
  }
  if (response.status / 100 != 2) {
    throw Error(ErrorKind::Usage,
                fmt::format("the token of site {} is used up, revoked, expired or another's", config_.name),
                fmt::format("Make a new one at the other end with: syncline token add site:{}", config_.name));
  }
  return response;
}

std::string Dialler::exchange(const std::string& call, double patience_seconds, Cancellation& cancellation) {
  const Stopwatch watch;
  for (int failures = 0;; cancellation.sleep(pause_after(failures++))) {
    try {
      return post("call", call, std::clamp(patience_seconds * 2, 2.0, 15.0), cancellation).body;
    } catch (const Error& error) {
      if (error.code() != HttpClient::kMayPass) throw;
      // Before a session, a site that refuses the connection is not waited for.
      if (watch.seconds() > patience_seconds || (patience_seconds < 10 && failures >= 2))
        throw Error(ErrorKind::Transient, error.what(), "See that syncline serve runs at the site.");
    }
  }
}

void Dialler::serve(SiteWorker& worker, Cancellation& cancellation,
                    const std::function<void(const std::string&)>& on_state) {
  Mailbox::Letter reply;
  bool is_connected = false;
  for (int failures = 0; !cancellation.requested();) {
    try {
      // The first poll only greets, so that the log can say at once how things stand.
      const Stopwatch watch;
      HttpResponse response = post(is_connected ? "poll?ticket=" + reply.ticket : "poll?greets=true",
                                   is_connected ? reply.bytes : "", Mailbox::kPollSeconds + 5, cancellation);
      if (!std::exchange(is_connected, true)) {
        on_state("");
        continue;
      }
      failures = 0;
      reply = {response.headers["syncline-ticket"]};
      if (!reply.ticket.empty()) reply.bytes = worker.reply_to(response.body);
      if (reply.ticket.empty() && watch.seconds() < 1) cancellation.rest(milliseconds(1000));
    } catch (...) {
      const Error error = current_error();
      if (error.kind() == ErrorKind::Cancelled) return;
      const bool may_pass = error.code() == HttpClient::kMayPass;
      if (!may_pass || failures >= 2) {
        is_connected = false;
        on_state(error.what() + (error.hint().empty() ? "" : ". " + error.hint()));
      }
      cancellation.rest(pause_after(may_pass ? failures++ : INT_MAX));
    }
  }
}

}  // namespace syncline::remote
