#include "server/router.h"

#include <fmt/core.h>

#include "base/address.h"
#include "base/strings.h"
#include "config/values.h"
#include "server/assets.h"
#include "server/scheduler.h"

namespace syncline::server {
namespace {

constexpr size_t kUsualBodyBytes = 65'536;

HttpAnswer guarded(HttpAnswer answer) {
  answer.headers.insert(answer.headers.end(), {{"Cache-Control", "no-store"},
                                               {"X-Content-Type-Options", "nosniff"},
                                               {"Referrer-Policy", "no-referrer"},
                                               {"Cross-Origin-Resource-Policy", "same-origin"}});
  if (answer.status == 401) answer.headers.emplace_back("WWW-Authenticate", "Bearer");
  return answer;
}

HttpAnswer refusal(int status, const char* message, const char* hint = "") {
  return guarded(error_answer(status, {ErrorKind::Usage, message, hint}));
}

HttpAnswer no_token() { return refusal(401, "this needs a valid token", "Send it as: Authorization: Bearer TOKEN"); }

HttpAnswer answer_to_current_error() {
  try {
    throw;
  } catch (const Json::exception&) {
    return error_answer(400, {ErrorKind::Usage, "the body lacks a key, or has a value of the wrong type"});
  } catch (...) {
    const Error error = current_error();
    switch (error.kind()) {
      case ErrorKind::Usage: return error_answer(error.code() == kNotFound ? 404 : 400, error);
      case ErrorKind::Held:
      case ErrorKind::Refused:
      case ErrorKind::Contended: return error_answer(409, error);
      case ErrorKind::Failed: return error_answer(500, error);
      default: return error_answer(503, error);
    }
  }
}

std::string decoded(std::string_view text) {
  std::optional<std::string> plain = percent_decoded(text);
  if (!plain) throw Error(ErrorKind::Usage, "the URL has a % without the code of a character");
  return std::move(*plain);
}

// No cookie lets a page of another site act for its reader. This is a second guard.
bool is_cross_site(const HttpCall& call) {
  const std::string site = call.header("sec-fetch-site");
  if (!site.empty()) return site != "same-origin" && site != "none";
  const std::string origin = lowercase(call.header("origin"));
  return !origin.empty() && !origin.ends_with("://" + lowercase(call.header("host")));
}

template <class Parse>
auto parsed(const char* name, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw Error(ErrorKind::Usage, fmt::format("bad value for {}: {}", name, error.what()));
  }
}

}  // namespace

std::int64_t Request::count(const char* name, std::int64_t usual, std::int64_t most) const {
  if (!parameters.contains(name)) return usual;
  return parsed(name, [&] { return static_cast<std::int64_t>(parse_count(at(name), 0, most)); });
}

bool Request::is(const char* name) const {
  return parameters.contains(name) && parsed(name, [&] { return parse_switch(at(name)); });
}

Json Request::body(std::initializer_list<std::string_view> keys) const {
  Json json = trimmed(call->body).empty() ? Json::object() : parse_json(call->body);
  if (!json.is_object()) throw Error(ErrorKind::Usage, "the body is no JSON object");
  for (const auto& member : json.items()) {
    if (std::ranges::count(keys, member.key()) == 0)
      throw Error(ErrorKind::Usage, "the body has the unknown key " + member.key().substr(0, 100));
  }
  return json;
}

HttpAnswer json_answer(const Json& json, int status) { return {status, "application/json", json_text(json) + '\n'}; }

HttpAnswer error_answer(int status, const Error& error) { return json_answer({{"error", json_of(error)}}, status); }

Router::Router(Handlers handlers, LocalStore& store) : tokens_(store) {
  const Json document = Json::parse(open_api());
  for (const auto& path : document.at("paths").items()) {
    const std::vector<std::string_view> segments = split(path.key(), '/');
    for (const auto& method : path.value().items()) {
      const Json& operation = method.value();
      routes_.push_back({method.key(),
                         {segments.begin(), segments.end()},
                         operation.at("x-scopes"),
                         operation.value("x-most-body-bytes", kUsualBodyBytes),
                         std::move(handlers.at(operation.at("operationId")))});
    }
  }
}

bool Router::Route::matches(const std::vector<std::string>& path, Request& request) const {
  const auto fits = [](const std::string& pattern, const std::string& given) {
    return pattern.starts_with('{') ? !given.empty() : pattern == given;
  };
  if (!std::ranges::equal(segments, path, fits)) return false;
  for (size_t i = 0; i < path.size(); ++i) {
    if (segments[i].starts_with('{')) request.parameters[segments[i].substr(1, segments[i].size() - 2)] = path[i];
  }
  return true;
}

bool Router::Route::allows(const Request& request) const {
  return std::ranges::any_of(scopes, [&](const std::string& scope) {
    const size_t brace = scope.find('{');
    if (brace == std::string::npos) return request.token.scope == scope;
    return request.token.scope ==
           scope.substr(0, brace) + request.parameters.at(scope.substr(brace + 1, scope.size() - brace - 2));
  });
}

HttpServer::Admission Router::admit(const HttpCall& call) const {
  try {
    return decide(call);
  } catch (...) {
    return {.refusal = guarded(answer_to_current_error())};
  }
}

HttpServer::Admission Router::decide(const HttpCall& call) const {
  const std::string_view target = call.target;
  const size_t mark = std::min(target.find('?'), target.size());
  Request request;
  for (const std::string_view pair : split(target.substr(std::min(mark + 1, target.size())), '&')) {
    const size_t equals = pair.find('=');
    std::string value(equals == std::string_view::npos ? "true" : pair.substr(equals + 1));
    std::ranges::replace(value, '+', ' ');
    request.parameters[decoded(pair.substr(0, equals))] = decoded(value);
  }
  std::vector<std::string> path;
  std::ranges::transform(split(target.substr(0, mark), '/'), std::back_inserter(path), decoded);
  const Route* route = nullptr;
  bool has_path = false;
  for (const Route& each : routes_) {
    if (!each.matches(path, request)) continue;
    has_path = true;
    if (each.method == (call.method == "HEAD" ? "get" : lowercase(call.method))) route = &each;
  }
  if (route == nullptr || !route->scopes.empty()) {
    const std::string authorization = call.header("authorization");
    if (lowercase(authorization).starts_with("bearer "))
      request.secret = trimmed(std::string_view(authorization).substr(7));
    const std::optional<Token> token = tokens_.find(request.secret);
    if (!token) return {.refusal = no_token()};
    request.token = *token;
    if (is_cross_site(call)) return {.refusal = refusal(403, "a page of another site may not call this server")};
    if (route == nullptr) {
      return {.refusal =
                  refusal(has_path ? 405 : 404, has_path ? "that path takes another method" : "there is no such path",
                          "See /api/v1/openapi.json.")};
    }
    if (!route->allows(request)) return {.refusal = refusal(403, "the token's scope does not allow this")};
  }
  if (route->handler.on_header) route->handler.on_header(request, call);
  return {route->most_body_bytes, [this, route, request](HttpCall& whole) mutable {
            request.call = &whole;
            return answer(*route, std::move(request));
          }};
}

HttpAnswer Router::answer(const Route& route, Request request) const {
  try {
    HttpAnswer answer = route.handler.run(request);
    // It may have been revoked during a long poll.
    const bool may_wait = request.token.scope.starts_with("site:") || request.token.scope.starts_with("adapter:");
    return may_wait && !tokens_.find(request.secret) ? no_token() : guarded(std::move(answer));
  } catch (...) {
    return guarded(answer_to_current_error());
  }
}

}  // namespace syncline::server
