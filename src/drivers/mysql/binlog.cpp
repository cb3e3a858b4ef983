#include "drivers/mysql/binlog.h"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include "base/strings.h"
#include "drivers/mysql/statements.h"

namespace syncline::mysql {
namespace {

using Effect = LoggedStatement::Effect;

enum Event : std::uint8_t {
  Query = 2,
  Stop = 3,
  Rotate = 4,
  Intvar = 5,
  Rand = 13,
  UserVar = 14,
  Format = 15,
  Xid = 16,
  TableMap = 19,
  WriteRows1 = 23,
  DeleteRows1 = 25,
  Heartbeat = 27,
  Ignorable = 28,
  RowsQuery = 29,
  WriteRows2 = 30,
  DeleteRows2 = 32,
  Gtid = 33,
  AnonymousGtid = 34,
  PreviousGtids = 35,
  TransactionContext = 36,
  ViewChange = 37,
  XaPrepare = 38,
  PartialUpdateRows = 39,
  Payload = 40,
  Heartbeat2 = 41,
  TaggedGtid = 42,
  // MariaDB's.
  AnnotateRows = 160,
  Checkpoint = 161,
  MariaGtid = 162,
  GtidList = 163,
  StartEncryption = 164,
  CompressedQuery = 165,
  CompressedWriteRows1 = 166,
  CompressedWriteRows2 = 169,
  CompressedDeleteRows2 = 171
};

constexpr size_t kHeaderBytes = 19;
constexpr size_t kMostEventBytes = size_t{1} << 30U;  // the servers' own limit
constexpr unsigned kIgnorableFlag = 0x80;
constexpr unsigned kPreparedXaFlag = 64;

bool ends_with_its_checksum(std::string_view event) {
  const size_t size = event.size() - 4;
  return size >= kHeaderBytes &&
         crc32_z(0, reinterpret_cast<const Bytef*>(event.data()), size) == ByteReader(event.substr(size)).little(4);
}

// MariaDB's: a byte that says how long the length is, the length, and zlib's format.
std::string inflated(ByteReader body) {
  const std::uint64_t size = body.big(body.byte() & 7U);
  if (size > kMostEventBytes || size > 1100 * body.rest().size()) throw Garbled("it is too large");
  std::string plain(size, '\0');
  uLongf made = size;
  if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &made, reinterpret_cast<const Bytef*>(body.rest().data()),
                 body.rest().size()) != Z_OK ||
      made != size)
    throw Garbled("it cannot be inflated");
  return plain;
}

}  // namespace

std::uint64_t place_of(std::string_view file, std::uint64_t offset) {
  return parse_number<std::uint64_t>(file.substr(file.rfind('.') + 1)).value_or(0) << kOffsetBits | offset_of(offset);
}

// A file's first event says whether the others have checksums, but the rotation to it comes before that.
std::string_view Binlog::checked(std::string_view event, std::uint8_t type) {
  if (type == Format) has_checksums_ = event[event.size() - 5] == 1;
  const bool is_loose = type == Format || type == Rotate || type == Heartbeat || type == Heartbeat2;
  if (!has_checksums_ && !is_loose) return event;
  const bool has_it = ends_with_its_checksum(event);
  if (!has_it && !is_loose) throw Garbled("an event of the binary log has a wrong checksum");
  return event.substr(0, event.size() - (has_it ? 4 : 0));
}

void Binlog::take(std::string_view event, LogSink& sink) {
  ByteReader header(event);
  const std::uint64_t time = header.little(4);
  const std::uint8_t type = header.byte();
  const std::uint64_t server = header.little(4);
  if (header.little(4) != event.size()) throw Garbled("an event of the binary log has a wrong size");
  const auto end = static_cast<std::uint32_t>(header.little(4));
  const auto flags = static_cast<unsigned>(header.little(2));
  ByteReader body(checked(event, type).substr(kHeaderBytes));
  if (type == Heartbeat || type == Heartbeat2) return;
  if (type == Rotate) {
    const std::uint64_t offset = body.little(8);
    place_ = place_of(body.rest(), offset);
    birth_ = 0;
    return;
  }
  if (type == Format) birth_ = server << 32U | time | std::uint64_t{time == 0 ? 1U : 0U};
  if (type == Gtid || type == AnonymousGtid || type == TaggedGtid || type == MariaGtid) {
    const bool is_xa = type == MariaGtid && body.rest().size() > 12 && (body.rest()[12] & kPreparedXaFlag) != 0;
    transaction_ = {transaction_.ticket + 1, place_, is_xa};
    rows_.end_transaction();
  } else {
    try {
      dispatch(type, flags, body, sink);
    } catch (const Garbled&) {
      doubt_all("the log has an event that Syncline does not understand", sink);
    }
  }
  // An event that is sent out of its turn has no end, or an earlier one. Offsets wrap in a file of more than 4 GB.
  const std::uint32_t step = end - static_cast<std::uint32_t>(place_);
  if (end != 0 && step <= INT32_MAX) place_ += step;
}

