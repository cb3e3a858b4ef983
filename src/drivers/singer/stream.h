#pragma once

#include "drivers/records/inference.h"
#include "drivers/records/json_cells.h"
#include "drivers/records/record_spool.h"
#include "drivers/singer/catalog.h"

namespace syncline::singer {

// One stream's records since its last commit. Versions are as they are written, and empty stands for none.
class Stream {
 public:
  struct Start {
    TableName name;
    Shape shape;
    std::string version;  // of the rows in the target
    bool is_new = false;  // the target has none
    bool is_taken = false;
    std::vector<std::string> named_key;
  };
  Stream(Start start, records::RecordSpool::SharedFile file);

  Shape& shape() { return start_.shape; }
  [[nodiscard]] const std::string& version() const { return start_.version; }

  // Both throw records::Malformed.
  void take_schema(const Json& message);
  void add(std::string_view record, std::string_view version, records::JsonReader& reader);
  void activate(std::string_view version);
  // Whether a version has begun that may replace the table, which must then be read to the end in one piece.
  [[nodiscard]] bool is_open() const { return is_replaced_ || !next_version_.empty() || (repeats() && !start_.is_new); }

  // A state covers the records so far.
  void mark();
  void go_back_to_mark();
  // The tap has exited 0. With `is_complete`, it has sent all rows.
  void end(bool is_complete);

  [[nodiscard]] bool is_whole() const { return is_whole_; }
  // Hands its records over.
  std::optional<records::Readable> take_table(Briefing& briefing, std::vector<std::string>& notes);
  [[nodiscard]] std::uint64_t waiting() const { return spool_.size() + next_.size() + passed_over_; }
  [[nodiscard]] bool is_taken() const { return start_.is_taken; }
  [[nodiscard]] std::vector<std::string> columns() const;
  // For the next piece, so that the last one's file can go.
  void turn_to(records::RecordSpool::SharedFile file);

 private:
  // Rows without a key that come again can only be told by their values.
  [[nodiscard]] bool repeats() const {
    return start_.shape.sends_all && start_.shape.key.empty() && start_.named_key.empty() && start_.version.empty() &&
           number_ > 0;
  }
  void begin_version(std::string_view version);
  void settle_next();

  Start start_;
  records::RecordSpool::SharedFile file_;
  records::Members members_;
  std::vector<records::Cell> cells_;
  Arena arena_;
  records::RecordSpool spool_;
  records::RecordSpool next_;  // of a version that is not active yet
  std::optional<records::RecordSpool> replaced_;
  std::string next_version_;
  std::string marked_version_;
  std::uint64_t marked_ = 0;
  std::uint64_t number_ = 0;
  std::uint64_t passed_over_ = 0;
  bool is_replaced_ = false;
  bool is_whole_ = false;
};

}  // namespace syncline::singer
