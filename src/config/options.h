#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace syncline {

enum class Deletes : std::uint8_t { Soft, Hard, Ignore };
std::string_view name_of(Deletes deletes);
Deletes parse_deletes(std::string_view name);

struct DeleteLimit {
  double amount = 0;
  bool percent = false;
};

// What a table remembers. A setting that is not given stays as it was.
struct TableOptions {
  std::optional<std::vector<std::string>> key;
  std::optional<Deletes> deletes;
};

struct SyncOptions {
  std::vector<std::string> tables;
  std::vector<std::string> excludes;
  TableOptions each_table;
  std::optional<DeleteLimit> max_delete;
  bool dry_run = false;
  size_t parallel = default_parallel();
  size_t memory_bytes = size_t{64} << 20U;

  static size_t default_parallel();
};

// The one declaration of an option.
struct OptionSpec {
  std::string_view name;
  std::string_view value_name;  // empty for a switch
  std::string_view help;
  bool repeatable = false;
  void (*parse)(SyncOptions&, std::string_view) = nullptr;

  // Throws ErrorKind::Usage, naming the option.
  void set(SyncOptions& options, std::string_view value) const;
};

std::span<const OptionSpec> sync_options();

}  // namespace syncline
