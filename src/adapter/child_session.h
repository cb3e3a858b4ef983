#pragma once

#include <atomic>
#include <thread>

#include "adapter/session.h"
#include "base/process.h"

namespace syncline::adapter {

// With a child process, over its standard input and output.
class ChildSession final : public Session {
 public:
  // Gets each line of its standard error, and gives it as it may be shown.
  using Log = std::function<std::string(std::string)>;

  static std::shared_ptr<ChildSession> start(const ShellCommand& command, OnCall on_call, Log log);
  ChildSession(const ShellCommand& command, OnCall on_call, Log log);
  // Closes its input, and gives it two seconds to end.
  ~ChildSession() override;
  ChildSession(const ChildSession&) = delete;
  ChildSession& operator=(const ChildSession&) = delete;

  void send(std::string line) override;

 private:
  void on_failure() override { process_.kill(); }
  void listen();
  // Gives false at the end.
  bool take_output();
  bool take_errors();

  Process process_;
  Log log_;
  std::mutex send_mutex_;
  std::string output_;
  std::string errors_;
  std::string last_words_;
  std::atomic<bool> is_ending_ = false;
  std::thread listener_;
};

}  // namespace syncline::adapter