// NOLINTNEXTLINE(misc-no-recursion): a payload holds no payload
void Binlog::dispatch(std::uint8_t type, unsigned flags, ByteReader body, LogSink& sink) {
  if ((type >= WriteRows1 && type <= DeleteRows1) || (type >= WriteRows2 && type <= DeleteRows2) ||
      type == PartialUpdateRows || (type >= CompressedWriteRows1 && type <= CompressedDeleteRows2)) {
    take_rows(type, body, sink);
    return;
  }
  switch (type) {
    case TableMap: rows_.take_map(body); break;
    case Query:
    case CompressedQuery: take_query(body, type == CompressedQuery, sink); break;
    case XaPrepare: take_prepare(body); break;
    case Payload: take_payload(body, sink); break;
    case Xid:
    case Format:
    case Stop:
    case Intvar:
    case Rand:
    case UserVar:
    case Ignorable:
    case RowsQuery:
    case PreviousGtids:
    case TransactionContext:
    case ViewChange:
    case AnnotateRows:
    case Checkpoint:
    case GtidList:
    case StartEncryption: break;
    default:
      if ((flags & kIgnorableFlag) == 0) throw Garbled("its type is not known");
  }
}

void Binlog::doubt_all(const std::string& reason, LogSink& sink) const {
  for (size_t i = 0; i < database_.subjects.size(); ++i) {
    if (transaction_.concerns(database_.subjects[i]) || transaction_.ticket == 0)
      sink.doubt(i, transaction_.ticket, reason);
  }
}

void Binlog::take_rows(std::uint8_t type, ByteReader body, LogSink& sink) {
  const bool is_compressed = type >= CompressedWriteRows1;
  const bool has_extra = is_compressed ? type >= CompressedWriteRows2 : type >= WriteRows2;
  const int first = is_compressed ? CompressedWriteRows1 : std::array{WriteRows1, WriteRows2}.at(has_extra ? 1 : 0);
  const BinlogRows::Action action =
      type == PartialUpdateRows
          ? BinlogRows::Action::PartialUpdate
          : std::array{BinlogRows::Action::Write, BinlogRows::Action::Update, BinlogRows::Action::Delete}.at(
                (type - first) % 3);
  const std::uint64_t id = body.little(6);
  body.take(2);
  if (has_extra) body.take(body.little(2) - 2);
  // One without columns only ends a statement.
  if (body.rest().starts_with('\0')) return;
  std::string plain;
  if (is_compressed) {
    ByteReader rows = body;
    rows.take((packed_integer(rows) + 7) / 8 * (action == BinlogRows::Action::Update ? 2 : 1));
    plain = std::string(body.take(body.rest().size() - rows.rest().size())) + inflated(rows);
    body = ByteReader(plain);
  }
  rows_.take_rows(id, action, body, transaction_, sink);
}

