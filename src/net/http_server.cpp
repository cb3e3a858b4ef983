#include "net/http_server.h"

#include <fmt/core.h>
#include <poll.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/ssl.hpp>
#include <thread>

#include "base/error.h"
#include "base/strings.h"
#include "base/workers.h"

namespace syncline {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using Parser = http::request_parser<http::string_body>;

constexpr std::chrono::seconds kGrace(HttpServer::kHeaderSeconds);

HttpAnswer refusal(int status, const std::string& message) {
  return {status, "application/json", fmt::format(R"({{"error":{{"message":"{}","hint":""}}}})", message)};
}

// Each piece that has moved earns more time.
template <class Stream, class IsDone, class Step>
awaitable<void> at_least_slowly(Stream& stream, IsDone is_done, Step step) {
  for (auto deadline = std::chrono::steady_clock::now() + kGrace; !is_done();) {
    beast::get_lowest_layer(stream).expires_at(deadline);
    const size_t moved = co_await step();
    deadline = std::min(deadline + std::chrono::microseconds(moved * 1'000'000 / HttpServer::kLeastBytesPerSecond),
                        std::chrono::steady_clock::now() + 3 * kGrace);
  }
}

template <class Stream>
awaitable<void> send(Stream& stream, HttpAnswer answer, bool stays, bool has_body) {
  http::response<http::string_body> response(static_cast<http::status>(answer.status), 11);
  if (!answer.type.empty()) response.set(http::field::content_type, answer.type);
  for (const auto& [name, value] : answer.headers) response.insert(name, value);
  response.keep_alive(stays);
  if (has_body) response.body() = std::move(answer.body);
  response.prepare_payload();
  http::response_serializer<http::string_body> serializer(response);
  co_await at_least_slowly(
      stream, [&] { return serializer.is_done(); },
      [&] { return http::async_write_some(stream, serializer, use_awaitable); });
}

// To close with bytes unread would reset the connection, and the client might never see the answer.
template <class Stream>
awaitable<void> refuse(Stream& stream, HttpAnswer answer, bool has_body) {
  co_await send(stream, std::move(answer), false, has_body);
  beast::tcp_stream& plain = beast::get_lowest_layer(stream);
  plain.socket().shutdown(tcp::socket::shutdown_send);
  plain.expires_after(std::chrono::seconds(2));
  std::array<char, 4096> ignored{};
  for (;;) co_await plain.async_read_some(asio::buffer(ignored), use_awaitable);
}

HttpCall call_of(const Parser& parser, int socket) {
  HttpCall call{.method = std::string(parser.get().method_string()), .target = std::string(parser.get().target())};
  for (const auto& field : parser.get())
    call.headers[lowercase(std::string(field.name_string()))] = std::string(field.value());
  call.is_gone = [socket] {
    pollfd state{.fd = socket, .events = POLLRDHUP};
    return poll(&state, 1, 0) > 0;
  };
  return call;
}

}  // namespace

class HttpServer::Core {
 public:
  Core(const std::string& host, int port) {
    const tcp::endpoint place = *tcp::resolver(io_).resolve(host, std::to_string(port), tcp::resolver::passive).begin();
    acceptor_ = tcp::acceptor(io_, place);
    place_ = acceptor_.local_endpoint();
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): only for want of memory
  ~Core() {
    if (!thread_.joinable()) return;
    asio::post(io_, [this] { is_closing_ = true; });
    handlers_.wait();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // for their answers
    io_.stop();
    thread_.join();
    handlers_.wait();
  }
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  void use(std::shared_ptr<asio::ssl::context> tls) {
    asio::post(io_, [this, tls = std::move(tls)] { tls_ = tls; });
  }
  void start(Admit admit) {
    admit_ = std::move(admit);
    asio::co_spawn(io_, accept(), asio::detached);
    thread_ = std::thread([this] { io_.run(); });
  }
  [[nodiscard]] const tcp::endpoint& place() const { return place_; }

 private:
  awaitable<void> accept() {
    for (;;) {
      boost::system::error_code error;
      tcp::socket socket = co_await acceptor_.async_accept(asio::redirect_error(use_awaitable, error));
      if (error) {  // as when the process has no more files
        asio::steady_timer pause(io_, std::chrono::milliseconds(100));
        co_await pause.async_wait(use_awaitable);
      } else if (connections_ < kMostConnections) {
        ++connections_;
        asio::co_spawn(io_, connect(std::move(socket), tls_),
                       [this](const std::exception_ptr& /*lost*/) { --connections_; });
      }
    }
  }

