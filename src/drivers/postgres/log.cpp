#include "drivers/postgres/log.h"

#include <fmt/format.h>

#include <sstream>

#include "base/strings.h"
#include "data/row_codec.h"
#include "data/secret_box.h"
#include "drivers/postgres/errors.h"
#include "drivers/postgres/reader.h"
#include "drivers/postgres/types.h"

namespace syncline::postgres {
namespace {

constexpr auto kLost =
    "the source's log does not go on from where it stands, as after a restore, a failover or the loss of the slot";

}  // namespace

// See docs/formats.md.
struct PostgresLog::Position {
  Lsn from = 0;
  std::string slot;
  std::uint64_t life = 0;
  Lsn through = 0;
  std::optional<Commit> latest;

  [[nodiscard]] std::string text() const {
    return fmt::format("{}#{} {} {}{}", lsn_text(from), slot, life, through,
                       latest ? fmt::format(" {} {}", latest->lsn, latest->time) : "");
  }
  static Position parse(const std::string& text) {
    Position position{.from = parse_lsn(text)};
    std::istringstream words(text.substr(text.find('#') + 1));
    words >> position.slot >> position.life >> position.through;
    if (Commit commit; words >> commit.lsn >> commit.time) position.latest = commit;
    return position;
  }
};

// Each transaction of the snapshot commits before `end`.
struct PostgresLog::Horizon {
  Lsn end = 0;
  bool is_flushed = false;
  std::uint32_t next = 0;
  std::vector<std::uint32_t> open;

  explicit Horizon(Connection& connection) {
    const sql::TextRow row =
        connection.query("SELECT pg_current_wal_insert_lsn(), pg_current_wal_flush_lsn(), txid_current_snapshot()")[0];
    end = parse_lsn(row[0]);
    is_flushed = parse_lsn(row[1]) >= end;
    const std::vector<std::string_view> parts = split(row[2], ':');
    next = parse_number<std::uint64_t>(parts.at(1)).value_or(0);
    for (const std::string_view number : split(parts.size() > 2 ? parts[2] : "", ','))
      open.push_back(parse_number<std::uint64_t>(number).value_or(0));
  }
  [[nodiscard]] bool shows(std::uint32_t transaction) const {
    return static_cast<std::int32_t>(transaction - next) < 0 && std::ranges::count(open, transaction) == 0;
  }
};

void PostgresLog::use(const std::map<TableName, Relation>& relations, const std::string& server_life) {
  publications_.use(relations);
  life_ = hash_64(server_life);
}

Installation PostgresLog::examine(const Watch& watch) {
  const Publications::Fitness& fitness = publications_.fitness(watch.table->name);
  Installation installation{.obstacle = fitness.obstacle,
                            .version = fitness.version + publications_.membership(watch.table->name)};
  for (const Column& column : watch.key) {
    const auto has_it = [&](const std::vector<std::string>& names) {
      return std::ranges::count(names, column.name) > 0;
    };
    if (!installation.obstacle.empty()) break;
    if (column.generated || column.type.kind == Kind::Array)
      installation.obstacle = "its key has a generated column or an array";
    if (!std::ranges::all_of(fitness.identities, has_it))
      installation.obstacle = "its replica identity lacks a column of its key; name the identity's columns with --key";
  }
  return installation;
}

void PostgresLog::carry_out() {
  publications_.carry_out();
  if (!publications_.needs_slot() || !temporary_slot_.empty()) return;
  const auto free =
      connection_.query("SELECT current_setting('max_replication_slots')::int, count(*) FROM pg_replication_slots")[0];
  if (std::stoi(free[0]) - std::stoi(free[1]) < 2) {
    throw Error(ErrorKind::Failed, "set-up needs two free replication slots, and keeps one",
                fmt::format("In the source: ALTER SYSTEM SET max_replication_slots = {}; then restart the server.",
                            std::stoi(free[1]) + 10));
  }
  const std::string name = publications_.name() + "_" + random_hex(4);
  confirmed_ = stream_.emplace(address_, cancellation_).make_temporary_slot(name);
  temporary_slot_ = name;
}

void PostgresLog::keep_slot() {
  if (temporary_slot_.empty()) return;
  connection_.execute(
      fmt::format("SELECT pg_copy_logical_replication_slot('{}', '{}', false)", temporary_slot_, publications_.name()));
  temporary_slot_.clear();
  stream_.reset();
}

void PostgresLog::start(std::vector<LogReader> readers, bool only_stands) {
  std::vector<Pgoutput::Subject> subjects;
  for (LogReader& reader : readers) {
    const Publications::Fitness& fitness = publications_.fitness(reader.table.name);
    reader.wants_values = reader.wants_values && !fitness.defers;
    subjects.push_back({std::move(reader), fitness.parts});
  }
  decoder_.emplace(std::move(subjects));
  only_stands_ = only_stands || !temporary_slot_.empty();
  if (temporary_slot_.empty()) confirmed_ = publications_.confirmed().value_or(0);
}

// After a restart the slot may have gone back, and after a restore the same positions may hold another history. Then
// all is read again from the slot's own position, and the last transaction that a table had must be there.
void PostgresLog::place_readers(const Horizon& horizon, LogSink& sink) {
  sent_ = UINT64_MAX;
  latest_ = Commit();
  for (size_t i = 0; decoder_ && i < decoder_->subjects.size(); ++i) {
    Pgoutput::Subject& subject = decoder_->subjects[i];
    subject.keys_before = horizon.end;
    if (subject.reader.position.empty()) continue;
    const Position position = Position::parse(subject.reader.position);
    const bool is_same_life = position.life == life_;
    if (only_stands_ || position.slot != publications_.name() || position.from < confirmed_ ||
        position.through > horizon.end || (!is_same_life && !position.latest && confirmed_ < position.through)) {
      sink.doubt(i, 0, kLost);
      continue;
    }
    if (subject.reader.is_trusted) subject.keys_before = position.through;
    if (is_same_life) subject.skips_before = position.from;
    sent_ = std::min(sent_, std::max(subject.skips_before, confirmed_));
    if (!position.latest) continue;
    if (!is_same_life && position.latest->lsn >= confirmed_) awaited_[i] = *position.latest;
    if (is_same_life && position.latest->lsn > latest_.value_or(Commit()).lsn) latest_ = position.latest;
  }
  if (sent_ == UINT64_MAX) sent_ = confirmed_;
}

Lsn PostgresLog::confirmed_now() {
  const sql::TextRows rows = connection_.query(
      fmt::format("SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = '{}'", publications_.name()));
  return rows.empty() ? 0 : parse_lsn(rows[0][0]);
}

bool PostgresLog::takes_binary() const {
  return connection_.facts().version >= 140000 && decoder_ && decoder_->takes_binary();
}

void PostgresLog::open_stream() {
  keep_slot();
  Stream& stream = stream_.emplace(address_, cancellation_);
  for (const Stopwatch watch; !is_streaming_;) {
    try {
      stream.start(publications_.name(), sent_, takes_binary());
      is_streaming_ = true;
    } catch (const Error& error) {
      if (error.code() != kInUse) throw;
      if (watch.seconds() > 5)
        throw Error(ErrorKind::Contended, "another run is reading the source's log for these tables");
      cancellation_.sleep(std::chrono::milliseconds(10));
    }
  }
  if (confirmed_now() != confirmed_) throw Error(ErrorKind::Transient, "another run has just read the source's log");
}

// The server sends only what is on disk. What no commit has waited for may stay in memory for many seconds.
void PostgresLog::flush_log() {
  try {
    (flusher_ ? *flusher_ : flusher_.emplace(address_, cancellation_))
        .execute("SET LOCAL synchronous_commit = local; SELECT pg_logical_emit_message(true, 'syncline', '')");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Failed) throw;  // then it only takes longer
  }
}

