#include "drivers/file/parquet.h"

#include "base/library.h"

namespace syncline::file {

const Parquet& parquet() {
  static const Parquet* const module = [] {
    const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
    const Library library(
        (program.parent_path() / "../lib/syncline/parquet.so").lexically_normal(),
        "Parquet needs Apache Arrow. Install python3-pip and run ./dev build, which then fetches it.");
    return library.find<decltype(syncline_parquet)>("syncline_parquet")();
  }();
  return *module;
}

}  // namespace syncline::file
