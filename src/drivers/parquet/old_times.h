#pragma once

#include <arrow/array/data.h>
#include <parquet/file_reader.h>

#include <cstdint>
#include <map>

namespace syncline::file {

// A file's INT96 timestamps, as Spark and Impala write them. They reach further than 64 bits of nanoseconds, and are
// finer than microseconds, so the unit depends on the values.
class OldTimes {
 public:
  OldTimes() = default;
  explicit OldTimes(parquet::ParquetFileReader& reader);

  [[nodiscard]] arrow::TimeUnit::type unit() const { return is_fine_ ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO; }
  // Spark gives the farthest times a negative day and hour, which the library reads as unsigned.
  void mend(arrow::ArrayData& data) const;

 private:
  void note(const parquet::Int96& value);

  bool is_fine_ = false;
  bool is_far_ = false;
  std::map<std::int64_t, std::int64_t> misread_;
};

}  // namespace syncline::file
