#pragma once

#include <yaml-cpp/yaml.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace syncline {

// A YAML file in which every value is text, just as it was typed, and every error has its line.
class YamlDocument {
 public:
  struct Entry {
    std::string name;
    YAML::Node value;
    int line = 0;
  };

  explicit YamlDocument(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Entry& root() const { return root_; }
  // A relative path means the same wherever the program is started.
  [[nodiscard]] std::string beside(const std::string& path) const;

  // Of a map, with those that << merges in.
  [[nodiscard]] std::vector<Entry> entries(const Entry& map) const;
  // The same, where only these names are allowed. They may be typed with underscores for hyphens.
  [[nodiscard]] std::vector<Entry> keys(const Entry& map, const std::vector<std::string>& allowed) const;
  // Of a list. A single value counts as a list of one.
  [[nodiscard]] std::vector<Entry> items(const Entry& list) const;
  // With ${VAR}, ${VAR:-default} and ${file:PATH} replaced. If it has one and `expand` is false, nothing.
  [[nodiscard]] std::optional<std::string> text(const Entry& entry, bool expand) const;

  [[noreturn]] void fail(const Entry& entry, const std::string& message, const std::string& hint = "") const;
  // Puts the entry's line on an Error from `work`. A hint that is not empty replaces the error's own.
  void at(const Entry& entry, const std::function<void()>& work, const std::string& hint = "") const;

 private:
  void add_entries(const Entry& map, int depth, std::vector<Entry>& entries) const;
  [[nodiscard]] std::string look_up(const Entry& entry, const std::string& reference) const;

  std::string path_;
  std::string caution_;  // added to every hint
  Entry root_;
};

}  // namespace syncline
