#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace syncline {

// Options of tables as the user wrote them, by name. This is the form in which they are combined and remembered.
using Settings = std::map<std::string, std::vector<std::string>>;

enum class Deletes : std::uint8_t { Soft, Hard, Ignore };
enum class NameStyle : std::uint8_t { Keep, Lower, Snake };

enum class FileFormat : std::uint8_t { Csv, Tsv, Jsonl, Parquet };
constexpr std::string_view kFileFormats = "csv|tsv|jsonl|parquet";
enum class Capture : std::uint8_t {
  Scan,
  Cursor,
  Stamp,
  Trigger,
  Incremental,
  Log
};  // only a source chooses Incremental
std::string_view name_of(Capture capture);

// What a file does not say for itself.
struct Spelling {
  std::string encoding;
  std::optional<char> delimiter;
  std::optional<size_t> header_line;  // 0 if there is no header
  std::optional<char> decimal_mark;
  std::optional<bool> day_first;
};

struct TableOptions {
  std::optional<Capture> capture;
  std::vector<std::string> cursors;
  std::int64_t retention_seconds = std::int64_t{7} * 86'400;
  std::vector<std::string> key;
  Deletes deletes = Deletes::Soft;
  bool full_ddl = false;
  bool frozen = false;
  std::optional<std::int64_t> purge_after_seconds;
  std::string where;
  std::string target_schema;
  std::string target_table;
  NameStyle names = NameStyle::Keep;
  std::string transform;
  std::optional<FileFormat> format;
  Spelling spelling;
  // In these, a column is NAME or TABLE.NAME.
  std::vector<std::string> columns;
  std::vector<std::string> drop_columns;
  std::map<std::string, std::string> masks;
  std::map<std::string, std::string> renames;
  std::map<std::string, std::string> types;

  [[nodiscard]] Capture wanted_capture() const {
    return capture.value_or(cursors.empty() ? Capture::Scan : Capture::Cursor);
  }

  static TableOptions from(const Settings& settings);
};

struct DeleteLimit {
  double amount = 0;
  bool percent = false;

  bool operator==(const DeleteLimit&) const = default;
};

struct SyncOptions {
  std::vector<std::string> tables;
  std::vector<std::string> excludes;
  Settings each_table;
  std::vector<std::pair<std::string, Settings>> by_table;  // by pattern; later ones win
  bool complete = false;  // as from a job file: what is not set has its default, whatever the table remembers
  std::string mask_key;
  std::optional<std::string> payload;
  std::map<std::string, std::string> parameters;
  std::vector<std::string> secrets;  // the names of variables
  std::int64_t script_seconds = 30;
  std::string source_ssh;
  std::string target_ssh;
  std::optional<DeleteLimit> max_delete;
  std::uint64_t max_rate = 0;  // rows a second; 0 for no limit
  bool reload = false;
  bool adopt = false;
  bool dry_run = false;
  bool follow = false;
  std::optional<std::int64_t> reconcile_seconds;
  size_t parallel = default_parallel();
  bool is_parallel_given = false;
  size_t memory_bytes = size_t{64} << 20U;

  bool operator==(const SyncOptions&) const = default;
  static size_t default_parallel();
  // The values of `secrets`, by name. Throws ErrorKind::Usage if one is not set.
  [[nodiscard]] std::map<std::string, std::string> secret_values() const;
};

// The one declaration of an option: its flag, its key in a job file, its help, its check and its reference entry.
struct OptionSpec {
  enum class Shape : std::uint8_t {
    Switch,
    One,
    Path,       // it is remembered as an absolute one
    Names,      // a list between commas
    Repeated,   // may be given many times, and the values add up
    PerColumn,  // COLUMN=VALUE, many times; a later value for a column replaces an earlier
  };

  std::string_view name;
  std::string_view value_name;  // choices have | between them
  Shape shape = Shape::One;
  std::string_view help;
  // One of these is set. An option of tables is remembered by each, and an empty value makes it forget.
  void (*set_for_run)(SyncOptions&, std::string_view) = nullptr;
  void (*set_for_table)(TableOptions&, std::string_view) = nullptr;

  // Both throw ErrorKind::Usage, naming the option.
  void set(SyncOptions& options, std::string_view value) const;
  void set(Settings& settings, std::string_view value) const;
};

std::span<const OptionSpec> sync_options();
// Null if there is none.
const OptionSpec* find_option(std::string_view name);

// `later` over `earlier`, each option by its shape.
Settings combined(Settings earlier, const Settings& later);

}  // namespace syncline
