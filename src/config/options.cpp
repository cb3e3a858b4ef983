#include "config/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <thread>

#include "base/address.h"
#include "base/error.h"
#include "base/strings.h"
#include "config/values.h"

namespace syncline {
namespace {

using Text = std::string_view;
using Shape = OptionSpec::Shape;
using Run = SyncOptions;
using Each = TableOptions;

constexpr Text kDeletes = "soft|hard|ignore";
constexpr std::array kChosenCaptures = {Capture::Scan, Capture::Cursor, Capture::Stamp, Capture::Trigger, Capture::Log};
constexpr Text kCaptures = "scan|cursor|stamp|trigger|log";
constexpr Text kDdl = "replica|full";
constexpr Text kSchemaChanges = "evolve|freeze";
constexpr Text kNames = "keep|lower|snake";

DeleteLimit parse_delete_limit(Text text) {
  if (!text.ends_with('%')) return {.amount = static_cast<double>(parse_count(text, 0))};
  const auto percent = parse_number<double>(text.substr(0, text.size() - 1));
  if (!percent || std::isnan(*percent) || *percent < 0 || *percent > 100)
    throw Error(ErrorKind::Usage, "expected 0% to 100%");
  return {.amount = *percent, .percent = true};
}

size_t parse_memory(Text text) {
  const std::uint64_t bytes = parse_size(text);
  if (bytes < (size_t{4} << 20U)) throw Error(ErrorKind::Usage, "expected at least 4MB");
  return bytes;
}

// Gives the value, which is empty if the column's entry is withdrawn.
Text set_pair(std::map<std::string, std::string>& by_column, Text text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == Text::npos) throw Error(ErrorKind::Usage, "expected a column, = and a value");
  const std::string column(trimmed(text.substr(0, equals)));
  const Text value = text.substr(equals + 1);
  if (!value.empty()) by_column[column] = value;
  return value;
}

void set_mask(Each& table, Text text) {
  const Text rule = set_pair(table.masks, text);
  if (!rule.empty() && rule != "null" && rule != "hash" && !rule.starts_with("constant:")) {
    throw Error(ErrorKind::Usage, "expected null, hash or constant:TEXT");
  }
}

void set_type(Each& table, Text text) {
  const std::string type = lowercase(set_pair(table.types, text));
  if (type.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_ (),[].") != std::string::npos) {
    throw Error(ErrorKind::Usage, "expected a type of the target, such as varchar(80)");
  }
}

void add_names(std::vector<std::string>& names, Text text) {
  std::ranges::move(parse_names(text), std::back_inserter(names));
}

char parse_delimiter(Text text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1 || (text[0] & 0x80) != 0 || text.find_first_of("\"\r\n") == 0)
    throw Error(ErrorKind::Usage, "expected one ASCII character, or tab");
  return text[0];
}

void set_parameter(Run& run, Text text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == Text::npos) throw Error(ErrorKind::Usage, "expected a name, = and a value");
  run.parameters[std::string(text.substr(0, equals))] = text.substr(equals + 1);
}

void add_secret(Run& run, Text name) {
  if (name.find('=') != Text::npos) throw Error(ErrorKind::Usage, "expected only the name of a variable");
  run.secrets.emplace_back(name);
}

