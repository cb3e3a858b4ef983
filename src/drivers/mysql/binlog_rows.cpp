#include "drivers/mysql/binlog_rows.h"

#include <set>

#include "base/strings.h"

namespace syncline::mysql {
namespace {

constexpr auto kUnreadable = "the log has a change to it that could not be read";
constexpr std::uint8_t kJsonCode = 245;

bool has_bit(std::string_view bits, size_t place) {
  return (static_cast<unsigned char>(bits[place / 8]) >> (place % 8) & 1U) != 0;
}

bool acts(const std::string& action) { return action != "NO ACTION" && action != "RESTRICT"; }

}  // namespace

bool cascades(const ForeignKey& key) { return acts(key.on_delete) || acts(key.on_update); }

BinlogRows::BinlogRows(const LoggedDatabase& database) : database_(database) {
  for (size_t i = 0; i < database.subjects.size(); ++i) {
    const LogReader& reader = database.subjects[i].reader;
    Interest& interest = interests_[folded(reader.table.name.name)] = {.table = &reader.table, .subject = i};
    for (const Column& column : reader.columns)
      interest.places.push_back(reader.table.column(column.name) - reader.table.columns.data());
  }
  add_cascades();
}

std::string BinlogRows::folded(std::string_view name) const {
  return database_.folds_names ? lowercase(name) : std::string(name);
}

void BinlogRows::add_cascades() {
  std::multimap<std::string, std::pair<const Table*, const ForeignKey*>> children;
  std::map<std::string, const Table*> tables;
  for (const Table& table : database_.tables) {
    tables[folded(table.name.name)] = &table;
    for (const ForeignKey& key : table.foreign_keys) {
      if (cascades(key)) children.insert({folded(key.parent.name), {&table, &key}});
    }
  }
  for (const auto& [parent, link] : children) {
    Cascade cascade{.on_delete = acts(link.second->on_delete), .on_update = acts(link.second->on_update)};
    std::set<std::string> reached;
    for (std::vector<const Table*> open = {link.first}; !open.empty();) {
      const std::string name = folded(open.back()->name.name);
      open.pop_back();
      if (!reached.insert(name).second) continue;
      if (const auto found = interests_.find(name); found != interests_.end() && found->second.subject)
        cascade.subjects.push_back(found->second.subject.value_or(0));
      for (auto [each, end] = children.equal_range(name); each != end; ++each) open.push_back(each->second.first);
    }
    if (cascade.subjects.empty()) continue;
    Interest& interest = interests_[parent];
    if (interest.table == nullptr && tables.contains(parent)) interest.table = tables[parent];
    for (size_t i = 0; interest.table != nullptr && i < interest.table->columns.size(); ++i) {
      const auto is_it = [&](const std::string& name) {
        return lowercase(name) == lowercase(interest.table->columns[i].name);
      };
      if (std::ranges::any_of(link.second->parent_columns, is_it)) cascade.columns.push_back(i);
    }
    if (cascade.columns.size() != link.second->parent_columns.size()) cascade.columns.clear();
    interest.cascades.push_back(std::move(cascade));
  }
}

std::vector<size_t> BinlogRows::below(const std::function<bool(const std::string&)>& is_parent) const {
  std::vector<size_t> subjects;
  for (const auto& [name, interest] : interests_) {
    if (interest.cascades.empty() || !is_parent(name)) continue;
    for (const Cascade& cascade : interest.cascades) std::ranges::copy(cascade.subjects, std::back_inserter(subjects));
  }
  return subjects;
}

// Names, signs and character sets come from the catalogue, so the optional metadata is not needed. Hidden columns, as
// for an index on an expression, come last.
void BinlogRows::read_map(Interest& interest) {
  interest.columns.clear();
  interest.fits = false;
  try {
    ByteReader map(interest.map);
    const std::string_view codes = map.take(packed_integer(map));
    ByteReader metadata(map.take(packed_integer(map)));
    for (const char code : codes) interest.columns.push_back(LoggedColumn::read(code, metadata));
  } catch (const Garbled&) {
    return;
  }
  if (interest.table == nullptr || interest.columns.size() < interest.table->columns.size()) return;
  const std::vector<Column>& columns = interest.table->columns;
  interest.fits =
      std::ranges::equal(columns, std::span(interest.columns).first(columns.size()),
                         [](const Column& column, const LoggedColumn& logged) { return logged.fits(column.type); });
  interest.is_plain = interest.columns.size() == columns.size();
}

void BinlogRows::take_map(ByteReader body) {
  const std::uint64_t id = body.little(6);
  body.take(2);
  const std::string_view database = body.take(body.byte());
  body.byte();
  const std::string_view name = body.take(body.byte());
  body.byte();
  const auto found = folded(database) == folded(database_.name) ? interests_.find(folded(name)) : interests_.end();
  Interest* interest = mapped_[id] = found == interests_.end() ? nullptr : &found->second;
  if (interest == nullptr || interest->map == body.rest()) return;
  interest->map = body.rest();
  read_map(*interest);
}

void BinlogRows::end_transaction() {
  if (mapped_.size() > 10'000) mapped_.clear();
  touched_.clear();
}

void BinlogRows::read_image(const Interest& interest, std::string_view present, bool may_be_partial, ByteReader& body,
                            std::vector<Field>& image) {
  const std::vector<LoggedColumn>& columns = interest.columns;
  std::string_view partial;
  if (may_be_partial && (packed_integer(body) & 1U) != 0)
    partial = body.take((std::ranges::count(columns, kJsonCode, &LoggedColumn::code) + 7) / 8);
  size_t count = 0;
  for (size_t i = 0; i < columns.size(); ++i) count += has_bit(present, i) ? 1 : 0;
  const std::string_view nulls = body.take((count + 7) / 8);
  image.assign(columns.size(), {});
  for (size_t i = 0, sent = 0, documents = 0; i < columns.size(); ++i) {
    const bool is_partial = columns[i].code == kJsonCode && !partial.empty() && has_bit(partial, documents++);
    if (!has_bit(present, i)) continue;
    if (has_bit(nulls, sent++)) {
      image[i].state = Field::State::Null;
    } else {
      image[i] = {is_partial ? Field::State::Partial : Field::State::Present, columns[i].take(body)};
    }
  }
}

bool BinlogRows::read_cell(const Interest& interest, const std::vector<Field>& image, size_t column, Value& value) {
  const size_t place = interest.places[column];
  value = {};
  if (image[place].state != Field::State::Present) return image[place].state == Field::State::Null;
  const Type& type = database_.subjects[interest.subject.value_or(0)].reader.columns[column].type;
  const std::optional<Value> read = interest.columns[place].decode(image[place].bytes, type, arena_);
  value = read.value_or(Value());
  return read.has_value();
}

void BinlogRows::send_key(const Interest& interest, const std::vector<Field>& image, Logged what, Ticket ticket,
                          LogSink& sink) {
  const size_t subject = interest.subject.value_or(0);
  const std::vector<size_t>& key = database_.subjects[subject].reader.key;
  cells_.resize(key.size());
  for (size_t i = 0; i < key.size(); ++i) {
    if (read_cell(interest, image, key[i], cells_[i]) && !cells_[i].is_null()) continue;
    sink.doubt(subject, ticket, "the log does not say which of its rows a change was to");
    return;
  }
  sink.change(subject, ticket, what, cells_);
}

void BinlogRows::doubt_children(const Interest& interest, const Cascade& cascade, const LoggedTransaction& transaction,
                                LogSink& sink) const {
  for (const size_t subject : cascade.subjects) {
    if (transaction.concerns(database_.subjects[subject]))
      sink.doubt(subject, transaction.ticket,
                 "a change to " + (interest.table == nullptr ? "another table" : interest.table->name.name) +
                     " may have cascaded to it, which the log does not show");
  }
}

void BinlogRows::take_row(const Interest& interest, Action action, const LoggedTransaction& transaction,
                          LogSink& sink) {
  const bool updates = action == Action::Update || action == Action::PartialUpdate;
  for (size_t i = 0; updates && i < after_.size(); ++i) {
    if (after_[i].state == Field::State::Absent) after_[i] = before_[i];
  }
  const auto has_changed = [this](size_t place) { return before_[place] != after_[place]; };
  for (const Cascade& cascade : interest.cascades) {
    if (updates && cascade.on_update && (cascade.columns.empty() || std::ranges::any_of(cascade.columns, has_changed)))
      doubt_children(interest, cascade, transaction, sink);
  }
  if (!interest.subject || !transaction.concerns(database_.subjects[*interest.subject])) return;
  const Subject& subject = database_.subjects[*interest.subject];
  arena_.clear();
  bool is_new = transaction.start >= subject.keys_before && subject.reader.wants_values && interest.is_plain;
  if (action == Action::Delete || (updates && std::ranges::any_of(subject.reader.key, [&](size_t cell) {
                                     return has_changed(interest.places[cell]);
                                   })))
    send_key(interest, before_, is_new ? Logged::Gone : Logged::Key, transaction.ticket, sink);
  if (action == Action::Delete) return;
  cells_.resize(interest.places.size());
  for (size_t i = 0; is_new && i < cells_.size(); ++i) is_new = read_cell(interest, after_, i, cells_[i]);
  is_new ? sink.change(*interest.subject, transaction.ticket, Logged::Whole, cells_)
         : send_key(interest, after_, Logged::Key, transaction.ticket, sink);
}

void BinlogRows::take_rows(std::uint64_t id, Action action, ByteReader body, const LoggedTransaction& transaction,
                           LogSink& sink) {
  const auto found = mapped_.find(id);
  if (found == mapped_.end()) throw Garbled("rows come without a table map");
  if (found->second == nullptr) return;
  const Interest& interest = *found->second;
  const bool updates = action == Action::Update || action == Action::PartialUpdate;
  if (interest.subject && std::ranges::count(touched_, *interest.subject) == 0) touched_.push_back(*interest.subject);
  for (const Cascade& cascade : interest.cascades) {
    if (action == Action::Delete && cascade.on_delete) doubt_children(interest, cascade, transaction, sink);
  }
  try {
    if (!interest.fits || packed_integer(body) != interest.columns.size()) throw Garbled("its columns are others");
    const std::string_view first = body.take((interest.columns.size() + 7) / 8);
    const std::string_view second = updates ? body.take(first.size()) : first;
    do {
      const size_t left = body.rest().size();
      if (action != Action::Write) read_image(interest, first, false, body, before_);
      if (action != Action::Delete) read_image(interest, second, action == Action::PartialUpdate, body, after_);
      if (body.rest().size() == left) throw Garbled("a row has no columns");
      take_row(interest, action, transaction, sink);
    } while (!body.is_done());
  } catch (const Garbled&) {
    if (interest.subject && transaction.concerns(database_.subjects[*interest.subject]))
      sink.doubt(*interest.subject, transaction.ticket, kUnreadable);
    for (const Cascade& cascade : interest.cascades) {
      if (updates && cascade.on_update) doubt_children(interest, cascade, transaction, sink);
    }
  }
}

}  // namespace syncline::mysql