  awaitable<void> connect(tcp::socket socket, std::shared_ptr<asio::ssl::context> tls) {
    socket.set_option(tcp::no_delay(true));
    beast::tcp_stream plain(std::move(socket));
    if (!tls) co_return co_await converse(plain);
    plain.expires_after(kGrace);
    beast::ssl_stream<beast::tcp_stream> stream(std::move(plain), *tls);
    co_await stream.async_handshake(asio::ssl::stream_base::server, use_awaitable);
    co_await converse(stream);
  }

  template <class Stream>
  awaitable<void> converse(Stream& stream) {
    beast::flat_buffer buffer;
    for (bool stays = true; stays;) {
      Parser parser;
      parser.header_limit(kMostHeaderBytes);
      parser.body_limit(UINT64_MAX);
      boost::system::error_code error;
      beast::get_lowest_layer(stream).expires_after(kGrace);
      co_await http::async_read_header(stream, buffer, parser, asio::redirect_error(use_awaitable, error));
      if (error == http::error::header_limit) co_await refuse(stream, refusal(431, "the header is too large"), true);
      if (error) co_return;
      HttpCall call = call_of(parser, beast::get_lowest_layer(stream).socket().native_handle());
      const bool has_body = call.method != "HEAD";
      Admission admission = is_closing_ ? Admission{.refusal = refusal(503, "the server is stopping")} : admit_(call);
      if (!admission.handle) co_await refuse(stream, std::move(admission.refusal), has_body);
      const size_t most = admission.most_body_bytes;
      const auto is_large = [&] {
        return std::max<size_t>(parser.content_length().value_or(0), parser.get().body().size()) > most;
      };
      if (!is_large() && lowercase(call.header("expect")) == "100-continue")
        co_await asio::async_write(stream, asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")),
                                   use_awaitable);
      if (parser.content_length().value_or(0) > 65'536) buffer.reserve(65'536);
      // The buffer is full only of a chunk's header that never ends.
      co_await at_least_slowly(
          stream, [&] { return parser.is_done() || is_large() || buffer.size() > 131'072; },
          [&] { return http::async_read_some(stream, buffer, parser, use_awaitable); });
      if (!parser.is_done() || is_large())
        co_await refuse(stream, refusal(413, fmt::format("the body is larger than {} bytes", most)), has_body);
      stays = parser.keep_alive();
      call.body = std::move(parser.get().body());
      HttpAnswer answer = co_await handle(admission, call);
      co_await send(stream, std::move(answer), stays, has_body);
    }
  }

  awaitable<HttpAnswer> handle(const Admission& admission, HttpCall& call) {
    HttpAnswer answer = refusal(503, "the server has no thread to spare");
    asio::steady_timer done(io_, std::chrono::steady_clock::time_point::max());
    const bool has_started = handlers_.start([&] {
      answer = admission.handle(call);
      asio::post(io_, [&done] { done.cancel(); });
    });
    boost::system::error_code cancelled;
    if (has_started) co_await done.async_wait(asio::redirect_error(use_awaitable, cancelled));
    co_return answer;
  }

  Admit admit_;
  size_t connections_ = 0;
  bool is_closing_ = false;
  std::shared_ptr<asio::ssl::context> tls_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  tcp::endpoint place_;
  Workers handlers_;
  std::thread thread_;
};

HttpServer::HttpServer(const std::string& host, int port) {
  try {
    core_ = std::make_unique<Core>(host, port);
  } catch (const boost::system::system_error& error) {
    throw Error(ErrorKind::Usage, fmt::format("cannot listen on {}:{}: {}", host, port, error.code().message()),
                "Choose another with --listen.");
  }
}

HttpServer::~HttpServer() = default;

void HttpServer::use_certificate(const std::string& chain_path, const std::string& key_path) {
  auto tls = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  tls->set_password_callback(
      [](size_t /*size*/, asio::ssl::context::password_purpose /*purpose*/) { return std::string(); });
  boost::system::error_code error;
  const bool has_chain = !tls->use_certificate_chain_file(chain_path, error);
  if (!has_chain || tls->use_private_key_file(key_path, asio::ssl::context::pem, error)) {
    throw Error(ErrorKind::Usage, fmt::format("cannot use {}: {}", has_chain ? key_path : chain_path, error.message()),
                "Name PEM files of a certificate and its key, without a passphrase.");
  }
  core_->use(std::move(tls));
}

void HttpServer::start(Admit admit) { core_->start(std::move(admit)); }
int HttpServer::port() const { return core_->place().port(); }
bool HttpServer::is_on_loopback() const { return core_->place().address().is_loopback(); }

}  // namespace syncline
