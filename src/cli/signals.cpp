#include "cli/signals.h"

#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "cli/output.h"

namespace syncline::cli {

namespace {

constexpr int kFinished = SIGUSR2;

sigset_t block(int signal) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

}  // namespace

Signals::Signals(Cancellation& cancellation) {
  // Both come as errors from the call that caused them.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, kFinished}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  listener_ = std::thread([this, signals, &cancellation] {
    block(SIGHUP);
    int received = 0;
    if (sigwait(&signals, &received) != 0 || received == kFinished) return;
    cancellation.request();
    const timespec patience{.tv_sec = patience_seconds_};
    if (sigtimedwait(&signals, nullptr, &patience) == kFinished) return;
    (void)std::fputs("syncline: interrupted\n", stderr);
    std::_Exit(kExitFailed);
  });
}

void Signals::serve() {
  patience_seconds_ = 30;
  block(SIGHUP);
}

bool Signals::wait_for_hangup(Cancellation& cancellation) {
  const sigset_t hangup = block(SIGHUP);
  const timespec second{.tv_sec = 1};
  try {
    const Cancellation::Hook hook(cancellation, [waiter = pthread_self()] { pthread_kill(waiter, SIGHUP); });
    return sigtimedwait(&hangup, nullptr, &second) == SIGHUP && !cancellation.requested();
  } catch (const Error&) {
    return false;
  }
}

Signals::~Signals() {
  pthread_kill(listener_.native_handle(), kFinished);
  listener_.join();
}

}  // namespace syncline::cli
