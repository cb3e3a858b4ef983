#include "drivers/records/inference.h"

#include <fmt/format.h>

#include <deque>
#include <unordered_map>

#include "base/channel.h"
#include "base/thread_group.h"
#include "compare/distinct.h"
#include "data/row_codec.h"
#include "drivers/records/profile.h"
#include "drivers/records/typed_read.h"

namespace syncline::records {
namespace {

// The records are split on one thread while their cells are looked at on another.
void scan_ahead(const Scan& scan, const TakeRecords& take) {
  struct Stopped {};
  Channel<Records> channel(2);
  ThreadGroup reader([&] { channel.close(); });
  reader.start([&] {
    scan([&](Records& records) {
      if (!channel.send(records)) throw Stopped();
    });
    channel.close();
  });
  for (Records records; channel.receive(records);) take(records);
  reader.join();
}

// What all that speak agree on.
template <class Choice>
std::optional<Choice> unanimous(const std::vector<std::optional<Choice>>& voices) {
  std::optional<Choice> choice;
  for (const std::optional<Choice>& voice : voices) {
    if (voice && choice && voice != choice) return std::nullopt;
    if (voice) choice = voice;
  }
  return choice;
}

class Inference {
 public:
  Inference(const Outline& outline, Briefing& briefing, std::vector<std::string>& notes)
      : outline_(outline),
        briefing_(briefing),
        notes_(notes),
        options_(briefing.options_of(outline.name)),
        recalled_(briefing.recall(outline.name)),
        wanted_key_(options_.key.empty() ? outline.key : options_.key),
        distinct_(briefing.options().memory_bytes / 2) {
    if (wanted_key_.empty() && !recalled_.target_columns.empty()) wanted_key_ = recalled_.key;
  }

  std::optional<Readable> run(const Scan& scan) {
    if (!outline_.has_fixed_columns) add_recalled_columns();
    for (const std::string& name : outline_.columns) place_of(name);
    scan_ahead(scan, [this](const Records& records) { take(records); });
    if (names_.empty()) add_recalled_columns();
    if (names_.empty() && !first_flaw_.empty()) throw Error(ErrorKind::Failed, first_flaw_);
    if (names_.empty()) return std::nullopt;
    Table table{.name = outline_.name, .is_counted = true, .estimated_rows = records_};
    const Conventions conventions = find_conventions();
    std::map<std::string, Reading> readings;
    for (size_t i = 0; i < names_.size(); ++i) {
      const Reading& reading = readings[names_[i]] = choose(i, conventions);
      table.columns.push_back({.name = names_[i], .type = reading.type});
    }
    add_key(table, readings);
    return Readable{std::move(table), [scan, readings](const ReadRequest& request, const BatchSink& sink) {
                      read_typed(scan, readings, request, sink);
                    }};
  }

 private:
  struct Facts {
    Profile profile;
    std::optional<CellReader> inherited;  // for as long as all cells fit
  };

  void add_recalled_columns() {
    for (const Column& column : recalled_.columns) place_of(column.name);
  }

  size_t place_of(const std::string& name) {
    const auto [entry, is_new] = places_.emplace(name, names_.size());
    if (!is_new) return entry->second;
    if (names_.size() == kMostColumns)
      throw Error(ErrorKind::Failed, fmt::format("{} has more than {} columns", outline_.name.display(), kMostColumns));
    const auto former = std::ranges::find(recalled_.columns, name, &Column::name);
    const auto declared = outline_.declared.find(name);
    const std::string former_type = former == recalled_.columns.end() ? "" : former->type.native;
    const std::optional<Type> wanted = briefing_.wanted_type(outline_.name, name);
    Facts& facts = facts_.emplace_back(
        Facts{{former_type, wanted ? std::optional(wanted->kind) : std::nullopt,
               declared == outline_.declared.end() ? std::nullopt : std::optional(declared->second)}});
    if (outline_.inherited.contains(name))
      facts.inherited.emplace(Reading{.type = outline_.inherited.at(name), .is_inherited = true});
    const auto expected = outline_.expected.find(name);
    if (expected != outline_.expected.end() && !wanted &&
        (former_type.empty() || former_type == expected->second.native))
      facts.inherited.emplace(Reading{.type = expected->second});
    names_.push_back(name);
    return entry->second;
  }

