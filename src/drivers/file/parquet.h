#pragma once

#include "base/file.h"
#include "connector/read.h"
#include "drivers/file/encoder.h"

namespace syncline::file {

// Parquet is a module of its own, in drivers/parquet, so that only its users need Apache Arrow and wait for it to load.
struct Parquet {
  // With its exact number of rows. It has a key only if Syncline wrote one into it.
  Table (*describe)(const File& file, const std::string& name);
  // The request's columns are as `describe` gave them.
  void (*read)(const File& file, const std::string& name, const ReadRequest& request, const BatchSink& sink);
  std::unique_ptr<Encoder> (*encoder)(const Table& table, Emit emit);
};

// Throws ErrorKind::Usage, saying what to install.
const Parquet& parquet();

}  // namespace syncline::file

extern "C" const syncline::file::Parquet* syncline_parquet();
