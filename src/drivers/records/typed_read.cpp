#include "drivers/records/typed_read.h"

#include <fmt/core.h>

#include "base/error.h"
#include "data/json_text.h"

namespace syncline::records {
namespace {

class TypedRead {
 public:
  TypedRead(const std::map<std::string, Reading>& readings, const ReadRequest& request, const BatchSink& sink)
      : request_(request), sink_(sink), batch_(request.columns.size()) {
    for (const Column& column : request.columns) readers_.emplace_back(readings.at(column.name));
  }

  void take(Records& records) {
    places_.clear();
    for (const Column& column : request_.columns)
      places_.push_back(std::ranges::find(records.names, column.name) - records.names.begin());
    auto remark = records.remarks.begin();
    for (size_t record = 0; record < records.entries.size(); ++record) {
      Batch::Remark* own = remark != records.remarks.end() && remark->row == record ? &*remark++ : nullptr;
      if (own != nullptr && own->is_deleted && !request_.with_deleted) continue;
      add_row(records, record, own);
      if (batch_.used_bytes() + remark_bytes_ >= request_.batch_bytes) deliver();
    }
  }

  void deliver() {
    if (!batch_.empty()) sink_(batch_);
    batch_.reset(readers_.size());
    remark_bytes_ = 0;
  }

 private:
  void add_row(const Records& records, size_t record, Batch::Remark* own) {
    const std::span<const Cell> cells = records[record];
    const std::span<Value> row = batch_.add_row();
    std::optional<Batch::Remark> remark = own == nullptr ? std::nullopt : std::optional(std::move(*own));
    std::vector<size_t> unchanged;
    for (size_t i = 0; i < row.size(); ++i) {
      if (places_[i] >= cells.size()) continue;
      if (cells[places_[i]].form() == Form::Unchanged) unchanged.push_back(i);
      if (const std::optional<Value> value = readers_[i].read(cells[places_[i]], batch_.arena())) {
        row[i] = *value;
      } else if (!remark) {
        const Column& column = request_.columns[i];
        remark = {.has_bad_value = true,
                  .cause = fmt::format("{}{}: column {} is no {}", records.origin, records.entries[record].line,
                                       column.name, column.type.base),
                  .text = text_of(records.names, cells)};
      }
    }
    if (!remark && !unchanged.empty()) {
      remark = {.has_bad_value = true,
                .cause = fmt::format("{}{}: column {} is left out as unchanged, and its last value is not at hand",
                                     records.origin, records.entries[record].line, request_.columns[unchanged[0]].name),
                .text = text_of(records.names, cells),
                .unchanged = std::move(unchanged)};
    }
    if (!remark) return;
    remark_bytes_ += sizeof *remark + remark->cause.size() + remark->text.size();
    batch_.remarks().emplace_back(std::move(*remark)).row = batch_.size() - 1;
  }

  // As a JSON object of text. After an incremental read it may be the only copy.
  static std::string text_of(const std::vector<std::string>& names, std::span<const Cell> cells) {
    Buffer text;
    for (size_t i = 0; i < cells.size(); ++i) {
      text.append(i == 0 ? '{' : ',');
      append_json_string(text, names[i]);
      text.append(':');
      cells[i].form() <= Form::Null ? text.append("null") : append_json_string(text, cells[i].text());
    }
    return std::string(text.view()) + "}";
  }

  const ReadRequest& request_;
  const BatchSink& sink_;
  std::vector<CellReader> readers_;
  std::vector<size_t> places_;  // of each wanted column among the records' names
  Batch batch_;
  size_t remark_bytes_ = 0;
};

}  // namespace

void read_typed(const Scan& scan, const std::map<std::string, Reading>& readings, const ReadRequest& request,
                const BatchSink& sink) {
  TypedRead read(readings, request, sink);
  scan([&](Records& records) { read.take(records); });
  read.deliver();
}

}  // namespace syncline::records
