#include <arrow/builder.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>
#include <parquet/arrow/writer.h>

#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/strings.h"
#include "data/decimal.h"
#include "data/row_codec.h"
#include "data/temporal.h"
#include "drivers/parquet/arrow_calls.h"

namespace syncline::file {
namespace {

constexpr size_t kGroupBytes = size_t{32} << 20U;  // of values, before they are encoded

class EmittingStream final : public arrow::io::OutputStream {
 public:
  explicit EmittingStream(Emit emit) : emit_(std::move(emit)) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      if (!is_closed_) emit_({static_cast<const char*>(data), static_cast<size_t>(size)});
    } catch (const Error& error) {
      return arrow::Status::IOError(error.what());
    }
    position_ += size;
    return arrow::Status::OK();
  }
  using arrow::io::OutputStream::Write;
  arrow::Status Close() override {
    is_closed_ = true;
    return arrow::Status::OK();
  }
  [[nodiscard]] bool closed() const override { return is_closed_; }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }

 private:
  Emit emit_;
  std::int64_t position_ = 0;
  bool is_closed_ = false;
};

std::shared_ptr<arrow::DataType> arrow_type(const Type& type) {
  switch (type.kind) {
    case Kind::Boolean: return arrow::boolean();
    case Kind::Integer:
      if (type.unsigned_64) return arrow::uint64();
      return type.fits_signed(32) ? arrow::int32() : arrow::int64();
    case Kind::Float: return type.single ? arrow::float32() : arrow::float64();
    case Kind::Decimal:
      if (type.precision == Type::kUnlimited || type.precision > 38) return arrow::utf8();  // few readers take more
      return arrow::decimal128(type.precision, type.scale);
    case Kind::Bytes:
    case Kind::Geometry: return arrow::binary();
    case Kind::Date: return arrow::date32();
    case Kind::Time: return arrow::time64(arrow::TimeUnit::MICRO);
    case Kind::Duration: return arrow::duration(arrow::TimeUnit::MICRO);
    case Kind::Timestamp: return arrow::timestamp(arrow::TimeUnit::MICRO);
    case Kind::TimestampTz: return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    default: return arrow::utf8();
  }
}

// One column of some rows.
class ColumnBuilder {
 public:
  ColumnBuilder(Rows rows, size_t cell, const arrow::Field& field) : rows_(rows), cell_(cell), field_(field) {}

  std::shared_ptr<arrow::Array> build() const {
    switch (field_.type()->id()) {
      case arrow::Type::BOOL:
        return fill<arrow::BooleanBuilder>([](const Value& value) { return value.integer() != 0; });
      case arrow::Type::INT32:
        return fill<arrow::Int32Builder>([](const Value& value) { return static_cast<std::int32_t>(value.integer()); });
      case arrow::Type::INT64: return fill<arrow::Int64Builder>(&Value::integer);
      case arrow::Type::UINT64:
        return fill<arrow::UInt64Builder>([](const Value& value) {
          return value.is_integer() ? static_cast<std::uint64_t>(value.integer())
                                    : parse_number<std::uint64_t>(value.bytes()).value_or(0);
        });
      case arrow::Type::FLOAT:
        return fill<arrow::FloatBuilder>([](const Value& value) { return static_cast<float>(value.real()); });
      case arrow::Type::DOUBLE: return fill<arrow::DoubleBuilder>(&Value::real);
      case arrow::Type::DECIMAL128:
        return fill<arrow::Decimal128Builder>([this](const Value& value) { return units_of(value.bytes()); });
      case arrow::Type::DATE32:
        return fill<arrow::Date32Builder>([this](const Value& value) {
          return static_cast<std::int32_t>(since_1970(value.integer(), kDaysTo2000, INT32_MAX));
        });
      case arrow::Type::TIME64: return fill<arrow::Time64Builder>(&Value::integer);
      case arrow::Type::DURATION: return fill<arrow::DurationBuilder>(&Value::integer);
      case arrow::Type::TIMESTAMP:
        return fill<arrow::TimestampBuilder>([this](const Value& value) {
          return since_1970(value.integer(), kDaysTo2000 * temporal::kMicrosPerDay, INT64_MAX);
        });
      case arrow::Type::BINARY: return fill<arrow::BinaryBuilder>(&Value::bytes);
      default: return fill<arrow::StringBuilder>(&Value::bytes);
    }
  }

