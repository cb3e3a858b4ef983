#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace syncline {

struct HttpCall {
  std::string method;
  std::string target;                          // the path and the query, as they were sent
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string body;
  std::function<bool()> is_gone;  // whether the caller has hung up

  // Empty if it is not there.
  [[nodiscard]] std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

struct HttpAnswer {
  int status = 200;
  std::string type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

// HTTP/1.1, with or without TLS. One thread moves all bytes, so a slow client holds no other, and each handler has a
// thread of its own.
class HttpServer {
 public:
  static constexpr size_t kMostConnections = 1000;
  static constexpr size_t kMostHeaderBytes = 16'384;
  static constexpr int kHeaderSeconds = 10;  // also for the TLS handshake, and between requests
  // After that much grace, a body must move this fast.
  static constexpr size_t kLeastBytesPerSecond = 4096;

  // What becomes of a call, as decided from its header. Neither function may throw.
  struct Admission {
    size_t most_body_bytes = 0;
    std::function<HttpAnswer(HttpCall&)> handle;  // without one, the refusal is sent and no body is read
    HttpAnswer refusal;
  };
  // It must be quick.
  using Admit = std::function<Admission(const HttpCall&)>;

  // Binds the port. Throws ErrorKind::Usage.
  HttpServer(const std::string& host, int port);
  // Waits for the handlers.
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  // For the connections that come from now on. Throws ErrorKind::Usage.
  void use_certificate(const std::string& chain_path, const std::string& key_path);
  void start(Admit admit);

  [[nodiscard]] int port() const;
  [[nodiscard]] bool is_on_loopback() const;

 private:
  class Core;
  std::unique_ptr<Core> core_;
};

}  // namespace syncline
