#include "drivers/parquet/old_times.h"

#include <arrow/type.h>
#include <parquet/column_reader.h>

#include <span>

namespace syncline::file {
namespace {

constexpr std::int64_t kNanosPerDay = 86'400'000'000'000;
constexpr std::int64_t kJulian1970 = 2'440'588;
constexpr size_t kMostMisread = 100'000;

}  // namespace

OldTimes::OldTimes(parquet::ParquetFileReader& reader) {
  const auto metadata = reader.metadata();
  for (int column = 0; column < metadata->num_columns(); ++column) {
    const bool is_int96 = metadata->schema()->Column(column)->physical_type() == parquet::Type::INT96;
    for (int group = 0; is_int96 && group < metadata->num_row_groups(); ++group) {
      const auto values = std::static_pointer_cast<parquet::Int96Reader>(reader.RowGroup(group)->Column(column));
      std::vector<parquet::Int96> some(1024);
      std::vector<std::int16_t> levels(2 * some.size());
      for (std::int64_t count = 0; values->HasNext();) {
        values->ReadBatch(std::ssize(some), levels.data(), levels.data() + some.size(), some.data(), &count);
        for (const parquet::Int96& value : std::span(some).first(count)) note(value);
      }
    }
  }
  if (is_fine_ && is_far_)
    throw parquet::ParquetException("its INT96 timestamps have both nanoseconds and years outside 1678 to 2261");
}

void OldTimes::note(const parquet::Int96& value) {
  const auto nanos = static_cast<std::int64_t>(std::uint64_t{value.value[1]} << 32U | value.value[0]);
  const std::int64_t days = static_cast<std::int32_t>(value.value[2]) - kJulian1970;
  is_fine_ = is_fine_ || nanos % 1000 != 0;
  is_far_ = is_far_ || std::abs(days) >= INT64_MAX / kNanosPerDay;
  // Spark's sum wraps around, so this one must too.
  const auto micros = static_cast<std::int64_t>(static_cast<std::uint64_t>(days) * (kNanosPerDay / 1000) +
                                                static_cast<std::uint64_t>(nanos / 1000));
  if (const std::int64_t read = parquet::Int96GetMicroSeconds(value); read != micros) misread_[read] = micros;
  if (misread_.size() > kMostMisread)
    throw parquet::ParquetException("more than 100,000 of its INT96 timestamps have a negative day");
}

void OldTimes::mend(arrow::ArrayData& data) const {  // NOLINT(misc-no-recursion): as deep as the schema
  if (misread_.empty()) return;
  for (const auto& child : data.child_data) mend(*child);
  if (data.type->id() != arrow::Type::TIMESTAMP) return;
  for (std::int64_t& count : std::span(data.GetMutableValues<std::int64_t>(1), data.length)) {
    if (const auto found = misread_.find(count); found != misread_.end()) count = found->second;
  }
}

}  // namespace syncline::file
