#include "adapter/pull.h"

#include <fmt/core.h>

#include <unordered_set>

#include "base/strings.h"
#include "data/row_codec.h"
#include "data/temporal.h"
#include "drivers/records/json_cells.h"

namespace syncline::adapter {
namespace {

namespace json = simdjson::ondemand;
using records::Cell;
using records::Form;
using records::Malformed;
using records::or_malformed;

constexpr size_t kDeletionPageBytes = size_t{1} << 16U;

class PageReader {
 public:
  explicit PageReader(const Structure& structure) : structure_(structure), names_(structure.field_names()) {}

  // Gives the page's `next` as it is written. Throws ErrorKind::Usage.
  std::string read(std::string_view page, std::uint64_t first_number, records::Records& records) {
    records.clear();
    records.origin = structure_.name + ", record ";
    records.names = names_;
    records.bytes.append(page);
    records.bytes.room(simdjson::SIMDJSON_PADDING);
    try {
      json::document document = or_malformed(
          parser_.iterate(records.bytes.view().data(), page.size(), page.size() + simdjson::SIMDJSON_PADDING));
      std::string next;
      bool has_records = false;
      for (auto member : or_malformed(document.get_object())) {
        const std::string_view name = or_malformed(member.unescaped_key());
        json::value value = or_malformed(member.value());
        if (name == "next") next = trimmed(or_malformed(simdjson::to_json_string(value)));
        if (name != "records") continue;
        has_records = true;
        for (auto record : or_malformed(value.get_array())) {
          add(or_malformed(std::move(record)), document, records);
          records.end_record(first_number + records.entries.size());
        }
      }
      // A page that is silent on more is not known to be the last.
      if (!has_records || next.empty()) throw Malformed{"it needs both records and next"};
      return next;
    } catch (const Malformed& malformed) {
      throw Error(ErrorKind::Usage, malformed.cause);
    }
  }

 private:
  void add(json::value record, json::document& document, records::Records& records) {
    const size_t first = records.cells.size();
    if (record.raw_json_token().starts_with('[')) {
      for (auto value : or_malformed(record.get_array()))
        records.cells.push_back(records::json_cell(or_malformed(std::move(value)), document, records.arena));
      if (records.cells.size() - first != names_.size())
        throw Malformed{"a record has more or fewer values than there are fields"};
    } else {
      records.cells.resize(first + names_.size());
      size_t place = SIZE_MAX;
      for (auto member : or_malformed(record.get_object())) {
        const std::string_view name = or_malformed(member.unescaped_key());
        if (++place >= names_.size() || names_[place] != name) place = std::ranges::find(names_, name) - names_.begin();
        if (place == names_.size()) throw Malformed{"a record has a field that its structure lacks"};
        records.cells[first + place] = records::json_cell(or_malformed(member.value()), document, records.arena);
      }
    }
    const Cell& id = records.cells[first + structure_.id];
    const bool is_scalar = id.form() == Form::Number || id.form() == Form::String;
    if (!is_scalar || (!structure_.has_text_ids && !parse_number<std::int64_t>(id.text())))
      throw Malformed{"a record has no id, or one of the wrong type"};
    if (structure_.modified) trim_time(records.cells[first + *structure_.modified], records.arena);
  }

  // Many languages write nanoseconds.
  static void trim_time(Cell& cell, Arena& arena) {
    constexpr size_t kSecondsEnd = 19;
    const std::string_view text = cell.text();
    if (cell.form() != Form::String || text.size() <= kSecondsEnd + 8 || text[kSecondsEnd] != '.') return;
    const size_t end = text.find_first_not_of("0123456789", kSecondsEnd + 1);
    if (end > kSecondsEnd + 7 && end < text.size())
      cell = {Form::String, arena.keep(std::string(text.substr(0, kSecondsEnd + 7)).append(text.substr(end)))};
  }

  const Structure& structure_;
  std::vector<std::string> names_;
  json::parser parser_;
};

// Tells a page that comes again, as from an adapter that ignores the token.
class PageTokens {
 public:
  void add(const std::string& token) {
    if (!seen_.insert(hash_64(token)).second) throw Error(ErrorKind::Usage, "it gives a page that it gave before");
  }