 private:
  template <class Builder, class Get>
  std::shared_ptr<arrow::Array> fill(Get get) const {
    const std::unique_ptr<arrow::ArrayBuilder> made =
        checked(arrow::MakeBuilder(field_.type(), arrow::system_memory_pool()));
    auto& builder = static_cast<Builder&>(*made);
    const size_t count = rows_.size();
    check(builder.Reserve(static_cast<std::int64_t>(count)));
    if constexpr (std::is_base_of_v<arrow::BinaryBuilder, Builder>) {
      size_t bytes = 0;
      for (size_t row = 0; row < count; ++row) bytes += rows_[row][cell_].size();
      check(builder.ReserveData(static_cast<std::int64_t>(bytes)));
    }
    for (size_t row = 0; row < count; ++row) {
      const Value& value = rows_[row][cell_];
      value.is_null() ? builder.UnsafeAppendNull() : builder.UnsafeAppend(std::invoke(get, value));
    }
    return checked(builder.Finish());
  }

  [[noreturn]] void refuse(std::string_view what, std::string_view type) const {
    throw Error(ErrorKind::Failed, fmt::format("column {} has {}, which Parquet cannot hold", field_.name(), what),
                fmt::format("Give --type '{}={}', which stores it as a string.", field_.name(), type));
  }

  // It has exactly the column's scale.
  [[nodiscard]] arrow::Decimal128 units_of(std::string_view text) const {
    if (Decimal::is_special(text)) refuse(text, "decimal");
    __extension__ __int128 units = 0;
    for (const char c : text) units = c >= '0' ? units * 10 + (c - '0') : units;
    if (text.starts_with('-')) units = -units;
    return {static_cast<std::int64_t>(units >> 64U), static_cast<std::uint64_t>(units)};
  }

  [[nodiscard]] std::int64_t since_1970(std::int64_t count, std::int64_t offset, std::int64_t infinity) const {
    if (count == temporal::kInfinity) return infinity;
    if (count == temporal::kMinusInfinity) return -infinity;
    if (count >= infinity - offset) refuse("a date so far ahead", "text");
    return count + offset;
  }

  Rows rows_;
  size_t cell_;
  const arrow::Field& field_;
};

class ParquetEncoder final : public Encoder {
 public:
  ParquetEncoder(const Table& table, Emit emit) : stream_(std::make_shared<EmittingStream>(std::move(emit))) {
    arrow::FieldVector fields;
    for (const Column& column : table.columns) {
      fields.push_back(arrow::field(column.name, arrow_type(column.type), true,
                                    arrow::key_value_metadata({kTypeLabel}, {column.type.native})));
    }
    const Index* key = table.natural_key();
    const nlohmann::json names = key == nullptr ? std::vector<std::string>() : key->columns;
    schema_ = arrow::schema(std::move(fields), arrow::key_value_metadata({kKeyLabel}, {names.dump()}));
  }
  ~ParquetEncoder() override { (void)stream_->Close(); }
  ParquetEncoder(const ParquetEncoder&) = delete;
  ParquetEncoder& operator=(const ParquetEncoder&) = delete;

  void write(Rows rows) override {
    if (rows.size() == 0) return;
    if (!writer_) open(rows);
    if (group_bytes_ > kGroupBytes) {
      check(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    for (const Value& value : rows.cells) group_bytes_ += value.has_bytes() ? value.size() + 4 : 8;
    arrow::ArrayVector arrays;
    for (const auto& field : schema_->fields()) arrays.push_back(ColumnBuilder(rows, arrays.size(), *field).build());
    check(writer_->WriteRecordBatch(
        *arrow::RecordBatch::Make(schema_, static_cast<std::int64_t>(rows.size()), std::move(arrays))));
  }

  void finish() override {
    if (!writer_) open({});
    check(writer_->Close());
  }

 private:
  // A dictionary pays only where values repeat, and the library would learn that again in each row group.
  void open(Rows first) {
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(arrow::system_memory_pool())
        ->compression(parquet::Compression::SNAPPY)
        ->enable_store_decimal_as_integer();
    properties.data_pagesize(std::int64_t{1} << 18U);
    Buffer bytes;
    for (int cell = 0; cell < schema_->num_fields(); ++cell) {
      std::unordered_set<std::uint64_t> distinct;
      for (size_t row = 0; row < first.size(); ++row) {
        bytes.clear();
        encode_row(bytes, first[row].subspan(cell, 1));
        distinct.insert(hash_64(bytes.view()));
      }
      if (2 * distinct.size() > first.size()) properties.disable_dictionary(schema_->field(cell)->name());
    }
    writer_ =
        checked(parquet::arrow::FileWriter::Open(*schema_, arrow::system_memory_pool(), stream_, properties.build(),
                                                 parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  }

  std::shared_ptr<EmittingStream> stream_;
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  size_t group_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> parquet_encoder(const Table& table, Emit emit) {
  return std::make_unique<ParquetEncoder>(table, std::move(emit));
}

}  // namespace syncline::file
