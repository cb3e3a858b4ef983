#include "sync/capture_plan.h"

#include <fmt/format.h>

#include <regex>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "sync/settings.h"

namespace syncline {
namespace {

bool can_be_cursor(const Type& type) {
  const bool is_finer_time = type.kind == Kind::Other && type.precision > 6;
  return type.loose || type.is_dated() || is_finer_time || type.kind == Kind::Integer || type.kind == Kind::Decimal ||
         type.kind == Kind::Float;
}

void choose_cursor(TablePlan& plan, const std::string& default_schema) {
  const std::vector<Column>& columns = plan.source.columns;
  if (plan.options.cursors.empty()) {
    throw Error(ErrorKind::Usage, "--capture cursor needs a last-modified column",
                "Name it with --cursor. syncline inspect suggests some.");
  }
  for (const std::string& entry : plan.options.cursors) {
    const auto found = std::ranges::find_if(columns, [&](const Column& column) {
      return names_column(entry, plan.source.name, column.name, default_schema) &&
             (entry.ends_with(column.name) || plan.source.column(entry) == nullptr);
    });
    if (found == columns.end()) continue;
    if (!can_be_cursor(found->type)) {
      throw Error(ErrorKind::Usage, fmt::format("its cursor {} is of type {}", found->name, found->type.native),
                  "Name a timestamp, a date or a number.");
    }
    plan.capture.cursor = *found;
    return;
  }
  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &Column::name);
  const std::string nearest = did_you_mean(plan.options.cursors[0], names);
  fall_back_to_scan(plan, fmt::format("it has no column {}", fmt::join(plan.options.cursors, " or ")));
  if (!nearest.empty()) plan.notes.back() += ". " + nearest;
}

bool merges_text_keys(const TablePlan& plan) {
  const Mapping mapping(plan);
  return !mapping.unique_keys && std::ranges::all_of(mapping.destination.key, [&](size_t cell) {
    const Type& type = mapping.source_columns[cell].type;
    return !type.loose && type.kind != Kind::Json && plan.mask_of(mapping.source_columns[cell].name).empty();
  });
}

}  // namespace

void fall_back_to_scan(TablePlan& plan, const std::string& reason) {
  plan.capture = {};
  plan.notes.push_back("it uses scan, since " + reason);
}

void choose_capture(TablePlan& plan, Source& source, const std::string& default_schema) {
  const Capture mode = plan.capture.mode = plan.options.wanted_capture();
  if (mode == Capture::Scan) return;
  const bool has_triggers = source.installer() != nullptr &&
                            (mode == Capture::Stamp ? source.cursors() != nullptr : source.feed() != nullptr);
  const bool is_direct = mode == Capture::Cursor ? source.cursors() != nullptr : source.log() != nullptr;
  const bool possible = mode == Capture::Cursor || mode == Capture::Log ? is_direct : has_triggers;
  const auto may_be_null = [&](const std::string& name) {
    return plan.source.column(name)->nullable && !plan.source.column(name)->type.loose;
  };
  if (!possible) {
    fall_back_to_scan(plan, fmt::format("the source has no {} capture", name_of(mode)));
  } else if (plan.record.key.empty()) {
    fall_back_to_scan(plan, "it has no key");
  } else if (mode == Capture::Cursor) {
    choose_cursor(plan, default_schema);
  } else if (!plan.source.enforces(plan.record.key) || std::ranges::any_of(plan.record.key, may_be_null)) {
    fall_back_to_scan(plan, "the source lets its key repeat or be NULL");
  } else if (merges_text_keys(plan)) {
    fall_back_to_scan(plan, "two of its keys can become one in the target's type");
  } else if (mode != Capture::Stamp && !depends_only_on_row(plan.options.where, plan.source)) {
    plan.capture.blind_spot = "its --where can take other rows although none has changed";
  }
}

std::vector<std::string> cursor_candidates(const Table& table) {
  static const std::regex changed(
      "(^|_)(updated?|modified|modify|changed?|edited|mtime|lastmod|lastmodified|lastupdated?|modstamp|"
      "rowversion|revision)(_|$)");
  std::vector<std::string> names;
  for (const Column& column : table.columns) {
    const std::string words = snake_case(column.name);
    const bool named = std::regex_search(words, changed) && !words.ends_with("_by") && !words.ends_with("_id");
    if (!can_be_cursor(column.type) || !(named || column.self_updating)) continue;
    names.insert(column.self_updating ? names.begin() : names.end(), column.name);
  }
  return names;
}

bool depends_only_on_row(const std::string& filter, const Table& table) {
  static const std::set<std::string, std::less<>> pure = {
      "and",   "or",    "not",  "in",   "is",     "null", "like",     "ilike",    "between",
      "true",  "false", "case", "when", "then",   "else", "end",      "distinct", "from",
      "lower", "upper", "abs",  "mod",  "length", "trim", "coalesce", "substr",   "date"};
  static const std::set<std::string, std::less<>> clocks = {"now", "today", "yesterday", "tomorrow"};
  const auto in_word = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '@' || (c & 0x80) != 0;
  };
  const std::string text = lowercase(filter);
  bool quoted = false;
  for (auto at = text.begin(); at != text.end();) {
    const auto end = std::find_if_not(at, text.end(), in_word);
    if (end == at) {
      quoted = quoted != (*at == '\'');
      if (*at == '\\' || (!quoted && *at == '(' && at + 1 != text.end() && at[1] == ')')) return false;
      ++at;
      continue;
    }
    const std::string_view word(std::exchange(at, end), end);
    const bool is_column =
        std::ranges::any_of(table.columns, [&](const Column& c) { return lowercase(c.name) == word; });
    const bool known = std::isdigit(static_cast<unsigned char>(word[0])) != 0 || pure.contains(word) ||
                       (is_column && word != "select" && (end == text.end() || *end != '('));
    if (quoted ? clocks.contains(word) : !known) return false;
  }
  return true;
}

void hide_stamps(std::vector<Table>& tables) {
  for (Table& table : tables) {
    std::erase_if(table.columns, [](const Column& column) { return column.name == kStamp; });
    std::erase_if(table.indexes, [](const Index& index) { return std::ranges::count(index.columns, kStamp) > 0; });
  }
}

}  // namespace syncline
