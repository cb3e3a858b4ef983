// A custom source: keeps the table `files` in step with a folder.

#include <syncline/syncline.h>

#include <filesystem>
#include <iostream>

namespace api = syncline::api;

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: file_list FOLDER TARGET\n";
    return 2;
  }
  // An unreadable folder throws, so its files are not taken as deleted.
  const auto list = [folder = argv[1]](const api::Table::Emit& emit) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file())
        emit({entry.path().lexically_relative(folder).string(), static_cast<std::int64_t>(entry.file_size())});
    }
  };
  const api::Table files{"files", {{"path", "text", true}, {"bytes", "integer"}}, list};
  const api::Result result = api::sync({"file-list", {files}}, argv[2], {{"deletes", "hard"}});
  for (const auto& table : result.tables)
    std::cout << table.inserted << " new, " << table.updated << " changed, " << table.deleted << " gone\n";
  for (const std::string& error : result.errors) std::cerr << error << '\n';
  return result.errors.empty() ? 0 : 1;
}
