#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/frame_file.h"
#include "drivers/records/records.h"

namespace syncline::records {

// One table's records, for a source that can read them only once. Several spools may share a file.
class RecordSpool {
 public:
  using SharedFile = std::shared_ptr<std::optional<FrameFile>>;

  explicit RecordSpool(SharedFile file = std::make_shared<SharedFile::element_type>()) : file_(std::move(file)) {}

  void add(std::uint64_t line, std::span<const Cell> cells, bool is_deleted);
  // For a record that cannot be read.
  void add_flaw(std::string_view cause, std::string_view text);
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // Nothing may be added afterwards.
  void keep_first(std::uint64_t records) { size_ = std::min(size_, records); }

  // The table that these changes leave: the last record of each key, unless that is deleted.
  [[nodiscard]] RecordSpool folded(const std::vector<size_t>& key, size_t memory_bytes) const;

  // The scan takes the spool with it. See Records::origin.
  Scan into_scan(std::string origin, std::vector<std::string> names) &&;

 private:
  enum class Sort : std::uint8_t { Present, Deleted, Flawed };
  struct Record {
    std::uint64_t line = 0;
    Sort sort = Sort::Present;
    std::vector<Cell> cells;  // of a flawed one, its cause and its text
  };

  static void encode(Buffer& out, std::uint64_t line, Sort sort, std::span<const Cell> cells);
  static void decode(const char*& at, Record& record);
  void put(std::uint64_t line, Sort sort, std::span<const Cell> cells);
  // Fills `bytes` with each frame in turn. `end_frame` may swap it.
  void replay(Buffer& bytes, const std::function<void(const Record&)>& take,
              const std::function<void()>& end_frame) const;

  SharedFile file_;
  std::vector<std::uint64_t> frames_;
  Buffer tail_;
  std::uint64_t size_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace syncline::records
