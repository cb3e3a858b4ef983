#include "net/http_client.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/library.h"
#include "base/strings.h"

namespace syncline {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr int kMostRedirects = 5;
constexpr seconds kLongestWait(900);

struct Api {
  Library library{"libcurl.so.4", "HTTP needs libcurl. Install libcurl4."};
  SYNCLINE_FROM(library, curl_easy_cleanup);
  SYNCLINE_FROM(library, curl_easy_init);
  SYNCLINE_FROM(library, curl_easy_perform);
  SYNCLINE_FROM(library, curl_easy_reset);
  SYNCLINE_FROM(library, curl_easy_strerror);
  SYNCLINE_FROM(library, curl_getdate);
  SYNCLINE_FROM(library, curl_slist_append);
  SYNCLINE_FROM(library, curl_slist_free_all);
  // The header has macros of these names.
  CURLcode (*set)(CURL*, CURLoption, ...) = library.find<CURLcode(CURL*, CURLoption, ...)>("curl_easy_setopt");
  CURLcode (*get)(CURL*, CURLINFO, ...) = library.find<CURLcode(CURL*, CURLINFO, ...)>("curl_easy_getinfo");
};

const Api& api() {
  static const Api loaded;
  return loaded;
}

// Scheme, host and port.
std::string origin_of(std::string_view url) {
  const size_t start = url.find("://") == std::string_view::npos ? 0 : url.find("://") + 3;
  std::string_view host = url.substr(start, url.find_first_of("/?#", start) - start);
  host.remove_prefix(host.rfind('@') + 1);
  return lowercase(url.substr(0, start)) + lowercase(host);
}

size_t take_body(char* bytes, size_t /*one*/, size_t size, void* response) {
  std::string& body = static_cast<HttpResponse*>(response)->body;
  if (body.size() + size > HttpClient::kMostBodyBytes) return 0;
  body.append(bytes, size);
  return size;
}

size_t take_header(char* bytes, size_t /*one*/, size_t size, void* response) {
  const std::string_view line(bytes, size);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    std::string& value = static_cast<HttpResponse*>(response)->headers[lowercase(line.substr(0, colon))];
    value.append(value.empty() ? "" : ", ").append(trimmed(line.substr(colon + 1)));
  }
  return size;
}

int should_stop(void* cancellation, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                curl_off_t /*sent*/) {
  return static_cast<Cancellation*>(cancellation)->requested() ? 1 : 0;
}

bool may_pass(CURLcode code) {
  constexpr std::array kPassing = {CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT,
                                   CURLE_PARTIAL_FILE,         CURLE_GOT_NOTHING,     CURLE_SEND_ERROR,
                                   CURLE_RECV_ERROR,           CURLE_HTTP2,           CURLE_HTTP2_STREAM,
                                   CURLE_SSL_CONNECT_ERROR};
  return std::ranges::count(kPassing, code) > 0;
}

std::optional<seconds> asked_wait(const HttpResponse& response) {
  const auto header = response.headers.find("retry-after");
  if (header == response.headers.end()) return std::nullopt;
  if (const auto count = parse_number<std::uint32_t>(header->second)) return seconds(*count);
  const time_t moment = api().curl_getdate(header->second.c_str(), nullptr);
  return moment < 0 ? std::nullopt : std::optional(seconds(std::max<time_t>(moment - std::time(nullptr), 0)));
}

}  // namespace

HttpClient::HttpClient() : handle_(api().curl_easy_init(), api().curl_easy_cleanup) {}

HttpClient::Try HttpClient::try_once(const HttpRequest& request, Cancellation& cancellation) {
  const Api& curl = api();
  const auto set = [&](CURLoption option, auto value) { curl.set(handle_.get(), option, value); };
  const auto check_line = [](const std::string& text) {
    if (text.find_first_of({"\r\n\0", 3}) != std::string::npos)
      throw Error(ErrorKind::Failed, "a URL, a method or a header has a line break");
    return text.c_str();
  };
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(curl.curl_slist_append(nullptr, "Expect:"),
                                                             curl.curl_slist_free_all);
  for (const auto& [name, value] : request.headers)
    curl.curl_slist_append(headers.get(), check_line(name + ": " + value));
  Try result;
  curl.curl_easy_reset(handle_.get());
  set(CURLOPT_URL, check_line(request.url));
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_CUSTOMREQUEST, check_line(request.method));
  set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "syncline");
  set(CURLOPT_ACCEPT_ENCODING, "");
  set(CURLOPT_NOSIGNAL, 1L);
  if (!request.authority.empty()) {
    set(CURLOPT_CAINFO, request.authority.c_str());
    set(CURLOPT_CAPATH, nullptr);
  }
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(std::max<std::int64_t>(request.timeout.count(), 1)));
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.stall.count()));
  if (request.stall.count() > 0) set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(request.stall.count()));
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &result.response);
  set(CURLOPT_HEADERFUNCTION, take_header);
  set(CURLOPT_HEADERDATA, &result.response);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, should_stop);
  set(CURLOPT_XFERINFODATA, &cancellation);
  if (request.body) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
    set(CURLOPT_POSTFIELDS, request.body->data());
  }
  const CURLcode code = curl.curl_easy_perform(handle_.get());
  cancellation.check();
  if (code != CURLE_OK)
    return {.failure = code == CURLE_WRITE_ERROR ? "the answer is larger than 256 MB" : curl.curl_easy_strerror(code),
            .may_pass = may_pass(code)};
  long status = 0;
  const char* redirect = nullptr;
  curl.get(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
  curl.get(handle_.get(), CURLINFO_REDIRECT_URL, &redirect);
  result.response.status = static_cast<int>(status);
  if (status / 100 == 2 || std::ranges::count(request.accepted, status) > 0) return result;
  result.failure = fmt::format("status {}", status);
  result.may_pass = status == 408 || status == 429 || status / 100 == 5;
  result.redirect = redirect == nullptr ? "" : redirect;
  return result;
}

HttpResponse HttpClient::send(HttpRequest request, Cancellation& cancellation) {
  const std::string shown = request.method + " " + origin_of(request.url);
  for (int failures = 0, redirects = 0;;) {
    Try result = try_once(request, cancellation);
    if (result.failure.empty()) return std::move(result.response);
    const bool is_same_server = origin_of(result.redirect) == origin_of(request.url);
    const bool repeats = result.response.status == 307 || result.response.status == 308;
    if (!result.redirect.empty() && ++redirects <= kMostRedirects &&
        (request.method == "GET" || (repeats && is_same_server))) {
      if (!is_same_server) {
        request.headers.clear();
        request.body = {};
      }
      request.url = std::move(result.redirect);
      continue;
    }
    const std::optional<seconds> asked = asked_wait(result.response);
    if (asked > kLongestWait)
      result.failure += fmt::format(", with a wait of {} seconds", asked.value_or(kLongestWait).count());
    if (!result.may_pass || failures >= request.retries || asked > kLongestWait)
      throw Error(ErrorKind::Failed, fmt::format("{}: {}", shown, result.failure), "", result.may_pass ? kMayPass : "");
    cancellation.sleep(asked ? *asked : milliseconds(250 << std::min(failures, 7)));
    ++failures;
  }
}

}  // namespace syncline
