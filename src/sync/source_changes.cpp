#include "sync/source_changes.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "data/temporal.h"
#include "sync/receipts.h"

namespace syncline {

void insist(const std::function<void()>& step, double patience_seconds, const Environment& environment) {
  const Stopwatch watch;
  for (int tries = 1;; ++tries) {
    try {
      step();
      return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Contended) throw;
      const Error locked(ErrorKind::Failed, "a transaction in the source holds a lock that the change needs",
                         "Run the command again when that has ended.");
      if (watch.seconds() > patience_seconds) throw Error(locked);
      // Between tries, the writers that queued behind this one get through.
      const std::chrono::milliseconds pause(std::min(100 * tries, 1000));
      if (tries % 10 == 3) environment.observer.retrying(locked, std::chrono::duration<double>(pause).count());
      environment.cancellation.sleep(pause);
    }
  }
}

void change_source(Installer& installer, const std::vector<SourceChange*>& changes, double patience_seconds,
                   const Environment& environment) {
  std::vector<SourceChange*> waiting = changes;
  const auto ends = [&](SourceChange* change) {
    try {
      if (!change->statements.empty()) installer.run(change->statements);
      crash_point("source-changed");
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Contended) return false;
      if (error.kind() != ErrorKind::Failed && error.kind() != ErrorKind::Refused) throw;
      change->error = error;
    }
    return true;
  };
  try {
    insist(
        [&] {
          std::erase_if(waiting, ends);
          if (!waiting.empty()) throw Error(ErrorKind::Contended, "");
        },
        patience_seconds, environment);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed) throw;
    for (SourceChange* change : waiting) change->error = error;
  }
}

Departure::Departure(Source& source, const std::vector<Reader>& readers,
                     const std::function<bool(const Reader&)>& leaves, const std::set<Tag>& wanted)
    : source_(source) {
  std::set<Tag> kept = wanted;
  std::set<Tag> left;
  for (const Reader& reader : readers) {
    if (leaves(reader)) {
      leavers_.push_back(reader);
      left.insert(reader.tag);
    } else if (!Receipts::has_lapsed(reader) && reader.expires >= temporal::now()) {
      kept.insert(reader.tag);
    }
  }
  ends_history_ = kept.empty() && (!leavers_.empty() || readers.empty());
  if (ends_history_) {
    statements_ = source.installer()->history_removal();
    return;
  }
  for (const Tag tag : left) {
    if (kept.contains(tag)) continue;
    std::ranges::move(source.installer()->trigger_removal(tag), std::back_inserter(statements_));
    purges_.push_back({tag});
  }
}

// One statement at a time, so that no lock is held while another is waited for. The readers go last, and so a rerun
// finds what is left to do.
void Departure::carry_out(double patience_seconds, const Environment& environment) const {
  for (const std::string& statement : statements_)
    insist([&] { source_.installer()->run({statement}); }, patience_seconds, environment);
  if (ends_history_) return;
  insist(
      [&] {
        source_.feed()->seal();
        source_.feed()->purge(purges_);
        source_.feed()->dismiss(leavers_);
      },
      patience_seconds, environment);
}

}  // namespace syncline
