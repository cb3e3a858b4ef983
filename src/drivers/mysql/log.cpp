#include "drivers/mysql/log.h"

#include <fmt/core.h>
#include <mysqld_error.h>

#include <sstream>

#include "base/clock.h"
#include "base/error.h"

namespace syncline::mysql {
namespace {

constexpr auto kLost =
    "the source's log does not go on from where it stands, as after a purge, a restore or a failover";

}  // namespace

// See docs/formats.md.
struct MysqlLog::Position {
  std::uint64_t restart = 0;
  std::uint64_t sure = 0;
  std::uint64_t through = 0;
  std::uint64_t birth = 0;

  static Position parse(const std::string& text) {
    Position position;
    std::istringstream(text.substr(text.rfind('#') + 1)) >> position.restart >> position.sure >> position.through >>
        position.birth;
    return position;
  }
};

// If the log cannot be read, `lacks` says why.
void MysqlLog::expect() {
  try {
    server_.end();
    anchor_ = server_.settled_place(cancellation_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed) throw;
  }
}

void MysqlLog::pin(const std::function<void()>& begin) {
  window_.reset();
  if (anchor_) {
    window_ = server_.around(begin, binlog_ ? 3 : 20);
  } else {
    begin();
  }
}

void MysqlLog::use(const std::vector<Table>& tables) {
  if (anchor_) tables_ = tables;
}

Installation MysqlLog::examine(const Watch& watch) {
  const Table& table = *watch.table;
  if (!table.base || !table.writable) return {.obstacle = "it is no table with transactions"};
  if (std::ranges::any_of(watch.key, [](const Column& column) { return column.generated || !is_decoded(column.type); }))
    return {.obstacle = "its key is generated, or of a type or character set that is not read from the log"};
  // Its parents may have parents elsewhere too.
  std::vector<const Table*> lineage = {&table};
  for (size_t i = 0; i < lineage.size(); ++i) {
    if (lineage[i]->refers_elsewhere)
      return {.blind_spot = "a change in another database may cascade to it, which the log does not show"};
    for (const ForeignKey& key : lineage[i]->foreign_keys) {
      const auto parent = std::ranges::find(tables_, key.parent, &Table::name);
      if (parent != tables_.end() && cascades(key) && std::ranges::count(lineage, &*parent) == 0)
        lineage.push_back(&*parent);
    }
  }
  return {};
}

void MysqlLog::open(const LogServer::Window& window, bool trusts_positions, LogSink& sink) {
  const std::map<std::uint64_t, std::uint64_t> files = server_.files();
  const auto is_there = [&](std::uint64_t place) {
    const auto file = files.find(place - offset_of(place));
    return file != files.end() && offset_of(place) <= file->second && place <= window.after;
  };
  LoggedDatabase database{connection_.facts().database, connection_.facts().folds_table_names, tables_};
  std::uint64_t start = std::min(anchor_.value_or(0), window.before);
  landmarks_.clear();
  for (const LogReader& reader : readers_) {
    const size_t index = database.subjects.size();
    Subject& subject = database.subjects.emplace_back(Subject{reader, 0, window.after});
    // A virtual column's place in a row is not always filled.
    if (std::ranges::any_of(reader.columns, &Column::generated)) subject.reader.wants_values = false;
    if (reader.position.empty()) continue;
    const Position position = Position::parse(reader.position);
    if (!trusts_positions || !is_there(position.restart) || !is_there(position.through)) {
      sink.doubt(index, 0, kLost);
      continue;
    }
    subject.skips_before = position.sure;
    if (reader.is_trusted) subject.keys_before = position.through;
    start = std::min(start, position.restart);
    landmarks_.insert({position.through, {position.birth, index}});
  }
  if (offset_of(start) > UINT32_MAX) start = start - offset_of(start) + 4;  // a request has only 32 bits for it
  recent_.clear();
  binlog_.emplace(std::move(database), start);
  stream_.emplace(address_, cancellation_, server_.file_of(start), offset_of(start));
}

// Of the transactions before the window, only the last few can be open.
void MysqlLog::settle(const LogServer::Window& window) {
  const auto is_early = [&](size_t place) { return place < recent_.size() && recent_[place].start < window.before; };
  while (is_early(window.open)) recent_.pop_front();
}

void MysqlLog::read_through(const LogServer::Window& window, LogSink& sink) {
  if (!binlog_ || !stream_) return;
  Binlog& binlog = *binlog_;
  settle(window);
  for (Stopwatch since_progress; binlog.place() < window.after || binlog.birth() == 0;) {
    const Ticket before = binlog.transaction().ticket;
    const std::uint64_t place = binlog.place();
    binlog.take(stream_->next(), sink);
    if (binlog.transaction().ticket != before) {
      recent_.push_back(binlog.transaction());
      settle(window);
      since_progress = {};
    } else if (binlog.place() == place && since_progress.seconds() > 600) {
      throw Error(ErrorKind::Transient, "the server does not send the rest of its binary log");
    }
    for (; binlog.birth() != 0 && !landmarks_.empty() && landmarks_.begin()->first <= binlog.place();
         landmarks_.erase(landmarks_.begin())) {
      const auto& [where, landmark] = *landmarks_.begin();
      if (where != binlog.place() || landmark.birth != binlog.birth()) sink.doubt(landmark.reader, 0, kLost);
    }
  }
}

std::string MysqlLog::read(LogSink& sink) {
  const LogServer::Window window = window_.value_or(LogServer::Window());
  const bool is_first = !binlog_;
  if (binlog_)
    std::erase_if(binlog_->prepared,
                  [this](const auto& entry) { return entry.second.end != 0 && fate(entry.second.end) == Fate::In; });
  for (bool trusts = true;; trusts = false) {
    std::string cause;
    try {
      if (is_first) open(window, trusts, sink);
      read_through(window, sink);
      break;
    } catch (const Garbled& garbled) {
      cause = garbled.what();
    } catch (const Error& error) {
      if (error.code() != std::to_string(ER_MASTER_FATAL_ERROR_READING_BINLOG)) throw;
      cause = error.what();
    }
    if (!is_first || !trusts) throw Error(ErrorKind::Transient, "the binary log cannot be read: " + cause);
  }
  if (!binlog_) return "";
  const std::uint64_t sure = recent_.empty() ? window.after : recent_.front().start;
  std::uint64_t restart = sure;
  for (const auto& [ticket, prepared] : binlog_->prepared) {
    if (fate(ticket) == Fate::Later || fate(ticket) == Fate::Unsure) restart = std::min(restart, prepared.start);
  }
  return fmt::format("{}:{}#{} {} {} {}", server_.file_of(window.after), offset_of(window.after), restart, sure,
                     window.after, binlog_->birth());
}

Fate MysqlLog::fate(Ticket ticket) const {
  if (!binlog_) return Fate::In;
  if (const auto found = binlog_->prepared.find(ticket); found != binlog_->prepared.end()) {
    if (found->second.end == 0) return Fate::Later;
    if (found->second.is_rolled_back) return Fate::Never;
    ticket = found->second.end;
  }
  return recent_.empty() || ticket < recent_.front().ticket ? Fate::In : Fate::Unsure;
}

ChangeLog::Lag MysqlLog::lag() {
  const std::uint64_t place = binlog_ ? binlog_->place() : 0;
  Lag lag;
  for (const auto& [start, size] : server_.files())
    lag.behind_bytes += start + size - std::clamp(place, start, start + size);
  return lag;
}

}  // namespace syncline::mysql
