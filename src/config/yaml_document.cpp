#include "config/yaml_document.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/strings.h"

namespace syncline {
namespace {

constexpr size_t kLargestFileBytes = size_t{1} << 20U;

// Nothing if it cannot be read. A pipe can be.
std::optional<std::string> read_small_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(kLargestFileBytes + 1, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (!file.is_open() || file.bad()) return std::nullopt;
  if (!file.eof()) throw Error(ErrorKind::Usage, path + " is larger than 1 MB");
  bytes.resize(file.gcount());
  return bytes;
}

std::string percent_encoded(std::string_view text) {
  std::string out;
  for (const char c : text) out += fmt::format("%{:02x}", static_cast<unsigned char>(c));
  return out;
}

}  // namespace

YamlDocument::YamlDocument(std::string path) : path_(std::move(path)), root_{.name = "the file", .line = 1} {
  auto bytes = read_small_file(path_);
  if (!bytes) throw Error(ErrorKind::Usage, "cannot read the job file " + path_, "Check the path.");
  if (bytes->find('\n') == std::string::npos)
    std::ranges::replace(*bytes, '\r', '\n');  // YAML allows that; the library does not
  if (const size_t at = bytes->find("\u00A0"); at != std::string::npos) {
    caution_ = fmt::format(" Line {} has a no-break space, which is no space to YAML.",
                           std::count(bytes->data(), bytes->data() + at, '\n') + 1);
  }
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(*bytes);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1)
      fail({.line = documents[1].Mark().line + 1}, "a second document starts here", "Remove the --- before it.");
    if (!documents.empty()) root_.value = documents[0];
  } catch (const YAML::Exception& error) {
    // The library's message may end with a piece of the text.
    fail({.line = error.mark.line + 1}, "this is not valid YAML: " + error.msg.substr(0, error.msg.find(':')),
         "Indent with spaces, not tabs, and put a value in single quotes if it has * : # or \\ in it.");
  }
}

std::string YamlDocument::beside(const std::string& path) const {
  return std::filesystem::path(path_).parent_path() / path;
}

void YamlDocument::fail(const Entry& entry, const std::string& message, const std::string& hint) const {
  throw Error(ErrorKind::Usage, fmt::format("{}, line {}: {}", path_, entry.line, message),
              std::string(trimmed(hint + caution_)));
}

void YamlDocument::at(const Entry& entry, const std::function<void()>& work, const std::string& hint) const {
  try {
    work();
  } catch (const Error& error) {
    fail(entry, error.what(), hint.empty() ? error.hint() : hint);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): merges nest, up to a limit
void YamlDocument::add_entries(const Entry& map, int depth, std::vector<Entry>& entries) const {
  if (map.value.IsNull()) return;
  if (!map.value.IsMap())
    fail(map, map.name + " takes lines of the form NAME: VALUE",
         "Check the indentation, and the space after each colon.");
  if (depth > 4) fail(map, "merges with << go more than 4 deep");
  std::set<std::string> own;
  std::vector<Entry> merged;
  for (const auto& pair : map.value) {
    const Entry entry{pair.first.IsNull() ? "null" : pair.first.Scalar(), pair.second, pair.first.Mark().line + 1};
    if (!own.insert(entry.name).second) fail(entry, entry.name + " is given twice");
    if (entry.name == "<<") {
      merged = items(entry);
    } else if (depth == 0 || std::ranges::count(entries, entry.name, &Entry::name) == 0) {
      entries.push_back(entry);
    }
  }
  if (merged.size() > 8) fail(map, "<< merges more than 8 maps");
  for (const Entry& other : merged) add_entries(other, depth + 1, entries);
}

std::vector<YamlDocument::Entry> YamlDocument::entries(const Entry& map) const {
  std::vector<Entry> entries;
  add_entries(map, 0, entries);
  return entries;
}

std::vector<YamlDocument::Entry> YamlDocument::keys(const Entry& map, const std::vector<std::string>& allowed) const {
  std::vector<Entry> keys;
  for (Entry& entry : entries(map)) {
    std::ranges::replace(entry.name, '_', '-');
    if (entry.name.starts_with("x-")) continue;  // a place for anchors
    if (std::ranges::count(allowed, entry.name) == 0) {
      const auto distance = [&](const std::string& name) { return edit_distance(entry.name, name); };
      const size_t end = entry.name.find(':');  // after it may stand a value that lacks its space
      fail(entry, fmt::format("unknown key {} in {}", entry.name.substr(0, end), map.name),
           fmt::format("The nearest valid key is {}.", *std::ranges::min_element(allowed, {}, distance)));
    }
    if (std::ranges::count(keys, entry.name, &Entry::name) > 0) fail(entry, entry.name + " is given twice");
    keys.push_back(entry);
  }
  return keys;
}

std::vector<YamlDocument::Entry> YamlDocument::items(const Entry& list) const {
  if (!list.value.IsSequence()) return {list};
  if (list.value.size() == 0 && list.name == "table")
    fail(list, "table is an empty list", "Remove it to copy every table.");
  std::vector<Entry> items;
  for (const YAML::Node& item : list.value) items.push_back({list.name, item, item.Mark().line + 1});
  return items;
}

std::string YamlDocument::look_up(const Entry& entry, const std::string& reference) const {
  if (reference.starts_with("file:")) {
    const std::string path = beside(reference.substr(5));
    const auto content = read_small_file(path);
    if (!content) fail(entry, "cannot read " + path);
    return content->substr(0, content->find_last_not_of("\r\n") + 1);
  }
  const size_t fallback = reference.find(":-");
  const std::string name = reference.substr(0, fallback);
  const char* value = std::getenv(name.c_str());
  if (value != nullptr && *value != '\0') return value;
  if (fallback == std::string::npos) {
    fail(entry, fmt::format("the variable {} is not set", name),
         fmt::format("Set it, or write ${{{}:-DEFAULT}}.", name));
  }
  return reference.substr(fallback + 2);
}

std::optional<std::string> YamlDocument::text(const Entry& entry, bool expand) const {
  if (entry.value.IsNull()) fail(entry, entry.name + " has no value", "Put the word null in quotes if you mean it.");
  if (!entry.value.IsScalar()) fail(entry, entry.name + " takes a single value");
  const std::string& typed = entry.value.Scalar();
  if (entry.value.Tag() != "?" && entry.value.Tag().size() > 1 && entry.value.Tag().starts_with('!')) {
    fail(entry, "a value that starts with ! needs quotes");
  }
  std::string out;
  for (size_t at = 0; at < typed.size();) {
    if (typed.compare(at, 3, "$${") == 0) {
      out += "${";
      at += 3;
    } else if (typed.compare(at, 2, "${") != 0) {
      out += typed[at++];
    } else {
      const size_t end = typed.find('}', at);
      if (end == std::string::npos) fail(entry, "a ${ has no }", "Write $${ for the characters themselves.");
      if (!expand) return std::nullopt;
      const std::string value = look_up(entry, typed.substr(at + 2, end - at - 2));
      // A secret is kept as it is, whatever it would mean in the URL around it.
      const bool in_url = typed.find("://") < at && typed.find(' ') > at;
      const bool secret = in_url && ((out.ends_with(':') && typed[end + 1] == '@') || out.ends_with("password="));
      out += secret ? percent_encoded(value) : value;
      at = end + 1;
    }
  }
  return out;
}

}  // namespace syncline