constexpr std::array kOptions = {
    OptionSpec{"table", "GLOB", Shape::Repeated,
               "Copy these tables. A view is copied when it is named in full. Default: every base table.",
               [](Run& o, Text v) { o.tables.emplace_back(v); }},
    OptionSpec{"exclude", "GLOB", Shape::Repeated, "Leave these tables out, also in later runs that choose no tables.",
               [](Run& o, Text v) { o.excludes.emplace_back(v); }},
    OptionSpec{"where", "SQL", Shape::One, "Copy only the rows that meet this condition, in the source's SQL.", nullptr,
               [](Each& t, Text v) { t.where = v; }},
    OptionSpec{"columns", "COLUMN[,COLUMN]", Shape::Names, "Copy only these columns.", nullptr,
               [](Each& t, Text v) { t.columns = parse_names(v); }},
    OptionSpec{"drop-columns", "COLUMN[,COLUMN]", Shape::Repeated, "Keep these columns' values out of the target.",
               nullptr, [](Each& t, Text v) { add_names(t.drop_columns, v); }},
    OptionSpec{"mask", "COLUMN=RULE", Shape::PerColumn,
               "Replace a column's values. The rule is null, hash or constant:TEXT.", nullptr, set_mask},
    OptionSpec{"mask-key", "SECRET", Shape::One, "The key of the hash mask. Default: the variable SYNCLINE_MASK_KEY.",
               [](Run& o, Text v) { o.mask_key = v; }},
    OptionSpec{"target-schema", "NAME", Shape::One,
               "Put the tables in this schema. Where the target has no schemas, their names start with NAME__.",
               nullptr, [](Each& t, Text v) { t.target_schema = v; }},
    OptionSpec{"target-table", "NAME", Shape::One, "Give the one chosen table this name.", nullptr,
               [](Each& t, Text v) { t.target_table = v; }},
    OptionSpec{"names", kNames, Shape::One,
               "Spell tables and columns as they are, in lower case or in snake_case. Default: keep.", nullptr,
               [](Each& t, Text v) { t.names = static_cast<NameStyle>(parse_choice(v, kNames)); }},
    OptionSpec{"rename", "COLUMN=NAME", Shape::PerColumn, "Give a column this name.", nullptr,
               [](Each& t, Text v) { set_pair(t.renames, v); }},
    OptionSpec{"type", "COLUMN=TYPE", Shape::PerColumn, "Give a column this type of the target.", nullptr, set_type},
    OptionSpec{"key", "COLUMN[,COLUMN]", Shape::Names,
               "Identify rows by these columns, in each table that has them. Default: the primary key, or a unique key "
               "without NULLs.",
               nullptr, [](Each& t, Text v) { t.key = parse_names(v); }},
    OptionSpec{"transform", "FILE.js", Shape::Path, "Map or drop each row with this script's function transform.",
               nullptr, [](Each& t, Text v) { t.transform = v; }},
    OptionSpec{"payload", "TEXT", Shape::One,
               "Give this text to a script's openReader or openWriter, or this JSON object to a tap as its config.",
               [](Run& o, Text v) { o.payload = v; }},
    OptionSpec{"param", "NAME=VALUE", Shape::PerColumn,
               "Give scripts this value as params.NAME, or put it into a tap's config.", set_parameter},
    OptionSpec{"secret", "VARIABLE", Shape::Repeated,
               "Give scripts this environment variable as secrets.VARIABLE, or put it into a tap's config "
               "under its name in lower case. Keep it out of messages.",
               add_secret},
    OptionSpec{"script-timeout", "DURATION", Shape::One,
               "Stop a script that computes for this long in one call, or reads for 120 times as long. Default: 30s.",
               [](Run& o, Text v) { o.script_seconds = std::max<std::int64_t>(parse_seconds(v), 1); }},
    OptionSpec{"format", kFileFormats, Shape::One,
               "The format of a folder, a stream or a file whose name does not tell. Default: csv, or jsonl for input "
               "that starts with {.",
               nullptr, [](Each& t, Text v) { t.format = static_cast<FileFormat>(parse_choice(v, kFileFormats)); }},
    OptionSpec{"encoding", "NAME", Shape::One,
               "The encoding of a file without a byte-order mark, such as windows-1252. Default: UTF-8.", nullptr,
               [](Each& t, Text v) { t.spelling.encoding = v; }},
    OptionSpec{"delimiter", "CHARACTER", Shape::One,
               "What stands between the fields of a CSV file that is read. Default: a comma, semicolon, tab or |.",
               nullptr, [](Each& t, Text v) { t.spelling.delimiter = parse_delimiter(v); }},
    OptionSpec{"header-line", "N", Shape::One,
               "The line of a CSV file that names its columns, or 0 for none. Default: the first below any title.",
               nullptr, [](Each& t, Text v) { t.spelling.header_line = parse_count(v, 0); }},
    OptionSpec{"decimal-mark", "point|comma", Shape::One, "Read 1.234 and 1,234 with this mark before the fraction.",
               nullptr, [](Each& t, Text v) { t.spelling.decimal_mark = ".,"[parse_choice(v, "point|comma")]; }},
    OptionSpec{"date-order", "dmy|mdy", Shape::One, "Read 03/04/2025 with the day first, or the month.", nullptr,
               [](Each& t, Text v) { t.spelling.day_first = parse_choice(v, "dmy|mdy") == 0; }},
    OptionSpec{"capture", kCaptures, Shape::One,
               "Find changes by comparison, by a last-modified column of yours or of Syncline's, by triggers, or in "
               "the source's log. "
               "Default: scan, or cursor if one is named.",
               nullptr, [](Each& t, Text v) { t.capture = kChosenCaptures.at(parse_choice(v, kCaptures)); }},
    OptionSpec{"cursor", "COLUMN[,COLUMN]", Shape::Names,
               "The last-modified column: a timestamp, a date or a rising number. Each table takes the first that it "
               "has, and one with none uses scan.",
               nullptr, [](Each& t, Text v) { t.cursors = parse_names(v); }},
    OptionSpec{"history-retention", "DURATION", Shape::One,
               "Under trigger capture, keep history for this target while it has been away for at most this long. "
               "Default: 7d.",
               nullptr, [](Each& t, Text v) { t.retention_seconds = parse_seconds(v); }},
    OptionSpec{"follow", "", Shape::Switch, "Keep running, and send changes as they come.",
               [](Run& o, Text v) { o.follow = parse_switch(v); }},
    OptionSpec{
        "reconcile-every", "DURATION", Shape::One,
        "While following, look for deletes and late commits under a cursor, try rejects again, and run a job with "
        "a file or a script, this often. "
        "Default: 20 times as long as that takes, and at least 5s.",
        [](Run& o, Text v) { o.reconcile_seconds = parse_seconds(v); }},
    OptionSpec{"deletes", kDeletes, Shape::One, "Mark, erase or keep a row that has left the source. Default: soft.",
               nullptr, [](Each& t, Text v) { t.deletes = static_cast<Deletes>(parse_choice(v, kDeletes)); }},
    OptionSpec{"purge-deleted-after", "DURATION", Shape::One,
               "Erase rows that have been marked for this long, such as 30d.", nullptr,
               [](Each& t, Text v) { t.purge_after_seconds = parse_seconds(v); }},
    OptionSpec{
        "ddl", kDdl, Shape::One,
        "Create columns, the key and plain indexes; or also defaults, generated keys, and unique and foreign keys, "
        "with hard deletes. Default: replica.",
        nullptr, [](Each& t, Text v) { t.full_ddl = parse_choice(v, kDdl) == 1; }},
    OptionSpec{"schema-changes", kSchemaChanges, Shape::One,
               "Follow a change of the source's definition, or hold the table and show it. Default: evolve.", nullptr,
               [](Each& t, Text v) { t.frozen = parse_choice(v, kSchemaChanges) == 1; }},
    OptionSpec{"reload", "", Shape::Switch,
               "Trust nothing that is remembered of the rows, and make each equal to the source's.",
               [](Run& o, Text v) { o.reload = parse_switch(v); }},
    OptionSpec{"adopt", "", Shape::Switch, "Take over a table that holds rows from elsewhere, by comparison.",
               [](Run& o, Text v) { o.adopt = parse_switch(v); }},
    OptionSpec{"max-delete", "N|N%", Shape::One,
               "Hold a table if this run would delete more of its rows. Default: hold it if it would shrink by more "
               "than half and by more than 1,000 rows.",
               [](Run& o, Text v) { o.max_delete = parse_delete_limit(v); }},
    OptionSpec{"dry-run", "", Shape::Switch, "Show the statements and count the changes, and write nothing.",
               [](Run& o, Text v) { o.dry_run = parse_switch(v); }},
    OptionSpec{"max-rate", "ROWS", Shape::One, "Read at most this many rows a second from the source.",
               [](Run& o, Text v) { o.max_rate = parse_count(v, 1); }},
    OptionSpec{"parallel", "N", Shape::One,
               "Use up to N connections to each side. Default: the number of cores, from 2 to 4; or 12 for 32 or more "
               "tables over a slow link.",
               [](Run& o, Text v) {
                 o.parallel = parse_count(v, 1, 64);
                 o.is_parallel_given = true;
               }},
    OptionSpec{"memory", "SIZE", Shape::One, "Keep rows and comparisons within this much memory. Default: 64MB.",
               [](Run& o, Text v) { o.memory_bytes = parse_memory(v); }},
    OptionSpec{"source-ssh", "DESTINATION", Shape::One, "Reach the source through this ssh host: [USER@]HOST[:PORT].",
               [](Run& o, Text v) { o.source_ssh = v; }},
    OptionSpec{"target-ssh", "DESTINATION", Shape::One, "Reach the target through this ssh host.",
               [](Run& o, Text v) { o.target_ssh = v; }},
};

