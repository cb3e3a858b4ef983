#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "data/type_names.h"
#include "drivers/parquet/arrow_calls.h"
#include "drivers/parquet/old_times.h"
#include "drivers/parquet/values.h"

namespace syncline::file {
namespace {

class ParquetFile {
 public:
  ParquetFile(const File& file, size_t batch_bytes) {
    parquet::ReaderProperties properties(arrow::system_memory_pool());
    properties.enable_buffered_stream();
    properties.set_buffer_size(std::int64_t{1} << 16U);
    properties.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(checked(arrow::io::ReadableFile::Open(dup(file.descriptor()), arrow::system_memory_pool())),
                       properties));
    metadata_ = builder.raw_reader()->metadata();
    std::int64_t row_bytes = 16 * metadata_->num_columns() + 1;
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      const auto group = metadata_->RowGroup(i);
      row_bytes = std::max(row_bytes, group->total_byte_size() / std::max<std::int64_t>(group->num_rows(), 1));
    }
    parquet::ArrowReaderProperties for_arrow(false);
    for_arrow.set_pre_buffer(false);
    for_arrow.set_arrow_extensions_enabled(true);
    for_arrow.set_batch_size(std::clamp<std::int64_t>(static_cast<std::int64_t>(batch_bytes) / row_bytes / 2, 1, 2048));
    old_times_ = OldTimes(*builder.raw_reader());
    for_arrow.set_coerce_int96_timestamp_unit(old_times_.unit());
    reader_ = checked(builder.memory_pool(arrow::system_memory_pool())->properties(for_arrow)->Build());
    schema_ = checked(reader_->GetRecordBatchReader())->schema();
    for (const auto& field : schema_->fields()) {
      std::string name = field->name().empty() ? fmt::format("c{}", names_.size() + 1) : field->name();
      for (int count = 2; std::ranges::count(names_, name) > 0; ++count)
        name = fmt::format("{}_{}", field->name(), count);
      names_.push_back(std::move(name));
    }
  }

  Table describe() {
    Table table{.estimated_rows = static_cast<std::uint64_t>(metadata_->num_rows())};
    for (int i = 0; i < schema_->num_fields(); ++i) {
      const arrow::Field& field = *schema_->field(i);
      Type type = type_of(*field.type());
      const std::optional<Type> labelled = parse_plain_type(label(field.metadata().get(), kTypeLabel));
      if (labelled && (type.kind == Kind::Text || type.kind == Kind::Bytes) && is_stored_as(labelled->kind, type.kind))
        type = *labelled;
      if (field.type()->ToString().find("[ns") != std::string::npos && type.kind != Kind::Json) {
        each_batch({i}, [&](const arrow::RecordBatch& batch) {
          if (ArrayReader(*batch.column(0), false).has_nanoseconds()) type = plain_type(Type::of(Kind::Text));
        });
      }
      table.columns.push_back({.name = names_[i], .type = std::move(type)});
    }
    const auto key = nlohmann::json::parse(label(schema_->metadata().get(), kKeyLabel), nullptr, false);
    if (key.is_array() && !key.empty()) table.indexes = {{.columns = key, .primary = true}};
    return table;
  }

  void read(const std::string& name, const ReadRequest& request, const BatchSink& sink) {
    std::vector<int> fields;
    fields.reserve(request.columns.size());
    for (const Column& column : request.columns)
      fields.push_back(static_cast<int>(std::ranges::find(names_, column.name) - names_.begin()));
    Batch rows(fields.size());
    std::uint64_t number = 0;
    each_batch(fields, [&](const arrow::RecordBatch& batch) {
      std::vector<ArrayReader> readers;
      readers.reserve(fields.size());
      for (const Column& column : request.columns)
        readers.emplace_back(*batch.column(static_cast<int>(readers.size())), column.type.kind == Kind::Text);
      for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
        ++number;
        const std::span<Value> cells = rows.add_row();
        size_t cell = 0;
        try {
          for (; cell < cells.size(); ++cell) cells[cell] = readers[cell].at(row, rows.arena());
        } catch (const Unreadable& unreadable) {
          rows.remarks().push_back({.row = rows.size() - 1,
                                    .cause = fmt::format("{}, row {}, column {}: {}", name, number,
                                                         request.columns[cell].name, unreadable.cause)});
        }
        if (rows.used_bytes() < request.batch_bytes) continue;
        sink(rows);
        rows.reset(fields.size());
      }
    });
    if (!rows.empty()) sink(rows);
  }

 private:
  static std::string label(const arrow::KeyValueMetadata* metadata, const char* name) {
    return metadata == nullptr ? "" : metadata->Get(name).ValueOr("");
  }

  static bool is_stored_as(Kind kind, Kind storage) {
    if (storage == Kind::Bytes) return kind == Kind::Geometry;
    return kind == Kind::Decimal || kind == Kind::Interval || kind == Kind::Uuid || kind == Kind::Json ||
           kind == Kind::Bits;
  }

  void each_batch(const std::vector<int>& fields, const std::function<void(const arrow::RecordBatch&)>& take) {
    std::vector<int> leaves;
    const parquet::SchemaDescriptor& schema = *metadata_->schema();
    for (const int field : fields) {
      for (int leaf = 0; leaf < schema.num_columns(); ++leaf) {
        if (schema.GetColumnRoot(leaf) == schema.group_node()->field(field).get()) leaves.push_back(leaf);
      }
    }
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const auto batches = checked(reader_->GetRecordBatchReader({group}, leaves));
      while (const std::shared_ptr<arrow::RecordBatch> batch = checked(batches->Next())) {
        for (const auto& column : batch->column_data()) old_times_.mend(*column);
        take(*batch);
      }
    }
  }

  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::string> names_;
  OldTimes old_times_;
};

template <class Work>
auto naming(const std::string& name, Work work) {
  try {
    return work();
  } catch (const ArrowFailure& failure) {
    throw Error(ErrorKind::Failed, fmt::format("cannot read {}: {}", name, failure.what()));
  } catch (const parquet::ParquetException& failure) {
    throw Error(ErrorKind::Failed, fmt::format("cannot read {}: {}", name, failure.what()));
  }
}

}  // namespace

Table describe_parquet(const File& file, const std::string& name) {
  return naming(name, [&] { return ParquetFile(file, size_t{1} << 20U).describe(); });
}

void read_parquet(const File& file, const std::string& name, const ReadRequest& request, const BatchSink& sink) {
  naming(name, [&] { ParquetFile(file, request.batch_bytes).read(name, request, sink); });
}

}  // namespace syncline::file

const syncline::file::Parquet* syncline_parquet() {
  using namespace syncline::file;  // NOLINT(google-build-using-namespace)
  static constexpr Parquet kModule{describe_parquet, read_parquet, parquet_encoder};
  return &kModule;
}
