#pragma once

#include <arrow/result.h>

#include "base/error.h"
#include "drivers/file/parquet.h"

// What the parts of the Parquet module share.

namespace syncline::file {

constexpr std::int64_t kDaysTo2000 = 10'957;  // from 1970, where Arrow starts to count
// In a file's metadata. The first gives the plain type of a column that is stored as text or bytes.
constexpr auto kTypeLabel = "syncline.type";
constexpr auto kKeyLabel = "syncline.key";

class ArrowFailure : public Error {
 public:
  explicit ArrowFailure(const std::string& message) : Error(ErrorKind::Failed, message) {}
};

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw ArrowFailure(status.message());
}

template <class Value>
Value checked(arrow::Result<Value> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

Table describe_parquet(const File& file, const std::string& name);
void read_parquet(const File& file, const std::string& name, const ReadRequest& request, const BatchSink& sink);
std::unique_ptr<Encoder> parquet_encoder(const Table& table, Emit emit);

}  // namespace syncline::file
