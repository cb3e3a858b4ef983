#include "base/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/error.h"

namespace syncline {
namespace {

// Gives an errno.
int spawn(ShellCommand command, const std::array<int, 3>& streams, pid_t& id) {
  std::vector<char*> environment;
  environment.reserve(command.variables.size());
  for (std::string& variable : command.variables) environment.push_back(variable.data());
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);
  std::string shell = "sh";
  std::string flag = "-c";
  const std::array arguments = {shell.data(), flag.data(), command.text.data(), static_cast<char*>(nullptr)};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (streams[0] < 0) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (int stream = 0; stream < 3; ++stream) {
    if (streams.at(stream) >= 0) posix_spawn_file_actions_adddup2(&actions, streams.at(stream), stream);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t ignored;
  sigemptyset(&ignored);
  sigaddset(&ignored, SIGPIPE);
  sigaddset(&ignored, SIGXFSZ);
  posix_spawnattr_setsigdefault(&attributes, &ignored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawn(&id, "/bin/sh", &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Process::Process(const ShellCommand& command, bool has_pipes) {
  std::array<int, 3> theirs = {-1, has_pipes ? -1 : STDERR_FILENO, -1};
  int error = 0;
  for (size_t stream = 0; has_pipes && stream < pipes_.size() && error == 0; ++stream) {
    std::array<int, 2> ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) error = errno;
    std::tie(pipes_.at(stream), theirs.at(stream)) =
        stream == 0 ? std::pair(ends[1], ends[0]) : std::pair(ends[0], ends[1]);
    fcntl(pipes_.at(stream), F_SETFL, O_NONBLOCK);
  }
  if (error == 0) error = spawn(command, theirs, id_);
  for (const int end : has_pipes ? theirs : std::array{-1, -1, -1}) {
    if (end >= 0) close(end);
  }
  if (error == 0) return;
  close_pipes();
  throw Error(ErrorKind::Failed, "cannot start a command: " + std::generic_category().message(error));
}

Process::~Process() {
  close_pipes();
  if (!is_let_go_) kill();
  waitpid(id_, nullptr, 0);
}

void Process::close_pipes() {
  for (int& end : pipes_) {
    if (end >= 0) close(std::exchange(end, -1));
  }
}

void Process::close_input() {
  if (pipes_[0] >= 0) close(std::exchange(pipes_[0], -1));
}

// It is not reaped here, so its number cannot pass to another process before `kill`.
std::optional<int> Process::wait(double seconds) const {
  for (const Stopwatch watch;; std::this_thread::sleep_for(std::chrono::milliseconds(watch.seconds() < 0.1 ? 1 : 20))) {
    siginfo_t end{};
    if (waitid(P_PID, id_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid != 0)
      return end.si_status + (end.si_code == CLD_EXITED ? 0 : 128);
    if (watch.seconds() >= seconds) return std::nullopt;
  }
}

void Process::kill() const { ::kill(-id_, SIGKILL); }

bool run_command(const ShellCommand& command, const Cancellation& cancellation) {
  Process process(command, false);
  for (const Stopwatch watch; watch.seconds() < 300;) {
    if (const std::optional<int> status = process.wait(0.5)) {
      process.let_go();
      return status == 0;
    }
    if (cancellation.requested()) break;
  }
  return false;
}

}  // namespace syncline