void Binlog::take_query(ByteReader body, bool is_compressed, LogSink& sink) {
  body.take(8);
  const size_t name_size = body.byte();
  body.take(2);
  body.take(body.little(2));
  const std::string_view database = body.take(name_size);
  body.byte();
  if (body.rest() == "BEGIN" || body.rest() == "COMMIT") return;
  const LoggedStatement statement(is_compressed ? inflated(body) : std::string(body.rest()), database);
  const Effect effect = statement.effect();
  if (effect == Effect::StartsXa) transaction_.is_xa = true;
  if (effect == Effect::CommitsXa || effect == Effect::RollsXaBack)
    end_xa(statement.xid(), effect == Effect::CommitsXa, sink);
  if (effect == Effect::Anything) doubt_all("the log has a statement in the place of its rows", sink);
  for (const size_t subject : effect == Effect::Undoes ? rows_.touched() : std::vector<size_t>()) {
    if (transaction_.concerns(database_.subjects[subject]))
      sink.doubt(subject, transaction_.ticket, "the log has changes to it that were rolled back");
  }
  if (effect != Effect::Redefines && effect != Effect::Truncates) return;
  for (size_t i = 0; i < database_.subjects.size(); ++i) {
    const Subject& subject = database_.subjects[i];
    if (!transaction_.concerns(subject) || !statement.may_name(database_.name, subject.reader.table.name.name))
      continue;
    effect == Effect::Truncates ? sink.truncate(i, transaction_.ticket)
                                : sink.doubt(i, transaction_.ticket, "a statement may have redefined it");
  }
  if (effect == Effect::Truncates) return;
  // Earlier cascades were judged by today's catalogue.
  for (const size_t i :
       rows_.below([&](const std::string& name) { return statement.may_name(database_.name, name); })) {
    if (transaction_.concerns(database_.subjects[i]))
      sink.doubt(i, transaction_.ticket, "a statement may have redefined a table that cascades to it");
  }
}

void Binlog::take_prepare(ByteReader body) {
  if (body.byte() != 0) return;  // it commits in one phase
  const auto format = static_cast<std::int32_t>(body.little(4));
  const std::uint64_t global_size = body.little(4);
  const std::uint64_t branch_size = body.little(4);
  std::string global;
  std::string branch;
  append_hex(global, body.take(global_size));
  append_hex(branch, body.take(branch_size));
  prepared[transaction_.ticket] = {transaction_.start, fmt::format("x'{}',x'{}',{}", global, branch, format)};
}

void Binlog::end_xa(const std::string& xid, bool commits, LogSink& sink) {
  const auto found = std::ranges::find_if(
      prepared, [&](const auto& entry) { return entry.second.end == 0 && entry.second.xid == xid; });
  if (found != prepared.end()) {
    std::tie(found->second.end, found->second.is_rolled_back) = std::pair(transaction_.ticket, !commits);
  } else if (commits) {
    doubt_all("an XA transaction has committed that was prepared before the log was read", sink);
  }
}

// MySQL's: fields of a type, a length and a value, and then the transaction's events as a zstd stream.
// NOLINTNEXTLINE(misc-no-recursion): a payload holds no payload
void Binlog::take_payload(ByteReader body, LogSink& sink) {
  constexpr std::uint64_t kCompression = 2;
  for (std::uint64_t field = 0; (field = packed_integer(body)) != 0;) {
    ByteReader value(body.take(packed_integer(body)));
    if (field == kCompression && packed_integer(value) != 0) throw Garbled("its compression is not known");
  }
  const std::unique_ptr<ZSTD_DStream, size_t (*)(ZSTD_DStream*)> stream(ZSTD_createDStream(), ZSTD_freeDStream);
  ZSTD_inBuffer input{body.rest().data(), body.rest().size(), 0};
  std::string event;
  // Gives false at the end.
  const auto fill_to = [&](size_t size) {
    while (event.size() < size) {
      const size_t had = event.size();
      const size_t read = input.pos;
      event.resize(std::min(size, 2 * had + 65'536));
      ZSTD_outBuffer output{event.data(), event.size(), had};
      if (ZSTD_isError(ZSTD_decompressStream(stream.get(), &output, &input)) != 0)
        throw Garbled("it cannot be inflated");
      event.resize(output.pos);
      if (output.pos == had && input.pos == read) return false;
    }
    return true;
  };
  for (; fill_to(kHeaderBytes); event.clear()) {
    const std::uint64_t size = ByteReader(std::string_view(event).substr(9)).little(4);
    if (size < kHeaderBytes || size > kMostEventBytes || !fill_to(size) || event[4] == Payload) break;
    dispatch(event[4], event[17] & kIgnorableFlag, ByteReader(std::string_view(event).substr(kHeaderBytes)), sink);
  }
  if (!event.empty()) throw Garbled("it is cut short");
}

}  // namespace syncline::mysql
