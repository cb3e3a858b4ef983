#include "base/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

namespace syncline {

namespace fs = std::filesystem;

constexpr size_t kCopyBytes = size_t{1} << 18U;

File::File(int descriptor, std::string name, const char* doing) : descriptor_(descriptor), name_(std::move(name)) {
  if (descriptor < 0) fail(doing);
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::fail(const char* doing) const {
  const std::string cause = std::generic_category().message(errno);
  if (name_.empty()) {
    throw Error(ErrorKind::Failed, "cannot use a temporary file: " + cause,
                "Set TMPDIR to a folder with more room, or raise --memory.");
  }
  throw Error(ErrorKind::Failed, fmt::format("cannot {} {}: {}", doing, name_, cause));
}

File File::open(const fs::path& path) { return {::open(path.c_str(), O_RDONLY | O_CLOEXEC), path, "open"}; }

File File::create(const fs::path& path) {
  return {::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), path, "create"};
}

File File::open_to_append(const fs::path& path) {
  return {::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), path, "open"};
}

File File::temporary() {
  std::error_code missing;
  std::string path = fs::temp_directory_path(missing) / "syncline-XXXXXX";
  errno = missing.value();
  File file(missing ? -1 : mkostemp(path.data(), O_CLOEXEC), "", "");
  ::unlink(path.c_str());
  return file;
}

File File::duplicate(int descriptor, std::string name) {
  return {::fcntl(descriptor, F_DUPFD_CLOEXEC, 3), std::move(name), "use"};
}

size_t File::read(char* out, size_t size) const {
  const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, out, size));
  if (count < 0) fail("read");
  return count;
}

size_t File::read_at(std::uint64_t offset, char* out, size_t size) const {
  const ssize_t count = TEMP_FAILURE_RETRY(::pread(descriptor_, out, size, static_cast<off_t>(offset)));
  if (count < 0) fail("read");
  return count;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) fail("write");
    bytes.remove_prefix(count);
  }
}

void File::write(const File& from) const {
  std::string bytes(kCopyBytes, '\0');
  while (const size_t count = from.read(bytes.data(), bytes.size())) write({bytes.data(), count});
}

void File::rewind() const {
  if (::lseek(descriptor_, 0, SEEK_SET) != 0) fail("read");
}

void File::make_durable() const {
  if (::fsync(descriptor_) != 0) fail("write");
}

std::string File::version() const {
  struct stat facts{};
  if (::fstat(descriptor_, &facts) != 0) fail("read");
  return fmt::format("{} {} {} {}.{}", facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtim.tv_sec,
                     facts.st_mtim.tv_nsec);
}

bool File::is_regular() const {
  struct stat facts{};
  return ::fstat(descriptor_, &facts) == 0 && S_ISREG(facts.st_mode);
}

std::string read_whole_file(const fs::path& path) {
  const File file = File::open(path);
  std::string text;
  std::string bytes(kCopyBytes, '\0');
  while (const size_t count = file.read(bytes.data(), bytes.size())) text.append(bytes, 0, count);
  return text;
}

void move_into_place(const File& written, const fs::path& from, const fs::path& to) {
  written.make_durable();
  fs::rename(from, to);
  File::open(fs::absolute(to).parent_path()).make_durable();
}

}  // namespace syncline
