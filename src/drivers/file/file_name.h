#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "config/options.h"

namespace syncline::file {

enum class Packing : std::uint8_t { None, Gzip, Zstd };

// What the name of a file says.
struct FileName {
  explicit FileName(const std::filesystem::path& path);

  std::string table;
  std::optional<FileFormat> format;
  Packing packing = Packing::None;
};

std::string_view ending_of(FileFormat format);

}  // namespace syncline::file
