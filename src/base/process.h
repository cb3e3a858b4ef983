#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/cancellation.h"

namespace syncline {

struct ShellCommand {
  std::string text;
  std::string folder;                  // empty for the present one
  std::vector<std::string> variables;  // NAME=VALUE, on top of ours; they are the only way to pass it data
};

// A shell command in a process group of its own, which ends with this object.
class Process {
 public:
  // Without pipes it reads nothing, and all that it prints goes to our standard error.
  Process(const ShellCommand& command, bool has_pipes);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // Our ends of its standard input, output and error. None blocks.
  [[nodiscard]] int input() const { return pipes_[0]; }
  [[nodiscard]] int output() const { return pipes_[1]; }
  [[nodiscard]] int errors() const { return pipes_[2]; }
  void close_input();

  // Its exit status as a shell gives it, if it ends in time. Any thread may call these two.
  [[nodiscard]] std::optional<int> wait(double seconds) const;
  void kill() const;
  // What it has started may go on.
  void let_go() { is_let_go_ = true; }

 private:
  void close_pipes();

  pid_t id_ = 0;
  std::array<int, 3> pipes_{-1, -1, -1};
  bool is_let_go_ = false;
};

// Gives whether it exits 0 within five minutes, and before a cancellation.
bool run_command(const ShellCommand& command, const Cancellation& cancellation);

}  // namespace syncline
