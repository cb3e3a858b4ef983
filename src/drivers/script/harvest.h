#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/frame_file.h"
#include "drivers/records/inference.h"

namespace syncline::script {

// The batches that a script has emitted, by table, in a temporary file. A script runs to its end before a row is
// written, so one that fails changes nothing.
class Harvest {
 public:
  struct Crop {
    records::Outline outline;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> offsets;  // of a description and its rows
  };

  explicit Harvest(Briefing& briefing) : briefing_(briefing) {}

  // The prelude's "emit". Without a table, the batch names its own.
  void add(std::string_view description, std::string_view rows, const TableName* table = nullptr);

  std::map<TableName, Crop>& crops() { return crops_; }
  // It outlives the harvest.
  [[nodiscard]] records::Scan scan_of(const Crop& crop) const;

 private:
  std::vector<std::string> names_by_position(const TableName& table, size_t width);

  Briefing& briefing_;
  std::shared_ptr<FrameFile> file_ = std::make_shared<FrameFile>();
  std::map<TableName, Crop> crops_;
};

}  // namespace syncline::script
