#include "compare/spool.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/error.h"

namespace syncline {
namespace {

[[noreturn]] void fail() {
  throw Error(ErrorKind::Failed, fmt::format("cannot use a temporary file: {}", std::generic_category().message(errno)),
              "Set TMPDIR to a folder with more room, or raise --memory.");
}

std::FILE* open_nameless() {
  std::error_code missing;
  std::string path = std::filesystem::temp_directory_path(missing) / "syncline-XXXXXX";
  errno = missing.value();
  const int descriptor = missing ? -1 : mkstemp(path.data());
  if (descriptor < 0) fail();
  unlink(path.c_str());
  return fdopen(descriptor, "w+");
}

}  // namespace

// A buffer may hold half as much again as it was asked to.
Spool::Spool(size_t partitions, size_t memory_bytes)
    : partitions_(partitions),
      tail_bytes_(std::max<size_t>(memory_bytes / partitions / 2, 4096)),
      file_(nullptr, std::fclose) {}

void Spool::spill(Partition& partition) {
  const std::lock_guard lock(*file_mutex_);
  if (!file_) file_.reset(open_nameless());
  const std::string_view bytes = partition.tail.view();
  if (fseeko(file_.get(), file_bytes_, SEEK_SET) != 0 || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1 ||
      std::fflush(file_.get()) != 0) {
    fail();
  }
  partition.spilled.push_back({file_bytes_, bytes.size()});
  file_bytes_ += std::ssize(bytes);
  if (bytes.size() > 2 * tail_bytes_) partition.tail = {};
  partition.tail.clear();
}

void Spool::replay(size_t partition, const std::function<void(const char*&)>& take) {
  const auto take_all = [&](std::string_view bytes) {
    for (const char* at = bytes.begin(); at != bytes.end();) take(at);
  };
  Buffer buffer;
  for (const Extent extent : partitions_[partition].spilled) {
    char* bytes = buffer.room(extent.size);
    std::unique_lock lock(*file_mutex_);
    if (fseeko(file_.get(), extent.offset, SEEK_SET) != 0 || std::fread(bytes, extent.size, 1, file_.get()) != 1)
      fail();
    lock.unlock();
    take_all({bytes, extent.size});
  }
  take_all(partitions_[partition].tail.view());
}

}  // namespace syncline
