#include <fmt/format.h>
#include <glob.h>
#include <unistd.h>

#include "compare/distinct.h"
#include "data/row_codec.h"
#include "drivers/file/driver.h"
#include "drivers/file/file_name.h"
#include "drivers/file/parquet.h"
#include "drivers/file/text_readers.h"
#include "drivers/records/inference.h"

namespace syncline::file {
namespace {

namespace fs = std::filesystem;
using records::Readable;

// One file, which must stay the same through all passes of a snapshot. It is not kept open, since there may be many.
class Part {
 public:
  explicit Part(fs::path path) : path_(std::move(path)) {
    // What can be read only once is kept for a run's later attempts.
    static std::map<fs::path, std::shared_ptr<File>> copies;
    static std::mutex mutex;
    if (path_ != "-" && fs::is_regular_file(path_)) {
      version_ = File::open(path_).version();
      return;
    }
    const std::lock_guard lock(mutex);
    if (!copies.contains(path_))
      copies[path_] = std::make_shared<File>(
          records::rereadable(path_ == "-" ? File::duplicate(STDIN_FILENO, name()) : File::open(path_)));
    copy_ = copies[path_];
  }

  [[nodiscard]] std::string name() const { return path_ == "-" ? "the standard input" : path_.string(); }

  void use(const std::function<void(const File&)>& work) const {
    if (copy_) {
      work(*copy_);
      return;
    }
    const File file = File::open(path_);
    const auto check = [&] {
      if (file.version() != version_) throw Error(ErrorKind::Transient, name() + " changed while it was being read");
    };
    check();
    try {
      work(file);
    } catch (const Error&) {
      check();
      throw;
    }
    check();
  }

  [[nodiscard]] FileFormat format(const TableOptions& options) const {
    if (const std::optional<FileFormat> named = FileName(path_).format) return *named;
    if (options.format) return *options.format;
    std::string start(64, ' ');
    use([&](const File& file) {
      records::open_text(file, name(), options.spelling.encoding)->read(start.data(), start.size());
    });
    const size_t first = start.find_first_not_of(" \r\n\t");
    return first != std::string::npos && (start[first] == '{' || start[first] == '[') ? FileFormat::Jsonl
                                                                                      : FileFormat::Csv;
  }

 private:
  fs::path path_;
  std::string version_;
  std::shared_ptr<File> copy_;
};

std::vector<fs::path> list_files(const std::string& path) {
  std::vector<fs::path> files;
  if (fs::is_directory(path)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      const bool is_hidden = entry.path().filename().native().starts_with('.');
      if (!is_hidden && !entry.is_directory() && FileName(entry.path()).format) files.push_back(entry.path());
    }
  } else if (path == "-" || fs::exists(path)) {
    return {path};
  } else {
    glob_t found{};
    if (glob(path.c_str(), GLOB_ERR | GLOB_MARK, nullptr, &found) == 0)
      files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    std::erase_if(files, [](const fs::path& each) { return !each.has_filename(); });
    if (files.empty()) throw Error(ErrorKind::Usage, "there is no such file", "Check the path.");
  }
  std::ranges::sort(files);
  return files;
}

class FileSource final : public records::RecordSource {
 public:
  FileSource(const Address& address, Cancellation& cancellation)
      : RecordSource({address.canonical(), address.canonical()}), path_(address.path), cancellation_(cancellation) {
    list_files(path_);
  }

 private:
  // Several files make one table if --target-table names it, and --table does not pick one of them.
  [[nodiscard]] std::string joint_name(Briefing& briefing) const {
    if (path_ == "-" || fs::is_regular_file(path_) || !briefing.options().tables.empty()) return "";
    for (const TableName& fed : briefing.fed_tables()) {
      if (briefing.options_of(fed).target_table == fed.name) return fed.name;
    }
    return briefing.options_of({}).target_table;
  }

  void gather(Briefing& briefing, Reading& reading) override {
    const std::string joint = joint_name(briefing);
    std::map<TableName, std::vector<fs::path>> files;
    for (const fs::path& path : list_files(path_)) {
      std::string name = path == "-" ? briefing.options_of({}).target_table : joint;
      if (name.empty()) name = path == "-" ? "stdin" : FileName(path).table;
      files[{"", name}].push_back(path);
    }
    for (const auto& entry : files) {
      add({.name = entry.first}, [&] {
        const auto& [name, paths] = entry;
        if (joint.empty() && paths.size() > 1) {
          throw Error(ErrorKind::Usage,
                      fmt::format("{} and {} would be the same table", paths[0].native(), paths[1].native()),
                      "Rename one, or read all files as one table with --target-table.");
        }
        std::optional<Readable> table = open_table(name, {paths.begin(), paths.end()}, briefing, reading.notes);
        if (!table) reading.notes.push_back(name.name + " is empty, so it has no columns yet");
        return table;
      });
    }
  }