template <class Check>
void checked(const OptionSpec& spec, Text value, Check check) {
  try {
    check();
  } catch (const Error& error) {
    throw Error(ErrorKind::Usage,
                fmt::format("bad value for {}, '{}': {}", spec.name,
                            spec.name == "secret" ? "..." : without_credentials(std::string(value)), error.what()));
  }
}

Text column_of(Text pair) { return trimmed(pair.substr(0, pair.find('='))); }

}  // namespace

std::string_view name_of(Capture capture) {
  return capture == Capture::Incremental
             ? "incremental"
             : split(kCaptures, '|').at(std::ranges::find(kChosenCaptures, capture) - kChosenCaptures.begin());
}

size_t SyncOptions::default_parallel() { return std::clamp(std::thread::hardware_concurrency(), 2U, 4U); }

std::map<std::string, std::string> SyncOptions::secret_values() const {
  std::map<std::string, std::string> values;
  for (const std::string& name : secrets) {
    const char* value = std::getenv(name.c_str());
    if (value == nullptr)
      throw Error(ErrorKind::Usage, "a variable that --secret names is not set", "Give its name, not its value.");
    values[name] = value;
  }
  return values;
}

void OptionSpec::set(SyncOptions& options, std::string_view value) const {
  if (set_for_run == nullptr) {
    set(options.each_table, value);
  } else {
    checked(*this, value, [&] { set_for_run(options, value); });
  }
}