void PostgresLog::begin(const Horizon& horizon) {
  const Commit commit = next_.value_or(Commit());
  is_inside_ = true;
  ++ticket_;
  if (!horizon.shows(commit.transaction)) unseen_[ticket_] = commit;
  std::erase_if(awaited_,
                [&](const auto& entry) { return entry.second.lsn == commit.lsn && entry.second.time == commit.time; });
}

void PostgresLog::take(std::string_view pgoutput, LogSink& sink) {
  if (ByteReader reader(pgoutput.substr(1)); pgoutput[0] == 'B') {
    next_ = {reader.big(8), reader.big(8), static_cast<std::uint32_t>(reader.big(4))};
  } else if (pgoutput[0] == 'C') {
    reader.take(9);
    sent_ = reader.big(8);
    next_.reset();
    is_inside_ = false;
  } else if (decoder_ && decoder_->decode(pgoutput, {ticket_, next_.value_or(Commit()).lsn}, sink)) {
    latest_ = next_;
  }
}

// A stream sends each message by itself, which takes the server longer than decoding it. A query does not, but keeps
// its whole result in a temporary file, so it serves only a backlog of moderate size. The stream goes on where it ends.
void PostgresLog::peek_through(const Horizon& horizon, LogSink& sink) {
  constexpr Lsn kLeastBytes = Lsn{4} << 20U;
  constexpr Lsn kMostBytes = Lsn{256} << 20U;
  if (!decoder_ || !temporary_slot_.empty() || connection_.facts().pooled || sent_ != confirmed_ ||
      horizon.end < sent_ + kLeastBytes || horizon.end > sent_ + kMostBytes)
    return;
  if (!horizon.is_flushed) flush_log();
  const std::string select = fmt::format(
      "SELECT data FROM pg_logical_slot_peek_binary_changes('{0}', '{1}', NULL, 'proto_version', '1', "
      "'publication_names', '{0}'{2})",
      publications_.name(), lsn_text(horizon.end), takes_binary() ? ", 'binary', 'true'" : "");
  bool has_come = false;
  bool is_beyond = false;
  const auto take_all = [&](Batch& batch) {
    has_come = true;
    for (size_t i = 0; i < batch.size() && !is_beyond; ++i) {
      take(batch[i][0].bytes(), sink);
      is_beyond = next_ && next_->lsn >= horizon.end;
      if (next_ && !is_inside_ && !is_beyond) begin(horizon);
    }
  };
  try {
    Connection& other = flusher_ ? *flusher_ : flusher_.emplace(address_, cancellation_);
    const bool is_flushed = parse_lsn(other.query("SELECT pg_current_wal_flush_lsn()")[0][0]) >= horizon.end;
    other.transact([&] {
      read_derived(other, {{.name = "data", .type = describe_type("bytea")}}, "(" + select + ") log", 1U << 18U,
                   take_all);
    });
    next_.reset();
    if (is_flushed) sent_ = horizon.end;
  } catch (const Error& error) {
    if (has_come || error.kind() == ErrorKind::Transient) throw;  // otherwise the stream finds out what is wrong
  }
}

