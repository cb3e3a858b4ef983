#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "data/batch.h"
#include "data/table.h"

namespace syncline::file {

using Emit = std::function<void(std::string_view bytes)>;

// Turns a table's rows into a file's bytes. Its columns have plain types; see data/type_names.h.
class Encoder {
 public:
  virtual ~Encoder() = default;
  virtual void write(Rows rows) = 0;
  virtual void finish() {}
};

std::unique_ptr<Encoder> csv_encoder(const Table& table, char delimiter, Emit emit);
std::unique_ptr<Encoder> jsonl_encoder(const Table& table, Emit emit);

}  // namespace syncline::file
