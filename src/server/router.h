#pragma once

#include <map>

#include "base/json.h"
#include "net/http_server.h"
#include "server/tokens.h"

namespace syncline::server {

// Its methods throw ErrorKind::Usage.
struct Request {
  HttpCall* call = nullptr;
  std::map<std::string, std::string> parameters;  // of the path, and of the query
  std::string secret;
  Token token;

  [[nodiscard]] const std::string& at(const char* name) const { return parameters.at(name); }
  [[nodiscard]] std::string text(const char* name) const { return parameters.contains(name) ? at(name) : ""; }
  [[nodiscard]] std::int64_t count(const char* name, std::int64_t usual, std::int64_t most = INT64_MAX) const;
  [[nodiscard]] bool is(const char* name) const;
  // An object with no other keys than these. An empty body counts as one.
  [[nodiscard]] Json body(std::initializer_list<std::string_view> keys) const;
};

HttpAnswer json_answer(const Json& json, int status = 200);
HttpAnswer error_answer(int status, const Error& error);

struct Handler {
  std::function<HttpAnswer(Request&)> run;                         // it may throw
  std::function<void(const Request&, const HttpCall&)> on_header;  // optional; it must be quick
};
using Handlers = std::map<std::string, Handler>;  // by operationId

// Takes its routes from the OpenAPI file, with the scopes and the size of body that each allows. So none is
// undocumented, and none unguarded.
class Router {
 public:
  // The store must be one that nothing writes through, so that a lookup never waits.
  Router(Handlers handlers, LocalStore& store);

  [[nodiscard]] HttpServer::Admission admit(const HttpCall& call) const;

 private:
  struct Route {
    std::string method;
    std::vector<std::string> segments;
    std::vector<std::string> scopes;  // none if it is public; {name} stands for that part of the path
    size_t most_body_bytes = 0;
    Handler handler;

    [[nodiscard]] bool matches(const std::vector<std::string>& path, Request& request) const;
    [[nodiscard]] bool allows(const Request& request) const;
  };

  [[nodiscard]] HttpServer::Admission decide(const HttpCall& call) const;
  HttpAnswer answer(const Route& route, Request request) const;

  std::vector<Route> routes_;
  Tokens tokens_;
};

}  // namespace syncline::server
