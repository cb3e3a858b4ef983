#include "base/crash_point.h"

#include <atomic>
#include <charconv>
#include <csignal>
#include <cstdlib>

namespace syncline {
namespace {

class Trap {
 public:
  Trap(const char* variable, int signal) : signal_(signal) {
    const char* setting = std::getenv(variable);
    if (setting == nullptr) return;
    const std::string_view text = setting;
    point_ = text.substr(0, text.find(':'));
    if (point_.size() < text.size()) std::from_chars(text.begin() + point_.size() + 1, text.end(), wanted_pass_);
  }

  void pass(std::string_view point) {
    if (point == point_ && ++passes_ == wanted_pass_) (void)std::raise(signal_);
  }

 private:
  int signal_;
  std::string_view point_;
  int wanted_pass_ = 1;
  std::atomic<int> passes_ = 0;
};

}  // namespace

void crash_point(std::string_view name) {
  static Trap pause("SYNCLINE_PAUSE_AT", SIGSTOP);
  static Trap crash("SYNCLINE_CRASH_AT", SIGKILL);
  pause.pass(name);
  crash.pass(name);
}

}  // namespace syncline