 private:
  std::unordered_set<std::uint64_t> seen_;
};

}  // namespace

Json Cursor::json() const {
  return {{"clock", clock}, {"whole_time", whole_time}, {"serial", serial}, {"layout", layout}};
}

std::optional<Cursor> Cursor::from(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Cursor{json.at("clock"), json.at("whole_time"), json.at("serial"), json.at("layout")};
}

std::optional<std::int64_t> modified_in(const Structure& structure, std::span<const Cell> record) {
  return structure.modified ? temporal::parse_timestamp(record[*structure.modified].text(), true) : std::nullopt;
}

Pull::Pull(Adapter& adapter, Structure structure, const Request& request, Cancellation& cancellation)
    : adapter_(adapter), structure_(std::move(structure)) {
  const AdapterConfig config = adapter.parameters.config();
  const std::int64_t now = temporal::now();
  const Ledger ledger = adapter.ledger(structure_.name);
  began_ = now;
  cursor_ = {
      request.clock, now, ledger.last_serial(),
      hash_64(fmt::format("{} {} {}", structure_.layout(), adapter.parameters.fingerprint(), ledger.note("doubt")))};
  const std::optional<Cursor>& since = request.since;
  Json after;
  if (since && structure_.modified && since->layout == cursor_.layout && since->clock <= request.clock &&
      since->serial <= cursor_.serial &&
      std::abs(now - since->whole_time) < config.whole_read_seconds * temporal::kMicrosPerSecond) {
    const std::string from = iso_time(since->clock - config.overlap_seconds * temporal::kMicrosPerSecond - 1);
    is_whole_ = !fetch_deletions(*since, from, cancellation);
    if (!is_whole_) std::tie(after, cursor_.whole_time) = std::pair(from, since->whole_time);
  }
  fetch_records(after, request.page_size, cancellation);
}

// Gives false if the adapter cannot tell.
bool Pull::fetch_deletions(const Cursor& since, const std::string& after, Cancellation& cancellation) {
  Buffer page;
  const auto turn = [&] {
    if (page.size() > 0) deletions_.push_back(file_.add(page.view()));
    page.clear();
  };
  const auto add = [&](std::string_view id) {
    encode_row(page, {{Value::of_text(id)}});
    if (page.size() > kDeletionPageBytes) turn();
  };
  Json request{{"structure", structure_.name}, {"after", after}, {"page", nullptr}};
  PageTokens tokens;
  const int held_before = adapter_.held_searches;
  bool can_tell = true;
  try {
    do {
      adapter_.ask("getDeletedIds", request, cancellation, [&](const Json& result) {
        if (!result.at("ids").is_array()) throw Error(ErrorKind::Usage, "ids is no list");
        for (const Json& id : result.at("ids")) add(structure_.id_in(id));
        tokens.add(json_text(request["page"] = result.at("next")));
      });
    } while (!request["page"].is_null());
  } catch (const Error& error) {
    if (error.code() != kUnsupported && adapter_.held_searches == held_before) throw;
    can_tell = false;
  }
  // A whole read has the guard, and --max-delete.
  if (!can_tell || adapter_.held_searches != held_before) {
    deletions_.clear();
    return false;
  }
  const Ledger ledger = adapter_.ledger(structure_.name);
  cursor_.serial = ledger.last_serial();
  ledger.each_deletion(since.serial, cursor_.serial, [&](std::string_view id) {
    if (structure_.has_text_ids || parse_number<std::int64_t>(id)) add(id);
  });
  turn();
  return true;
}

void Pull::fetch_records(const Json& after, std::int64_t page_size, Cancellation& cancellation) {
  std::string start = json_text({{"structure", structure_.name}, {"after", after}, {"limit", page_size}});
  start.pop_back();
  PageReader reader(structure_);
  records::Records records;
  PageTokens tokens;
  std::string next = "null";
  do {
    const std::string page = adapter_.call("getRecords", fmt::format(R"({},"page":{}}})", start, next), cancellation);
    try {
      next = reader.read(page, 1, records);
      tokens.add(json_text(parse_json(next)));
    } catch (...) {
      adapter_.blame("getRecords");
    }
    if (!records.entries.empty()) pages_.push_back(file_.add(page));
  } while (next != "null");
}

void Pull::scan(const records::TakeRecords& take) const {
  records::Records records;
  for (const std::uint64_t place : deletions_) {
    records.clear();
    records.origin = structure_.name + ", deletion ";
    records.names = structure_.field_names();
    records.bytes.append(file_.read(place));
    for (const char* at = records.bytes.view().begin(); at != records.bytes.view().end();) {
      Value id;
      decode_row(at, {&id, 1});
      records.cells.resize(records.cells.size() + records.names.size());
      records.cells[records.cells.size() - records.names.size() + structure_.id] = {
          structure_.has_text_ids ? Form::String : Form::Number, id.bytes()};
      records.remarks.push_back({.row = records.entries.size(), .is_deleted = true});
      records.end_record(records.entries.size() + 1);
    }
    take(records);
  }
  PageReader reader(structure_);
  std::uint64_t number = 1;
  for (const std::uint64_t place : pages_) {
    reader.read(file_.read(place), number, records);
    number += records.entries.size();
    take(records);
  }
}

void Pull::remember() const {
  Ledger ledger = adapter_.ledger(structure_.name);
  const std::int64_t now = temporal::now();
  const bool has_deletions = ledger.last_serial() > 0;
  std::uint64_t count = 0;
  scan([&](records::Records& records) {
    for (size_t i = 0; records.remarks.empty() && i < records.entries.size(); ++i) {
      const std::string_view id = records[i][structure_.id].text();
      const std::optional<std::int64_t> modified = modified_in(structure_, records[i]);
      ++count;
      ledger.add_known(stored_id(structure_, id), modified, now);
      if (has_deletions) ledger.note_return(id, modified, cursor_.serial);
    }
  });
  if (!is_whole_ || !structure_.modified || ledger.count_live() == count) return;
  ledger.sweep(began_, cursor_.clock, [&](const std::function<void(Value)>& take) {
    scan([&](records::Records& records) {
      for (size_t i = 0; i < records.entries.size(); ++i) take(stored_id(structure_, records[i][structure_.id].text()));
    });
  });
}

}  // namespace syncline::adapter
