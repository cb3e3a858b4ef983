#include "drivers/postgres/pgoutput.h"

#include "base/error.h"

namespace syncline::postgres {
namespace {

constexpr auto kUnreadable = "the log has a change to it that could not be read";

}  // namespace

Pgoutput::Pgoutput(std::vector<Subject> all) : subjects(std::move(all)) {
  for (size_t i = 0; i < subjects.size(); ++i) {
    LogReader& reader = subjects[i].reader;
    if (std::ranges::any_of(reader.columns, [](const Column& c) { return is_converted_by_server(c.type); }))
      reader.wants_values = false;
    View view{.subject = i, .places = std::vector(reader.columns.size(), SIZE_MAX)};
    for (const Column& column : reader.columns) view.codecs.push_back(codec_of(column.type));
    for (const std::uint32_t oid : subjects[i].relations) views_[oid].push_back(view);
  }
}

bool Pgoutput::takes_binary() const {
  return std::ranges::all_of(subjects, [](const Subject& subject) {
    const LogReader& reader = subject.reader;
    const auto has_codec = [](const Column& column) { return codec_of(column.type) != Codec::None; };
    return reader.wants_values
               ? std::ranges::all_of(reader.columns, has_codec)
               : std::ranges::all_of(reader.key, [&](size_t cell) { return has_codec(reader.columns[cell]); });
  });
}

void Pgoutput::describe(ByteReader& reader) {
  const auto found = views_.find(reader.big(4));
  if (found == views_.end()) return;
  reader.up_to_nul();  // its schema
  reader.up_to_nul();  // its name
  reader.byte();       // its replica identity
  std::map<std::string_view, size_t> places;
  for (size_t count = reader.big(2), place = 0; place < count; ++place) {
    reader.byte();
    places[reader.up_to_nul()] = place;
    reader.take(8);  // its type
  }
  for (View& view : found->second) {
    std::ranges::transform(subjects[view.subject].reader.columns, view.places.begin(),
                           [&](const Column& c) { return places.contains(c.name) ? places[c.name] : SIZE_MAX; });
  }
}

void Pgoutput::read_tuple(ByteReader& reader, std::vector<Field>& tuple) {
  tuple.resize(reader.big(2));
  for (Field& field : tuple) {
    field.form = static_cast<char>(reader.byte());
    if (field.form != 'n' && field.form != 'u' && field.form != 't' && field.form != 'b')
      throw Garbled("a value has no form");
    field.bytes = field.form == 't' || field.form == 'b' ? reader.take(reader.big(4)) : "";
  }
}

bool Pgoutput::read_cell(const View& view, const std::vector<Field>& tuple, size_t column, Value& value) {
  if (view.places[column] >= tuple.size()) return false;
  const Field& field = tuple[view.places[column]];
  const Type& type = subjects[view.subject].reader.columns[column].type;
  value = {};
  if (field.form == 'n' || field.form == 'u') return field.form == 'n';
  if (is_converted_by_server(type)) return false;
  std::optional<Value> read;
  try {
    if (field.form == 't') read = parse_field(field.bytes, type, view.codecs[column], arena_);
    if (field.form == 'b' && view.codecs[column] != Codec::None)
      read = decode_field(field.bytes, view.codecs[column], arena_);
  } catch (const Error&) {
    return false;  // it had another type then
  }
  value = read.value_or(Value());
  return read.has_value();
}

void Pgoutput::send_key(const View& view, const std::vector<Field>& tuple, Logged what, Ticket ticket, LogSink& sink) {
  const std::vector<size_t>& key = subjects[view.subject].reader.key;
  cells_.resize(key.size());
  for (size_t i = 0; i < key.size(); ++i) {
    if (read_cell(view, tuple, key[i], cells_[i]) && !cells_[i].is_null()) continue;
    sink.doubt(view.subject, ticket, kUnreadable);
    return;
  }
  sink.change(view.subject, ticket, what, cells_);
}

void Pgoutput::send_new(const View& view, bool wants_values, Ticket ticket, LogSink& sink) {
  cells_.resize(view.places.size());
  for (size_t i = 0; wants_values && i < cells_.size(); ++i) wants_values = read_cell(view, new_, i, cells_[i]);
  wants_values ? sink.change(view.subject, ticket, Logged::Whole, cells_)
               : send_key(view, new_, Logged::Key, ticket, sink);
}

void Pgoutput::take_change(char action, ByteReader& reader, const Transaction& transaction, LogSink& sink) {
  const auto found = views_.find(reader.big(4));
  if (found == views_.end()) return;
  old_.clear();
  const std::uint8_t first = reader.byte();
  read_tuple(reader, first == 'N' ? new_ : old_);
  if (action == 'D' ? first == 'N' : first != 'N' && reader.byte() != 'N') throw Garbled("a change lacks a tuple");
  if (action != 'D' && first != 'N') read_tuple(reader, new_);
  // A large value that has not changed is not sent again, but the old row may have it.
  for (size_t i = 0; action != 'D' && i < std::min(old_.size(), new_.size()); ++i) {
    if (new_[i].form == 'u' && old_[i].form != 'n') new_[i] = old_[i];
  }
  for (const View& view : found->second) {
    const Subject& subject = subjects[view.subject];
    if (transaction.commit < subject.skips_before) continue;
    arena_.clear();
    const bool is_new = transaction.commit >= subject.keys_before && subject.reader.wants_values;
    const auto is_moved = [&](size_t cell) {
      const size_t place = view.places[cell];
      return place >= std::min(old_.size(), new_.size()) || old_[place] != new_[place];
    };
    if (action == 'D' || (!old_.empty() && std::ranges::any_of(subject.reader.key, is_moved)))
      send_key(view, old_, is_new ? Logged::Gone : Logged::Key, transaction.ticket, sink);
    if (action != 'D') send_new(view, is_new, transaction.ticket, sink);
  }
}

bool Pgoutput::decode(std::string_view message, const Transaction& transaction, LogSink& sink) {
  try {
    ByteReader reader(message);
    const auto action = static_cast<char>(reader.byte());
    if (action == 'R') describe(reader);
    if (action == 'R' || action == 'Y' || action == 'O') return false;
    if (action == 'I' || action == 'U' || action == 'D') {
      take_change(action, reader, transaction, sink);
      return true;
    }
    if (action != 'T') throw Garbled("it is of an unknown kind");
    const std::uint64_t count = reader.big(4);
    reader.byte();
    for (std::uint64_t i = 0; i < count; ++i) {
      const auto found = views_.find(reader.big(4));
      for (const View& view : found == views_.end() ? std::span<View>() : found->second) {
        const Subject& subject = subjects[view.subject];
        // TRUNCATE changes a table's definition, so a trusted one has been compared since.
        if (transaction.commit >= (subject.reader.is_trusted ? subject.keys_before : subject.skips_before))
          sink.truncate(view.subject, transaction.ticket);
      }
    }
  } catch (const Garbled&) {
    for (size_t i = 0; i < subjects.size(); ++i)
      sink.doubt(i, transaction.ticket, "the log has a message that Syncline does not understand");
  }
  return true;
}

}  // namespace syncline::postgres