void PostgresLog::read_through(const Horizon& horizon, LogSink& sink) {
  if (!is_streaming_) peek_through(horizon, sink);
  if (!is_streaming_) open_stream();
  if (!stream_ || !decoder_) throw Error(ErrorKind::Transient, "the replication connection to PostgreSQL was lost");
  stream_->report(0, false);
  bool is_flushed = horizon.is_flushed;
  for (int wait = 2; is_inside_ || (next_ ? next_->lsn : sent_) < horizon.end;) {
    if (next_ && !is_inside_) begin(horizon);
    const std::optional<Stream::Message> message = stream_->next(wait);
    if (!message) {
      if (!std::exchange(is_flushed, true)) flush_log();
      stream_->report(0, true);
      wait = std::min(2 * wait, 100);
    } else if (message->pgoutput.empty()) {
      if (!next_) sent_ = std::max(sent_, message->sent);
    } else {
      take(message->pgoutput, sink);
    }
  }
}

std::string PostgresLog::read(LogSink& sink) {
  const Horizon horizon(connection_);
  if (std::exchange(through_, horizon.end) == 0) place_readers(horizon, sink);
  if (std::exchange(only_stands_, false)) return Position{confirmed_, publications_.name(), life_, through_}.text();
  std::erase_if(unseen_, [&](const auto& entry) { return horizon.shows(entry.second.transaction); });
  try {
    read_through(horizon, sink);
  } catch (const Error& error) {
    // The slot has lost its log, or cannot get past something in it. The next attempt makes another.
    const bool is_stuck = error.code() == "55000" || error.code() == "58P01" || error.code() == "42704" ||
                          error.code().starts_with("XX") || error.kind() == ErrorKind::Refused;
    if (!is_stuck) throw;
    stream_.reset();
    connection_.abandon();
    publications_.drop_slot(publications_.name());
    throw Error(ErrorKind::Transient, fmt::format("the replication slot is of no more use: {}", error.what()));
  }
  for (const auto& entry : std::exchange(awaited_, {})) sink.doubt(entry.first, 0, kLost);
  const Lsn from = unseen_.empty() ? through_ : unseen_.begin()->second.lsn;
  return Position{from, publications_.name(), life_, through_, latest_}.text();
}

void PostgresLog::acknowledge(const std::vector<std::string>& positions) {
  keep_slot();
  Lsn least = UINT64_MAX;
  for (const std::string& text : positions) {
    const Position position = Position::parse(text);
    if (position.slot == publications_.name() && position.from >= confirmed_) least = std::min(least, position.from);
  }
  if (least == UINT64_MAX || least == confirmed_ || !is_streaming_) return;
  Lsn confirmed = 0;
  try {
    if (stream_) stream_->report(least, false);
    for (int wait = 1; stream_ && wait < 1000 && (confirmed = confirmed_now()) < least; wait *= 2)
      cancellation_.sleep(std::chrono::milliseconds(wait));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Transient) throw;
  }
  // The server ends a stream that is silent for as long as a large commit may take.
  if (confirmed < least) confirmed = confirmed_now();
  if (confirmed < least) {
    stream_.reset();
    connection_.execute(
        fmt::format("SELECT pg_replication_slot_advance(slot_name, '{}') FROM pg_replication_slots WHERE slot_name = "
                    "'{}' AND NOT active",
                    lsn_text(least), publications_.name()));
    confirmed = confirmed_now();
  }
  confirmed_ = confirmed;
}

ChangeLog::Lag PostgresLog::lag() {
  const sql::TextRow row = connection_.query(
      fmt::format("SELECT pg_current_wal_lsn(), (SELECT restart_lsn FROM pg_replication_slots WHERE slot_name = '{}')",
                  publications_.name()))[0];
  const Lsn end = parse_lsn(row[0]);
  return {end - std::min(end, through_), row[1].empty() ? 0 : end - std::min(end, parse_lsn(row[1]))};
}

}  // namespace syncline::postgres
