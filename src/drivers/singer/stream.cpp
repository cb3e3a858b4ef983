#include "drivers/singer/stream.h"

namespace syncline::singer {

using records::Cell;
using records::Form;
using records::or_malformed;
using records::RecordSpool;

Stream::Stream(Start start, RecordSpool::SharedFile file)
    : start_(std::move(start)), file_(std::move(file)), spool_(file_), next_(file_), marked_version_(start_.version) {
  members_.place_of(kDeletedAt);
}

void Stream::take_schema(const Json& message) {
  Shape& shape = start_.shape;
  shape.take_schema(message.at("schema"));
  const std::vector<std::string> former = std::exchange(shape.key, {});
  for (const Json& name : message.value("key_properties", Json())) shape.key.push_back(name);
  if (number_ > 0 && start_.named_key.empty() && !std::ranges::is_permutation(former, shape.key))
    throw records::Malformed{"it changes the key after the stream's first records, so name one with --key"};
  shape.sends_all = shape.sends_all && message.value("bookmark_properties", Json()).empty();
}

// A table without rows has none to replace, so its first version goes in as it comes.
void Stream::begin_version(std::string_view version) {
  if (start_.is_new && start_.version.empty()) start_.version = version;
  if (version == start_.version || version == next_version_) return;
  settle_next();
  next_version_ = version;
}

// Records of a version that is not activated are changes like any other. The target cannot tell them from older rows,
// so if the tap goes on with that version later, it replaces nothing.
void Stream::settle_next() {
  if (next_.size() > 0) start_.version = next_version_;
  next_version_.clear();
  std::exchange(next_, RecordSpool(file_)).into_scan("", {})([this](records::Records& records) {
    auto remark = records.remarks.begin();
    for (size_t i = 0; i < records.entries.size(); ++i) {
      const bool is_deleted = remark != records.remarks.end() && remark->row == i;
      spool_.add(records.entries[i].line, records[i], is_deleted);
      if (is_deleted) ++remark;
    }
  });
}

void Stream::add(std::string_view record, std::string_view version, records::JsonReader& reader) {
  if (!start_.is_taken) {
    ++passed_over_;
    return;
  }
  if (!version.empty()) begin_version(version);
  cells_.clear();
  arena_.clear();
  simdjson::ondemand::document& document = reader.open(record);
  members_.read(or_malformed(document.get_object()), cells_, [&](size_t /*place*/, simdjson::ondemand::value value) {
    return records::json_cell(value, document, arena_);
  });
  const bool is_deleted = cells_[0].form() > Form::Null && !cells_[0].text().empty();
  // One without a version belongs to the latest.
  const bool is_next = !next_version_.empty() && (version.empty() || version == next_version_);
  (is_next ? next_ : spool_).add(++number_, std::span(cells_).subspan(1), is_deleted);
}

void Stream::activate(std::string_view version) {
  if (!start_.is_taken) return;
  begin_version(version);
  if (version == start_.version) return;
  start_.version = std::exchange(next_version_, "");
  if (!is_replaced_) replaced_.emplace(std::move(spool_));
  spool_ = std::exchange(next_, RecordSpool(file_));
  is_replaced_ = true;
}

void Stream::mark() {
  marked_ = spool_.size();
  marked_version_ = start_.version;
}

void Stream::go_back_to_mark() {
  if (replaced_) spool_ = std::move(*replaced_);
  spool_.keep_first(marked_);
  next_ = RecordSpool(file_);
  start_.version = marked_version_;
}

void Stream::end(bool is_complete) {
  settle_next();
  is_whole_ = start_.is_taken && (is_complete || is_replaced_ || (repeats() && number_ == spool_.size()));
}

std::vector<std::string> Stream::columns() const {
  std::vector<std::string> names = start_.shape.columns;
  names.insert(names.end(), members_.names().begin() + 1, members_.names().end());
  return names;
}

void Stream::turn_to(RecordSpool::SharedFile file) {
  file_ = std::move(file);
  passed_over_ = 0;
  if (spool_.size() == 0) spool_ = RecordSpool(file_);
  if (next_.size() == 0) next_ = RecordSpool(file_);
}

std::optional<records::Readable> Stream::take_table(Briefing& briefing, std::vector<std::string>& notes) {
  const Shape& shape = start_.shape;
  const std::vector<std::string> names(members_.names().begin() + 1, members_.names().end());
  RecordSpool spool = std::exchange(spool_, RecordSpool(file_));
  marked_ = 0;
  if (is_whole_) {
    std::vector<size_t> key = records::key_cells(start_.named_key, start_.name, names);
    spool = spool.folded(key.empty() ? records::key_cells(shape.key, start_.name, names) : key,
                         briefing.options().memory_bytes / 2);
  }
  const records::Outline outline{.name = start_.name,
                                 .expected = shape.types,
                                 .key = shape.key,
                                 .columns = shape.columns,
                                 .is_incremental = !std::exchange(is_whole_, false)};
  return records::infer_table(outline, std::move(spool).into_scan(start_.name.name + ", record ", names), briefing,
                              notes);
}

}  // namespace syncline::singer
