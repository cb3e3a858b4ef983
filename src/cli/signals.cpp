#include "cli/signals.h"

#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "cli/output.h"

namespace syncline::cli {

constexpr int kFinished = SIGUSR2;

Signals::Signals(Cancellation& cancellation) {
  // Both come as errors from the call that caused them.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, kFinished}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  listener_ = std::thread([signals, &cancellation] {
    int received = 0;
    if (sigwait(&signals, &received) != 0 || received == kFinished) return;
    cancellation.request();
    const timespec patience{.tv_sec = 3};
    if (sigtimedwait(&signals, nullptr, &patience) == kFinished) return;
    (void)std::fputs("syncline: interrupted\n", stderr);
    std::_Exit(kExitFailed);
  });
}

Signals::~Signals() {
  pthread_kill(listener_.native_handle(), kFinished);
  listener_.join();
}

}  // namespace syncline::cli
