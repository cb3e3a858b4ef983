#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/cancellation.h"

namespace syncline {

struct HttpRequest {
  std::string method = "GET";
  std::string url;  // http or https
  std::map<std::string, std::string> headers;
  std::optional<std::string> body;
  std::chrono::milliseconds timeout{30'000};  // of each try
  std::chrono::seconds stall{0};              // give up a try in which no byte moves for this long
  int retries = 5;
  std::string authority;      // a PEM file to trust, instead of the system's
  std::vector<int> accepted;  // statuses that are no error, besides 200 to 299
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string body;
};

// Keeps connections open from one request to the next. One thread uses it at a time.
class HttpClient {
 public:
  static constexpr size_t kMostBodyBytes = size_t{256} << 20U;

  // The code of an Error that a later try may not meet.
  static constexpr auto kMayPass = "may pass";

  HttpClient();

  // Tries again after a broken connection, a time-out, 408, 429 and 5xx, and waits as long as Retry-After says. It
  // follows redirects, but takes no header or body to another server. An Error shows no more of the URL than its host,
  // since a path may be a secret too.
  HttpResponse send(HttpRequest request, Cancellation& cancellation);

 private:
  struct Try {
    HttpResponse response;
    std::string failure;
    bool may_pass = false;
    std::string redirect;
  };

  Try try_once(const HttpRequest& request, Cancellation& cancellation);

  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace syncline
