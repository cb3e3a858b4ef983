#include "sync/hiding.h"

#include <fmt/core.h>

#include "base/error.h"
#include "sync/columns.h"
#include "sync/settings.h"

namespace syncline {
namespace {

enum class Rule : std::uint8_t { None, Mask, Drop };

// Also for a column that the source does not have.
Rule rule_for(const TablePlan& plan, const std::string& column, const std::string& default_schema) {
  const TableOptions given = TableOptions::from(plan.record.settings);
  const auto names_it = [&](const std::string& entry) {
    return names_column(entry, plan.source.name, column, default_schema);
  };
  if (std::ranges::any_of(given.masks, [&](const auto& entry) { return names_it(entry.first); })) return Rule::Mask;
  return std::ranges::any_of(given.drop_columns, names_it) ? Rule::Drop : Rule::None;
}

// A rename keeps a column's place, and a column that then takes the old name comes last.
const Column* stand_in_for(const TablePlan& plan, const std::string& name) {
  const std::vector<std::string>& earlier = plan.record.source_columns;
  const std::vector<Column>& now = plan.source.columns;
  const auto is_new = [&](const Column& column) { return std::ranges::count(earlier, column.name) == 0; };
  const size_t place = std::ranges::find(earlier, name) - earlier.begin();
  if (place >= std::min(earlier.size(), now.size()) || !is_new(now[place])) return nullptr;
  return std::all_of(std::ranges::find(now, name, &Column::name) + 1, now.end(), is_new) ? &now[place] : nullptr;
}

}  // namespace

void stop_if_hidden_column_moved(const TablePlan& plan, const std::string& default_schema) {
  for (const std::string& name : plan.record.hidden) {
    const Rule rule = rule_for(plan, name, default_schema);
    if (rule == Rule::None) continue;
    const char* kind = rule == Rule::Mask ? "masked" : "dropped";
    if (plan.source.column(name) == nullptr) {
      throw Error(ErrorKind::Failed,
                  fmt::format("the {} column {} is gone from the source, and may have been renamed", kind, name),
                  fmt::format("Hide it under its new name if it has one, and take back the old rule: {}",
                              rule == Rule::Mask ? "--mask " + name + "=" : "--drop-columns ''"));
    }
    const Column* other = stand_in_for(plan, name);
    if (other != nullptr && !plan.approved && plan.options.columns.empty() &&
        rule_for(plan, other->name, default_schema) == Rule::None) {
      throw Error(ErrorKind::Failed,
                  fmt::format("the {} column {} may have been renamed to {}", kind, name, other->name),
                  "Hide that column too or, if it is a new one, run once with --reload.");
    }
  }
}

void stop_if_renamed_from(const TablePlan& plan, const std::vector<const TableRecord*>& vanished) {
  if (plan.before || plan.approved) return;
  for (const TableRecord* record : vanished) {
    const auto shown = [&](const std::string& name) {
      return plan.record.column(name) != nullptr && plan.mask_of(name).empty();
    };
    const auto present = [&](const std::string& name) { return plan.source.column(name) != nullptr; };
    const bool unfiltered = (record->settings.contains("where") && plan.options.where.empty()) ||
                            (record->settings.contains("columns") && plan.options.columns.empty());
    if (std::ranges::any_of(record->hidden, shown) ||
        (unfiltered && std::ranges::all_of(record->source_columns, present))) {
      throw Error(
          ErrorKind::Failed,
          fmt::format("it may be {} renamed, and would show what was hidden there", record->source_table.display()),
          "Give it the same masks and filters or, if it is another table, run once with --reload.");
    }
  }
}

void scrub_unfed_columns(TablePlan& plan, const std::string& default_schema) {
  for (const std::string& name : plan.adopts ? plan.options.drop_columns : std::vector<std::string>()) {
    plan.record.retired.push_back({.source = name, .target = styled(name, plan.options.names)});
  }
  for (ColumnRecord& retired : plan.record.retired) {
    if (retired.treatment == "emptied" || rule_for(plan, retired.source, default_schema) == Rule::None) continue;
    retired.treatment = "emptied";
    plan.scrubbed.insert(retired.target);
  }
}

}  // namespace syncline
