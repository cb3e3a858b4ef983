#include "sync/log_backlog.h"

#include "data/row_codec.h"
#include "data/temporal.h"

namespace syncline {
namespace {

Tracking stored_tracking(Target& target, const TableRecord& record) {
  const std::vector<StoredStream> streams = target.store().streams(record.id());
  return streams.empty() ? Tracking() : ScanState::decode(streams[0].checkpoint).tracking;
}

void each_record(Spool& spool, size_t table, const std::function<void(Ticket, std::string_view)>& take) {
  spool.replay(table, [&](const char*& at) {
    const auto ticket = take_raw<Ticket>(at);
    const auto size = take_raw<size_t>(at);
    take(ticket, {std::exchange(at, at + size), size});
  });
}

}  // namespace

LogBacklog::LogBacklog(ChangeLog& log, std::span<Task* const> tasks, Target& target,
                       const std::vector<TableRecord>& others, const SyncOptions& options, bool only_stands)
    : log_(log), memory_bytes_(options.memory_bytes / 8) {
  std::vector<LogReader> readers;
  for (Task* task : tasks) {
    const TablePlan& plan = task->plan;
    if (plan.capture.mode != Capture::Log) continue;
    task->backlog = this;
    task->place_in_backlog = entries_.size();
    entries_.push_back({task});
    if (plan.before) task->tracking = stored_tracking(target, plan.record);
    const bool follows = task->tracking.mode == Capture::Log;
    const Mapping mapping(plan);
    readers.push_back({plan.source, mapping.source_columns, mapping.destination.key,
                       follows ? task->tracking.position : "",
                       follows && task->tracking.fingerprint == plan.capture.fingerprint,
                       plan.options.where.empty() && mapping.unique_keys});
  }
  for (const TableRecord& record : others) {
    const Tracking tracking = stored_tracking(target, record);
    const std::int64_t age_seconds = (temporal::now() - tracking.time) / temporal::kMicrosPerSecond;
    if (tracking.mode != Capture::Log || age_seconds >= TableOptions::from(record.settings).retention_seconds) continue;
    held_positions_.push_back(tracking.position);
  }
  log.start(std::move(readers), only_stands);
}

void LogBacklog::put(size_t table, Ticket ticket, std::string_view record) {
  if (!spool_) spool_ = std::make_unique<Spool>(entries_.size(), memory_bytes_);
  Buffer& tail = spool_->tail(table);
  tail.append_raw(ticket);
  tail.append_raw(record.size());
  tail.append(record);
  spool_->added(table);
  ++entries_[table].changes;
  entries_[table].bytes += record.size() + 48;
}

void LogBacklog::change(size_t table, Ticket ticket, Logged what, Row cells) {
  record_.clear();
  record_.append_raw(what);
  encode_row(record_, cells);
  put(table, ticket, record_.view());
}

// Of the many in a long backlog, the first has the reason and the last may outlast this snapshot.
void LogBacklog::add_doubt(size_t table, Doubt doubt) {
  constexpr size_t kMost = 1000;
  std::vector<Doubt>& doubts = entries_[table].doubts;
  if (!doubts.empty() && doubts.back().ticket == doubt.ticket && doubts.back().is_truncated == doubt.is_truncated)
    return;
  if (doubts.size() == 2 * kMost) {
    const auto is_settled = [this](const Doubt& each) {
      return !each.is_truncated && log_.fate(each.ticket) == Fate::In;
    };
    doubts.erase(std::remove_if(doubts.begin() + 1, doubts.begin() + kMost, is_settled), doubts.begin() + kMost);
  }
  doubts.push_back(std::move(doubt));
}

void LogBacklog::doubt(size_t table, Ticket ticket, const std::string& reason) { add_doubt(table, {ticket, reason}); }

void LogBacklog::truncate(size_t table, Ticket ticket) { add_doubt(table, {ticket, "it was truncated", true}); }

void LogBacklog::keep_unsettled() {
  const std::unique_ptr<Spool> former = std::move(spool_);
  const auto is_settled = [this](Ticket ticket) {
    return log_.fate(ticket) == Fate::In || log_.fate(ticket) == Fate::Never;
  };
  for (size_t table = 0; table < entries_.size(); ++table) {
    Entry& entry = entries_[table];
    entry.changes = entry.bytes = 0;
    std::erase_if(entry.doubts, [&](const Doubt& doubt) { return is_settled(doubt.ticket); });
    if (!former || !log_.has_unsettled()) continue;
    each_record(*former, table, [&](Ticket ticket, std::string_view record) {
      if (!is_settled(ticket)) put(table, ticket, record);
    });
  }
}

void LogBacklog::read() {
  keep_unsettled();
  position_ = log_.read(*this);
}

bool LogBacklog::counts(Ticket ticket) const { return log_.fate(ticket) <= Fate::Unsure; }

LogBacklog::News LogBacklog::news(const Task& task) const {
  const Entry& entry = entries_[task.place_in_backlog];
  News news{entry.changes, entry.bytes};
  for (const Doubt& doubt : entry.doubts) {
    if (!counts(doubt.ticket)) continue;
    if (!news.doubt || doubt.is_truncated) news.doubt = doubt.reason;
    news.is_truncated = news.is_truncated || doubt.is_truncated;
  }
  return news;
}

void LogBacklog::replay(const Task& task, const std::function<void(std::string_view)>& take) const {
  each_record(*spool_, task.place_in_backlog, [&](Ticket ticket, std::string_view record) {
    if (counts(ticket)) take(record);
  });
}

// A table that needs a person would hold the log until the source's disk is full. It catches up by comparison.
void LogBacklog::acknowledge() {
  std::vector<std::string> positions;
  for (const Entry& entry : entries_) {
    const std::optional<Error>& error = entry.task->report->error;
    const bool is_stuck = error && (error->kind() == ErrorKind::Failed || error->kind() == ErrorKind::Held ||
                                    error->kind() == ErrorKind::Usage);
    if (!is_stuck && entry.task->tracking.mode == Capture::Log) positions.push_back(entry.task->tracking.position);
  }
  if (positions.empty()) return;
  positions.insert(positions.end(), held_positions_.begin(), held_positions_.end());
  log_.acknowledge(positions);
}

}  // namespace syncline