  std::optional<Readable> open_table(const TableName& name, const std::vector<Part>& parts, Briefing& briefing,
                                     std::vector<std::string>& notes) {
    const TableOptions options = briefing.options_of(name);
    std::vector<FileFormat> formats;
    std::ranges::transform(parts, std::back_inserter(formats), [&](const Part& part) { return part.format(options); });
    if (std::ranges::count(formats, FileFormat::Parquet) == std::ssize(parts))
      return open_parquet(name, parts, options, briefing.options().memory_bytes);
    if (std::ranges::count(formats, FileFormat::Parquet) > 0)
      throw Error(ErrorKind::Usage, "Parquet and text files cannot make one table");
    const size_t chunk_bytes = std::clamp<size_t>(briefing.options().memory_bytes / 512, 4096, size_t{1} << 18U);
    const records::Scan scan = [=, this](const records::TakeRecords& take) {
      for (size_t i = 0; i < parts.size(); ++i) {
        const std::string shown = parts[i].name();
        parts[i].use([&](const File& file) {
          TextChunks(*records::open_text(file, shown, options.spelling.encoding), shown, chunk_bytes)
              .run(formats[i] == FileFormat::Jsonl
                       ? jsonl_parser()
                       : csv_parser(shown, options.spelling, formats[i] == FileFormat::Tsv ? '\t' : ','),
                   [&](records::Records& records) {
                     cancellation_.check();
                     take(records);
                   });
        });
      }
    };
    return records::infer_table({.name = name, .has_fixed_columns = formats[0] != FileFormat::Jsonl}, scan, briefing,
                                notes);
  }

  static Readable open_parquet(const TableName& name, const std::vector<Part>& parts, const TableOptions& options,
                               size_t memory_bytes) {
    Readable readable{.read = [parts](const ReadRequest& request, const BatchSink& sink) {
      for (const Part& part : parts)
        part.use([&](const File& file) { parquet().read(file, part.name(), request, sink); });
    }};
    Table& table = readable.table;
    for (const Part& part : parts) {
      Table other;
      part.use([&](const File& file) { other = parquet().describe(file, part.name()); });
      const auto spelled = [](const Column& column) {
        return std::tie(column.name, column.type.native, column.type.max);
      };
      if (!table.columns.empty() && !std::ranges::equal(table.columns, other.columns, {}, spelled, spelled))
        throw Error(ErrorKind::Usage, fmt::format("{} has other columns than {}", part.name(), parts[0].name()));
      other.estimated_rows += table.estimated_rows;
      table = std::move(other);
    }
    table.name = name;
    table.is_counted = true;
    check_key(readable, options.key.empty() && !table.indexes.empty() ? table.indexes[0].columns : options.key,
              memory_bytes);
    return readable;
  }

  static void check_key(Readable& readable, const std::vector<std::string>& key, size_t memory_bytes) {
    Table& table = readable.table;
    std::vector<std::string> names;
    std::ranges::transform(table.columns, std::back_inserter(names), &Column::name);
    ReadRequest request{.table = &table};
    Index index{.primary = true};
    for (const size_t cell : records::key_cells(key, table.name, names)) {
      request.columns.push_back(table.columns[cell]);
      index.columns.push_back(names[cell]);
    }
    table.indexes.clear();
    if (index.columns.empty()) return;
    DistinctCheck distinct(memory_bytes / 2);
    Buffer bytes;
    readable.read(request, [&](Batch& batch) {
      for (size_t row = 0; row < batch.size(); ++row) {
        bytes.clear();
        encode_row(bytes, batch[row]);
        distinct.add(hash_64(bytes.view()));
      }
    });
    index.unique = distinct.all_differ();
    table.indexes = {std::move(index)};
  }

  std::string path_;
  Cancellation& cancellation_;
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<FileSource>(address, cancellation);
}

}  // namespace syncline::file
