#pragma once

// The public interface of the engine, installed as <syncline/syncline.h>. All other headers may change in any release.

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace syncline::api {

// NULL is the first. A value of any other type, such as a decimal or a date, is a string in its text form.
using Cell = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string>;

struct Field {
  std::string name;
  std::string type;  // as for a script's field, such as "decimal(9,2)"; empty to infer it
  bool is_key = false;
};

struct Table {
  using Emit = std::function<void(const std::vector<Cell>&)>;

  std::string name;
  std::vector<Field> fields;
  // Emits every row, with a cell for each field, on the thread that called it. A row that it leaves out is deleted, so
  // it must throw if it cannot give them all. The table is then left as it was, and also if `Emit` has thrown.
  std::function<void(const Emit&)> read;
};

struct Source {
  std::string name;  // by which a target knows it from run to run
  std::vector<Table> tables;
};

// The flags of `syncline sync` without their hyphens, such as {"deletes", "hard"}. A switch takes "true".
using Options = std::vector<std::pair<std::string, std::string>>;

struct Result {
  struct OfTable {
    std::string name;
    std::uint64_t inserted = 0;
    std::uint64_t updated = 0;
    std::uint64_t deleted = 0;
    std::uint64_t rejected = 0;
  };

  std::vector<OfTable> tables;
  std::vector<std::string> errors;  // empty if every table is done
};

// Both do what `syncline sync` does, and report each failure instead of throwing it. Calls may run side by side.
[[nodiscard]] Result sync(const std::string& source, const std::string& target, const Options& options = {},
                          const std::stop_token& stop = {});
[[nodiscard]] Result sync(const Source& source, const std::string& target, const Options& options = {},
                          const std::stop_token& stop = {});

}  // namespace syncline::api
