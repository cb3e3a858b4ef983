#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "base/file.h"
#include "data/row_codec.h"

namespace syncline {

// Stands in for a table whose rows cannot be read back: a file with each row's identity, fingerprint and key.
class KeyLedger {
 public:
  struct Entry {
    Hash128 identity;
    std::uint64_t fingerprint = 0;
    Row key;
  };

  // `layout` stands for the key's columns. A ledger of another layout reads as empty.
  KeyLedger(std::filesystem::path path, std::uint64_t layout, size_t key_width)
      : path_(std::move(path)), layout_(layout), key_width_(key_width) {}

  // Gives false if there is none. A key may come twice.
  bool read(const std::function<void(const Entry&)>& visit) const;

  // These fill a new ledger, which replaces the old at `commit`.
  [[nodiscard]] bool has_other_layout() const;
  void add(const Entry& entry);
  void commit();

  // For a row whose change may be delivered. From `commit_doubts` on, the old ledger has this entry too.
  void doubt(const Entry& entry);
  void commit_doubts();

 private:
  // Blocks of whole entries, each after its size.
  struct Draft {
    std::optional<File> file;
    Buffer block;
  };
  void put(Draft& draft, const char* suffix, const Entry& entry) const;
  void flush(Draft& draft, const char* suffix) const;
  bool read(const std::filesystem::path& path, const std::function<void(const Entry&)>& visit) const;
  [[nodiscard]] std::filesystem::path path_with(const char* suffix) const { return path_.string() + suffix; }

  std::filesystem::path path_;
  std::uint64_t layout_;
  size_t key_width_;
  Draft entries_;
  Draft doubts_;
};

}  // namespace syncline
