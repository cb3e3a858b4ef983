#include "config/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/address.h"
#include "base/error.h"
#include "base/strings.h"
#include "config/values.h"

namespace syncline {
namespace {

constexpr std::array<std::string_view, 3> kDeletesNames = {"soft", "hard", "ignore"};

DeleteLimit parse_delete_limit(std::string_view text) {
  if (!text.ends_with('%')) return {.amount = static_cast<double>(parse_count(text, 0))};
  const auto percent = parse_number<double>(text.substr(0, text.size() - 1));
  if (!percent || !(*percent >= 0 && *percent <= 100)) throw Error(ErrorKind::Usage, "expected 0% to 100%");
  return {.amount = *percent, .percent = true};
}

size_t parse_memory(std::string_view text) {
  const std::uint64_t bytes = parse_size(text);
  if (bytes < (size_t{4} << 20U)) throw Error(ErrorKind::Usage, "expected at least 4MB");
  return bytes;
}

using Text = std::string_view;

constexpr std::array kOptions = {
    OptionSpec{"table", "GLOB",
               "Copy these tables. A view is copied when it is named in full. Default: every base table.", true,
               [](SyncOptions& o, Text v) { o.tables.emplace_back(v); }},
    OptionSpec{"exclude", "GLOB", "Leave these tables out.", true,
               [](SyncOptions& o, Text v) { o.excludes.emplace_back(v); }},
    OptionSpec{"key", "COLUMN[,COLUMN]",
               "Identify rows by these columns, in each table that has them. Default: the primary key, or a unique key "
               "without NULLs.",
               false, [](SyncOptions& o, Text v) { o.each_table.key = parse_names(v); }},
    OptionSpec{"deletes", "soft|hard|ignore", "Mark, erase or keep a row that has left the source. Default: soft.",
               false, [](SyncOptions& o, Text v) { o.each_table.deletes = parse_deletes(v); }},
    OptionSpec{"max-delete", "N|N%",
               "Hold a table if this run would delete more of its rows. Default: hold it if it would shrink by more "
               "than half and by more than 1,000 rows.",
               false, [](SyncOptions& o, Text v) { o.max_delete = parse_delete_limit(v); }},
    OptionSpec{"dry-run", "", "Show the statements and count the changes, and write nothing.", false,
               [](SyncOptions& o, Text v) { o.dry_run = parse_switch(v); }},
    OptionSpec{"parallel", "N", "Use up to N connections to each side. Default: the number of cores, from 2 to 4.",
               false, [](SyncOptions& o, Text v) { o.parallel = parse_count(v, 1, 64); }},
    OptionSpec{"memory", "SIZE", "Keep rows and comparisons within this much memory. Default: 64MB.", false,
               [](SyncOptions& o, Text v) { o.memory_bytes = parse_memory(v); }},
};

}  // namespace

std::string_view name_of(Deletes deletes) { return kDeletesNames.at(static_cast<size_t>(deletes)); }
Deletes parse_deletes(std::string_view name) { return static_cast<Deletes>(parse_choice(name, kDeletesNames)); }

size_t SyncOptions::default_parallel() { return std::clamp(std::thread::hardware_concurrency(), 2U, 4U); }

void OptionSpec::set(SyncOptions& options, std::string_view value) const {
  try {
    parse(options, value);
  } catch (const Error& error) {
    throw Error(ErrorKind::Usage,
                fmt::format("bad value for {}, '{}': {}", name, without_credentials(std::string(value)), error.what()));
  }
}

std::span<const OptionSpec> sync_options() { return kOptions; }

}  // namespace syncline
