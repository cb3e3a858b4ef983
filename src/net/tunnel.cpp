#include "net/tunnel.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <future>
#include <vector>

#include "base/clock.h"
#include "base/error.h"

namespace syncline {
namespace {

constexpr int kNotStarted = 127;

class LoopbackSocket {
 public:
  explicit LoopbackSocket(int port)
      : descriptor_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
        place_{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}} {}
  ~LoopbackSocket() { ::close(descriptor_); }
  LoopbackSocket(const LoopbackSocket&) = delete;
  LoopbackSocket& operator=(const LoopbackSocket&) = delete;

  int bind_any_port() {
    socklen_t size = sizeof place_;
    if (descriptor_ < 0 || ::bind(descriptor_, place(), size) != 0 || ::getsockname(descriptor_, place(), &size) != 0) {
      throw Error(ErrorKind::Failed, "no local port is free for ssh");
    }
    return ntohs(place_.sin_port);
  }
  bool connects() { return descriptor_ >= 0 && ::connect(descriptor_, place(), sizeof place_) == 0; }

 private:
  sockaddr* place() { return reinterpret_cast<sockaddr*>(&place_); }

  int descriptor_;
  sockaddr_in place_;
};

std::vector<std::string> ssh_command(const Address& address) {
  if (!address.is_database()) throw Error(ErrorKind::Usage, "ssh serves only PostgreSQL and MySQL");
  if (address.hosts.size() != 1 || address.hosts[0].name.empty()) {
    throw Error(ErrorKind::Usage, "ssh needs an address with one host",
                "Name the database's host as the ssh host sees it.");
  }
  const Address::Host& host = address.hosts[0];
  const bool has_port = address.ssh.find(':') != std::string::npos && !address.ssh.starts_with("ssh://");
  const std::string forward = fmt::format("127.0.0.1:{}:{}:{}", address.tunnel_port,
                                          host.name.find(':') == std::string::npos ? host.name : "[" + host.name + "]",
                                          host.port.empty() ? address.default_port() : host.port);
  // With a shared connection, the forwarding would belong to another process and outlive this one.
  return {"ssh", "-N",
          "-o",  "ExitOnForwardFailure=yes",
          "-o",  "ControlPath=none",
          "-o",  "ServerAliveInterval=15",
          "-L",  forward,
          "--",  (has_port ? "ssh://" : "") + address.ssh};
}

pid_t start(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const pid_t process = ::fork();
  if (process != 0) return process;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);  // standard output is for our result alone
  ::execvp(arguments[0], arguments.data());
  ::_exit(kNotStarted);
}

}  // namespace

Tunnel::Tunnel(Address address, Cancellation& cancellation) : address_(std::move(address)) {
  if (address_.ssh.empty()) return;
  address_.tunnel_port = LoopbackSocket(0).bind_any_port();
  std::promise<pid_t> started;
  std::future<pid_t> process = started.get_future();
  parent_ = std::jthread(
      [command = ssh_command(address_), started = std::move(started)](const std::stop_token& stop) mutable {
        started.set_value(start(std::move(command)));
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait(lock, stop, [] { return false; });
      });
  process_ = process.get();
  try {
    await(cancellation);
  } catch (...) {
    stop();
    throw;
  }
}

Tunnel::~Tunnel() { stop(); }

void Tunnel::await(Cancellation& cancellation) {
  constexpr double kPatienceSeconds = 120;  // a person may have to type a passphrase
  const std::string hint = fmt::format("Check that this works: ssh {}", address_.ssh);
  for (const Stopwatch watch; watch.seconds() < kPatienceSeconds; cancellation.sleep(std::chrono::milliseconds(20))) {
    int status = 0;
    if (process_ < 0 || ::waitpid(process_, &status, WNOHANG) == process_) {
      process_ = 0;
      if (WEXITSTATUS(status) == kNotStarted)
        throw Error(ErrorKind::Failed, "cannot run ssh", "Install openssh-client.");
      throw Error(ErrorKind::Transient, "ssh ended before its tunnel was open", hint);
    }
    if (LoopbackSocket(address_.tunnel_port).connects()) return;
  }
  throw Error(ErrorKind::Transient, "ssh did not open its tunnel in two minutes", hint);
}

void Tunnel::stop() {
  if (process_ <= 0) return;
  ::kill(process_, SIGTERM);
  ::waitpid(process_, nullptr, 0);
}

}  // namespace syncline