void OptionSpec::set(Settings& settings, std::string_view value) const {
  TableOptions scratch;
  if (!value.empty()) checked(*this, value, [&] { set_for_table(scratch, value); });
  const bool is_path = shape == Shape::Path && !value.empty();
  settings[std::string(name)].emplace_back(is_path ? std::filesystem::absolute(value).lexically_normal().native()
                                                   : value);
}

std::span<const OptionSpec> sync_options() { return kOptions; }

const OptionSpec* find_option(std::string_view name) {
  const auto* found = std::ranges::find(kOptions, name, &OptionSpec::name);
  return found == kOptions.end() ? nullptr : found;
}

Settings combined(Settings earlier, const Settings& later) {
  for (const auto& [name, values] : later) {
    const Shape shape = find_option(name)->shape;
    std::vector<std::string>& kept = earlier[name];
    for (const std::string& value : values) {
      std::erase_if(kept, [&](const std::string& old) {
        if (value.empty() || old == value) return true;
        return shape == Shape::PerColumn ? column_of(old) == column_of(value) : shape != Shape::Repeated;
      });
      if (!value.empty() && (shape != Shape::PerColumn || value.find('=') + 1 < value.size())) kept.push_back(value);
    }
    std::ranges::sort(kept);
    if (kept.empty()) earlier.erase(name);
  }
  return earlier;
}

TableOptions TableOptions::from(const Settings& settings) {
  TableOptions options;
  for (const auto& [name, values] : settings) {
    const OptionSpec* spec = find_option(name);
    if (spec == nullptr || spec->set_for_table == nullptr) {
      throw Error(ErrorKind::Failed, fmt::format("it remembers the option {}, which this release lacks", name),
                  "Upgrade Syncline.");
    }
    for (const std::string& value : values) {
      if (!value.empty()) spec->set_for_table(options, value);
    }
  }
  return options;
}

}  // namespace syncline
