#include "adapter/child_session.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

namespace syncline::adapter {
namespace {

constexpr size_t kReadBytes = size_t{1} << 16U;

// Gives false at the end.
bool read_more(int descriptor, std::string& text) {
  const size_t before = text.size();
  text.resize(before + kReadBytes);
  const ssize_t count = read(descriptor, &text[before], kReadBytes);
  const bool would_wait = count < 0 && errno == EAGAIN;
  text.resize(before + std::max<ssize_t>(count, 0));
  return count > 0 || would_wait;
}

}  // namespace

std::shared_ptr<ChildSession> ChildSession::start(const ShellCommand& command, OnCall on_call, Log log) {
  auto session = std::make_shared<ChildSession>(command, std::move(on_call), std::move(log));
  session->listener_ = std::thread([own = session.get()] { own->listen(); });
  return session;
}

ChildSession::ChildSession(const ShellCommand& command, OnCall on_call, Log log)
    : Session(std::move(on_call)), process_(command, true), log_(std::move(log)) {}

ChildSession::~ChildSession() {
  process_.close_input();
  (void)process_.wait(2);
  process_.kill();
  is_ending_ = true;
  if (listener_.joinable()) listener_.join();
}

// A call's time-out starts when this has returned, so one that does not read needs a limit of its own.
void ChildSession::send(std::string line) {
  constexpr int kPatienceMilliseconds = 30'000;
  const std::lock_guard lock(send_mutex_);
  for (std::string_view rest = line; !rest.empty();) {
    pollfd room{.fd = process_.input(), .events = POLLOUT};
    if (poll(&room, 1, kPatienceMilliseconds) == 0) fail("it does not read its standard input");
    const ssize_t count = write(process_.input(), rest.data(), rest.size());
    if (count < 0 && (errno != EAGAIN || !failure().empty())) return;  // the listener tells how it has ended
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

bool ChildSession::take_output() {
  size_t searched = output_.size();
  const bool goes_on = read_more(process_.output(), output_);
  size_t start = 0;
  for (size_t end = 0; (end = output_.find('\n', searched)) != std::string::npos; start = searched = end + 1)
    receive(std::string_view(output_).substr(start, end - start));
  output_.erase(0, start);
  if (output_.size() <= kMostMessageBytes) return goes_on;
  fail(fmt::format("it sent a line of more than {} MB", kMostMessageBytes >> 20U));
  return false;
}

bool ChildSession::take_errors() {
  const bool goes_on = read_more(process_.errors(), errors_);
  if (!errors_.empty() && (!goes_on || errors_.size() > 16 * kReadBytes)) errors_ += '\n';
  for (size_t end = 0; (end = errors_.find('\n')) != std::string::npos; errors_.erase(0, end + 1)) {
    if (end > 0) last_words_ = log_(errors_.substr(0, end)).substr(0, 500);
  }
  return goes_on;
}

void ChildSession::listen() {
  std::array<pollfd, 2> pipes{
      {{.fd = process_.output(), .events = POLLIN}, {.fd = process_.errors(), .events = POLLIN}}};
  // What it has started may keep the pipes open after its end.
  while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
    if (poll(pipes.data(), pipes.size(), pipes[0].fd < 0 ? 100 : 1000) == 0 &&
        (pipes[0].fd < 0 || is_ending_ || process_.wait(0)))
      break;
    if (pipes[0].revents != 0 && !take_output()) pipes[0].fd = -1;
    if (pipes[1].revents != 0 && !take_errors()) pipes[1].fd = -1;
  }
  const std::optional<int> status = process_.wait(1);
  fail((status ? fmt::format("it ended with status {}", *status) : "it closed its standard output") +
       (last_words_.empty() ? "" : ", after saying: " + last_words_));
}

}  // namespace syncline::adapter
