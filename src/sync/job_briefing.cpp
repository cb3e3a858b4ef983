#include "sync/job_briefing.h"

#include "base/strings.h"
#include "sync/columns.h"
#include "sync/scan_state.h"
#include "sync/settings.h"

namespace syncline {

JobBriefing::JobBriefing(const SyncOptions& options, Planner& planner, const Selection& selection, Target& target,
                         Bookmark* bookmark, PartitionMarks& marks)
    : Briefing(options), planner_(planner), selection_(selection), target_(target), bookmark_(bookmark), marks_(marks) {
  if (bookmark == nullptr) return;
  const auto has_lost = [this](const TableName& table) { return selection_.takes(table) && !is_whole(table); };
  const auto wants = [this](const TableName& table) { return selection_.takes(table); };
  if (options.reload || std::ranges::any_of(bookmark->fed(), has_lost) ||
      std::ranges::any_of(bookmark->passed_over(), wants))
    bookmark->start_afresh();
}

bool JobBriefing::is_whole(const TableName& table) {
  if (is_whole_.contains(table)) return is_whole_[table];
  const TableRecord* record = planner_.record_of(table);
  const Table* existing = planner_.existing(table);
  if (record == nullptr || existing == nullptr) return false;
  const std::vector<StoredStream> streams = target_.store().streams(record->id());
  return is_whole_[table] = !streams.empty() && (ScanState::decode(streams[0].checkpoint).rows() == 0 ||
                                                 target_.holds_rows(existing->name, ""));
}

TableOptions JobBriefing::options_of(const TableName& table) { return TableOptions::from(planner_.settings_of(table)); }

std::vector<TableName> JobBriefing::fed_tables() const {
  std::vector<TableName> tables;
  std::ranges::transform(planner_.records(), std::back_inserter(tables), &TableRecord::source_table);
  return tables;
}

Briefing::Recollection JobBriefing::recall(const TableName& table) {
  Recollection recollection;
  const TableRecord* record = planner_.record_of(table);
  const Table* existing = planner_.existing(table);
  if (existing != nullptr && (record == nullptr || !record->created)) {
    std::ranges::copy_if(existing->columns, std::back_inserter(recollection.target_columns), [](const Column& column) {
      return !column.name.starts_with(kOwnPrefix) && !column.generated;
    });
    const Index* key = existing->natural_key();
    if (key != nullptr) recollection.key = key->columns;
  }
  if (record == nullptr) return recollection;
  recollection.key = record->key;
  const bool keeps_types = !options().reload && (existing != nullptr || target_.outlet() != nullptr);
  for (const std::string& name : record->source_columns) {
    const ColumnRecord* column = record->column(name);
    recollection.columns.push_back(
        {.name = name, .type = {.native = column != nullptr && keeps_types ? column->source_type : ""}});
  }
  return recollection;
}

std::optional<Type> JobBriefing::wanted_type(const TableName& table, const std::string& column) {
  const TableOptions options = options_of(table);
  std::string name = styled(column, options.names);
  for (const auto& [entry, type] : options.types) {
    if (names_column(entry, table, column, "")) return target_.schema().named_type(type);
  }
  for (const auto& [entry, other] : options.renames) {
    if (names_column(entry, table, column, "")) name = other;
  }
  const TableRecord* record = planner_.record_of(table);
  const Table* existing = planner_.existing(table);
  if (existing == nullptr || (record != nullptr && record->created)) return std::nullopt;
  const auto key = [this](const std::string& each) { return target_.schema().name_key(NameUse::Column, each); };
  const auto found = std::ranges::find(existing->columns, key(name), [&](const Column& c) { return key(c.name); });
  return found == existing->columns.end() ? std::nullopt : std::optional(found->type);
}

const TableRecord* JobBriefing::record_with_ids(const TableName& table) {
  if (bookmark_ == nullptr || options().reload || !is_whole(table)) return nullptr;
  if (!known_) known_.emplace(target_);
  return planner_.record_of(table);
}

bool JobBriefing::is_known(const TableName& table, const std::string& id) {
  const TableRecord* record = record_with_ids(table);
  return record != nullptr && known_ && known_->has(record->id(), id);
}

std::vector<std::string> JobBriefing::known_ids(const TableName& table, std::int64_t known_before) {
  const TableRecord* record = record_with_ids(table);
  return record == nullptr || !known_ ? std::vector<std::string>() : known_->list(record->id(), known_before);
}

std::string JobBriefing::target_name() { return target_.identity().database + " " + target_.identity().instance; }

Positions JobBriefing::take_over(const std::vector<Partition>& partitions, bool fences) {
  if (bookmark_ == nullptr) return {};
  std::set<TableName> seen;
  for (const Partition& partition : partitions) {
    const TableRecord* record = planner_.record_of(partition.table);
    if (record != nullptr && !options().dry_run && seen.insert(partition.table).second &&
        marks_.rewind_if_lost(target_, *record, planner_.existing(partition.table)))
      has_rewound_ = true;
  }
  return marks_.take_over(target_, partitions, fences && !options().dry_run);
}

}  // namespace syncline
