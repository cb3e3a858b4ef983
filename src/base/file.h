#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace syncline {

// An open file. Each failure throws an Error that names it.
class File {
 public:
  static File open(const std::filesystem::path& path);
  // Empties it if it is there.
  static File create(const std::filesystem::path& path);
  static File open_to_append(const std::filesystem::path& path);
  // In TMPDIR, and without a name, so it vanishes with the process.
  static File temporary();
  // Another handle for what the descriptor has open.
  static File duplicate(int descriptor, std::string name);

  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  File& operator=(File&&) = delete;
  ~File();

  // Both give 0 at the end. The second does not move the position, and any thread may call it.
  size_t read(char* out, size_t size) const;
  size_t read_at(std::uint64_t offset, char* out, size_t size) const;
  void write(std::string_view bytes) const;
  // Of all that can be read from `from`.
  void write(const File& from) const;
  void rewind() const;
  void make_durable() const;
  // Differs after any write to it, and for another file.
  [[nodiscard]] std::string version() const;
  [[nodiscard]] bool is_regular() const;
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  File(int descriptor, std::string name, const char* doing);
  [[noreturn]] void fail(const char* doing) const;

  int descriptor_;
  std::string name_;
};

std::string read_whole_file(const std::filesystem::path& path);
// Atomically and durably. `written` is the open file at `from`.
void move_into_place(const File& written, const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace syncline
