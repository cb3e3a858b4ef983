#include "drivers/records/record_spool.h"

#include <map>

#include "compare/change_fold.h"

namespace syncline::records {
namespace {

constexpr size_t kFrameBytes = size_t{1} << 16U;

Cell cell_at(std::span<const Cell> cells, size_t place) { return place < cells.size() ? cells[place] : Cell(); }

}  // namespace

void RecordSpool::encode(Buffer& out, std::uint64_t line, Sort sort, std::span<const Cell> cells) {
  out.append_raw(line);
  out.append_raw(sort);
  out.append_raw(static_cast<std::uint16_t>(cells.size()));
  for (const Cell& cell : cells) {
    out.append_raw(cell.form());
    if (cell.form() <= Form::Null) continue;
    out.append_raw(static_cast<std::uint32_t>(cell.text().size()));
    out.append(cell.text());
  }
}

void RecordSpool::decode(const char*& at, Record& record) {
  record.line = take_raw<std::uint64_t>(at);
  record.sort = take_raw<Sort>(at);
  record.cells.resize(take_raw<std::uint16_t>(at));
  for (Cell& cell : record.cells) {
    const auto form = take_raw<Form>(at);
    const size_t size = form <= Form::Null ? 0 : take_raw<std::uint32_t>(at);
    cell = {form, {std::exchange(at, at + size), size}};
  }
}

void RecordSpool::put(std::uint64_t line, Sort sort, std::span<const Cell> cells) {
  encode(tail_, line, sort, cells);
  ++size_;
  if (tail_.size() < kFrameBytes) return;
  std::optional<FrameFile>& file = *file_;
  frames_.push_back((file ? *file : file.emplace()).add(tail_.view()));
  bytes_ += tail_.size();
  tail_.clear();
}

void RecordSpool::add(std::uint64_t line, std::span<const Cell> cells, bool is_deleted) {
  put(line, is_deleted ? Sort::Deleted : Sort::Present, cells);
}

void RecordSpool::add_flaw(std::string_view cause, std::string_view text) {
  put(0, Sort::Flawed, {{{Form::Text, cause}, {Form::Text, text}}});
}

void RecordSpool::replay(Buffer& bytes, const std::function<void(const Record&)>& take,
                         const std::function<void()>& end_frame) const {
  const std::optional<FrameFile>& file = *file_;
  Record record;
  std::uint64_t left = size_;
  for (size_t frame = 0; left > 0; ++frame) {
    bytes.clear();
    file&& frame < frames_.size() ? bytes.append(file->read(frames_[frame])) : bytes.append(tail_.view());
    for (const char* at = bytes.view().begin(); at != bytes.view().end() && left > 0; --left) {
      decode(at, record);
      take(record);
    }
    end_frame();
  }
}

// A record outlives a later one that leaves out other cells as unchanged. Those of one key come out together.
RecordSpool RecordSpool::folded(const std::vector<size_t>& key, size_t memory_bytes) const {
  RecordSpool result(file_);
  ChangeFold fold(bytes_ + tail_.size() + 64 * size_, memory_bytes);
  Buffer frame;
  Buffer bytes;
  std::uint64_t number = 0;
  const auto add = [&](const Record& record) {
    const auto is_null = [&](size_t place) { return cell_at(record.cells, place).form() <= Form::Null; };
    if (record.sort == Sort::Flawed || key.empty() || std::ranges::any_of(key, is_null)) {
      result.put(record.line, record.sort, record.cells);
      return;
    }
    bytes.clear();
    for (const size_t place : key) encode_row(bytes, {{Value::of_text(record.cells[place].text())}});
    const Hash128 identity = hash_128(bytes.view());
    for (size_t place = 0; place < record.cells.size(); ++place) {
      if (record.cells[place].form() == Form::Unchanged) bytes.append_raw(place);
    }
    const RowPrint print{.identity = hash_128(bytes.view()), .position = static_cast<std::int64_t>(identity.high)};
    bytes.clear();
    bytes.append_raw(identity);
    bytes.append_raw(number++);
    encode(bytes, record.line, record.sort, record.cells);
    fold.add(print, bytes.view());
  };
  replay(frame, add, [] {});

  std::map<std::uint64_t, std::string> versions;  // of one key, by their numbers
  const auto merge = [&] {
    Record last{.sort = Sort::Deleted};
    for (const auto& [place_in_order, version] : versions) {
      const Record former = last;
      const char* at = version.data();
      decode(at, last);
      for (size_t place = 0; former.sort == Sort::Present && place < last.cells.size(); ++place) {
        if (last.cells[place].form() == Form::Unchanged) last.cells[place] = cell_at(former.cells, place);
      }
    }
    if (last.sort == Sort::Present) result.put(last.line, last.sort, last.cells);
    versions.clear();
  };
  Hash128 current;
  fold.drain([&](std::string_view entry) {
    const char* at = entry.begin();
    if (const auto identity = take_raw<Hash128>(at); std::exchange(current, identity) != identity) merge();
    const auto place_in_order = take_raw<std::uint64_t>(at);
    versions[place_in_order].assign(at, entry.end());
  });
  merge();
  return result;
}

Scan RecordSpool::into_scan(std::string origin, std::vector<std::string> names) && {
  return [spool = std::make_shared<RecordSpool>(std::move(*this)), origin = std::move(origin),
          names = std::move(names)](const TakeRecords& take) {
    Records records;
    const auto add = [&](const Record& record) {
      const size_t row = records.entries.size();
      if (record.sort == Sort::Deleted) records.remarks.push_back({.row = row, .is_deleted = true});
      if (record.sort == Sort::Flawed) {
        records.remarks.push_back(
            {.row = row, .cause = std::string(record.cells[0].text()), .text = std::string(record.cells[1].text())});
      } else {
        records.cells.insert(records.cells.end(), record.cells.begin(), record.cells.end());
      }
      records.end_record(record.line);
    };
    spool->replay(records.bytes, add, [&] {
      records.origin = origin;
      records.names = names;
      take(records);
      records.clear();
    });
  };
}

}  // namespace syncline::records
