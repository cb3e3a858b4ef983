#include "drivers/file/file_name.h"

#include "base/strings.h"

namespace syncline::file {

FileName::FileName(const std::filesystem::path& path) {
  std::filesystem::path name = path.filename();
  const auto ending = [&] { return lowercase(name.extension().native()); };
  if (ending() == ".gz" || ending() == ".zst") {
    packing = ending() == ".gz" ? Packing::Gzip : Packing::Zstd;
    name = name.stem();
  }
  for (const FileFormat each : {FileFormat::Csv, FileFormat::Tsv, FileFormat::Jsonl, FileFormat::Parquet}) {
    if (ending() == "." + std::string(ending_of(each))) format = each;
  }
  if (ending() == ".ndjson") format = FileFormat::Jsonl;
  table = name.stem();
}

std::string_view ending_of(FileFormat format) { return split(kFileFormats, '|').at(static_cast<size_t>(format)); }

}  // namespace syncline::file