  void take(const Records& records) {
    std::vector<Facts*> facts;
    facts.reserve(records.names.size());
    for (const std::string& name : records.names) facts.push_back(&facts_[place_of(name)]);
    const std::vector<size_t> key = key_cells(wanted_key_, outline_.name, records.names);
    has_all_keys_ = has_all_keys_ && (!key.empty() || records.entries.empty());
    delimiter_ = records.delimiter;
    std::ranges::copy(records.notes, std::back_inserter(notes_));
    records_ += records.entries.size();
    Arena arena;
    auto remark = records.remarks.begin();
    for (size_t record = 0; record < records.entries.size(); ++record) {
      const Batch::Remark* own = remark != records.remarks.end() && remark->row == record ? &*remark++ : nullptr;
      const std::span<const Cell> cells = records[record];
      if (own != nullptr && own->is_deleted && !outline_.is_incremental) {
        --records_;
        continue;
      }
      if (has_all_keys_ && !outline_.is_incremental && !outline_.is_key_distinct) add_key_of(cells, key);
      if (own != nullptr && !own->is_deleted) {
        if (first_flaw_.empty()) first_flaw_ = own->cause;
        ++flaws_;
        continue;
      }
      for (size_t i = 0; i < cells.size(); ++i) {
        facts[i]->profile.add(cells[i]);
        std::optional<CellReader>& inherited = facts[i]->inherited;
        if (inherited && !inherited->read(cells[i], arena)) inherited.reset();
      }
    }
  }

  void add_key_of(std::span<const Cell> cells, const std::vector<size_t>& key) {
    std::uint64_t hash = 0;
    for (const size_t cell : key) {
      if (cell >= cells.size() || cells[cell].form() <= Form::Null) return;  // it is a reject
      hash = hash * 0x9E3779B97F4A7C15U + hash_64(cells[cell].text());
    }
    distinct_.add(hash);
  }

  [[nodiscard]] Conventions find_conventions() const {
    std::vector<std::optional<char>> marks;
    std::vector<std::optional<bool>> orders;
    bool quotes_text = false;
    for (const Facts& facts : facts_) {
      marks.push_back(facts.profile.decimal_mark());
      orders.push_back(facts.profile.day_first());
      quotes_text = quotes_text || facts.profile.has_needless_quotes();
    }
    const Spelling& given = options_.spelling;
    return {given.decimal_mark ? given.decimal_mark : unanimous(marks),
            given.day_first ? given.day_first : unanimous(orders),
            given.decimal_mark.has_value(),
            given.day_first.has_value(),
            delimiter_,
            quotes_text};
  }

  Reading choose(size_t column, const Conventions& conventions) {
    const std::string& name = names_[column];
    if (const std::optional<CellReader>& inherited = facts_[column].inherited) return inherited->reading();
    Profile::Choice choice = facts_[column].profile.choose(conventions, records_ - flaws_);
    const std::string place = fmt::format("column {} of {}", name, outline_.name.display());
    if (!choice.doubt.empty()) {
      throw Error(ErrorKind::Usage, fmt::format("{} is ambiguous: {}", place, choice.doubt),
                  fmt::format("{} To keep it as it is written, give --type '{}=text'.", choice.advice, name));
    }
    if (!choice.advice.empty() && recalled_.columns.empty()) notes_.push_back(place + ": " + choice.advice);
    return choice.reading;
  }

  // A key that is known to be distinct lets a first load take the bulk path.
  void add_key(Table& table, const std::map<std::string, Reading>& readings) {
    const std::vector<std::string>& names = wanted_key_.empty() && records_ == 0 ? recalled_.key : wanted_key_;
    Index key{.unique = !outline_.is_incremental && has_all_keys_, .primary = true};
    for (const size_t cell : key_cells(names, outline_.name, names_)) {
      key.columns.push_back(names_[cell]);
      key.unique =
          key.unique && (outline_.is_key_distinct || facts_[cell].profile.keeps_cells_apart(readings.at(names_[cell])));
    }
    key.unique = key.unique && distinct_.all_differ();
    if (!key.columns.empty()) table.indexes.push_back(std::move(key));
  }

  const Outline& outline_;
  Briefing& briefing_;
  std::vector<std::string>& notes_;
  const TableOptions options_;
  const Briefing::Recollection recalled_;
  std::vector<std::string> wanted_key_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> places_;
  std::deque<Facts> facts_;
  DistinctCheck distinct_;
  bool has_all_keys_ = true;
  char delimiter_ = 0;
  std::uint64_t records_ = 0;
  std::uint64_t flaws_ = 0;
  std::string first_flaw_;
};

}  // namespace

std::optional<Readable> infer_table(const Outline& outline, const Scan& scan, Briefing& briefing,
                                    std::vector<std::string>& notes) {
  return Inference(outline, briefing, notes).run(scan);
}

}  // namespace syncline::records
