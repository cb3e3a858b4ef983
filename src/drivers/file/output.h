#pragma once

#include <memory>
#include <string>

#include "base/file.h"
#include "drivers/file/file_name.h"

namespace syncline::file {

// Packs bytes into a file.
class Output {
 public:
  virtual ~Output() = default;
  virtual void write(std::string_view bytes) = 0;
  virtual void finish() {}
};

// The file must outlive it.
std::unique_ptr<Output> open_output(const File& file, Packing packing);

// Stands for all of a regular file's bytes.
std::string stamp_of(const File& file);

}  // namespace syncline::file
