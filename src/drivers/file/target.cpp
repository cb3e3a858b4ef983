#include <fmt/format.h>
#include <unistd.h>

#include "base/crash_point.h"
#include "base/strings.h"
#include "drivers/file/driver.h"
#include "drivers/file/output.h"
#include "drivers/file/parquet.h"

namespace syncline::file {
namespace {

namespace fs = std::filesystem;

// From the first call on, all else that the program prints goes to the standard error.
const File& claim_standard_output() {
  static const File output = [] {
    File taken = File::duplicate(STDOUT_FILENO, "the standard output");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return taken;
  }();
  return output;
}

// Writes a draft, and hands that on when it is whole.
class DraftWriter final : public Outlet::Writer {
 public:
  DraftWriter(File draft, fs::path draft_path, const Table& table, FileFormat format, Packing packing,
              std::function<void(const File&)> publish)
      : draft_(std::move(draft)),
        draft_path_(std::move(draft_path)),
        output_(open_output(draft_, packing)),
        publish_(std::move(publish)) {
    Emit emit = [this](std::string_view bytes) { output_->write(bytes); };
    if (format == FileFormat::Parquet) {
      encoder_ = parquet().encoder(table, std::move(emit));
    } else if (format == FileFormat::Jsonl) {
      encoder_ = jsonl_encoder(table, std::move(emit));
    } else {
      encoder_ = csv_encoder(table, format == FileFormat::Tsv ? '\t' : ',', std::move(emit));
    }
  }
  ~DraftWriter() override {
    std::error_code is_published;
    fs::remove(draft_path_, is_published);
  }
  DraftWriter(const DraftWriter&) = delete;
  DraftWriter& operator=(const DraftWriter&) = delete;

  std::vector<Outlet::Refusal> write(Rows rows, std::span<const Outlet::Status> /*statuses*/) override {
    encoder_->write(rows);
    crash_point("draft-written");
    return {};
  }

  void finish() override {
    encoder_->finish();
    output_->finish();
    publish_(draft_);
  }

 private:
  File draft_;
  fs::path draft_path_;
  std::unique_ptr<Output> output_;
  std::unique_ptr<Encoder> encoder_;
  std::function<void(const File&)> publish_;
};

bool is_folder(const fs::path& path) { return !path.has_filename() || fs::is_directory(path); }

fs::path folder_for(const Address& address) {
  if (address.is_stream()) return {};
  const fs::path path = address.path;
  if (path.parent_path().native().find('*') != std::string::npos || std::ranges::count(address.path, '*') > 1)
    throw Error(ErrorKind::Usage, "a target can have one *, in its file's name, which stands for the table");
  if (!is_folder(path) && address.path.find('*') == std::string::npos &&
      !fs::is_directory(fs::absolute(path).parent_path()))
    throw Error(ErrorKind::Usage, "its folder does not exist", "Check the path, or create the folder.");
  return records::OutletTarget::folder_beside(is_folder(path) ? path / "folder" : path);
}

// A file is ours if its bytes are those of the last that we wrote, or of the one before, since a crash may have come in
// between. The stamps of both are kept in the state's folder.
class FileTarget final : public records::OutletTarget {
 public:
  FileTarget(const Address& address, Cancellation& cancellation, records::OpenStore open_store)
      : OutletTarget(address, folder_for(address), cancellation, open_store),
        path_(address.path),
        is_stream_(address.is_stream()) {}

  [[nodiscard]] Traits outlet_traits() const override {
    return {.holds_one_table = is_stream_ || (!is_folder(path_) && path_.find('*') == std::string::npos),
            .folder = folder()};
  }

  void start(const SyncOptions& options) override {
    adopts_ = options.adopt;
    if (is_stream_) claim_standard_output();
    OutletTarget::start(options);
  }

  std::unique_ptr<Writer> open(const Table& table, const TableOptions& options, bool repairs) override {
    const fs::path path = path_of(table.name, options);
    const FileName name(path);
    const FileFormat format = name.format.value_or(options.format.value_or(FileFormat::Csv));
    if (format == FileFormat::Parquet && name.packing != Packing::None)
      throw Error(ErrorKind::Usage, "Parquet is compressed inside", "End the name with .parquet.");
    if (is_stream_) {  // so that a failure, or a second attempt, leaves no half of a table there
      return std::make_unique<DraftWriter>(File::temporary(), "", table, format, Packing::None, [](const File& draft) {
        draft.rewind();
        claim_standard_output().write(draft);
      });
    }
    check_ownership(path, repairs);
    const fs::path draft = folder() / "draft";
    return std::make_unique<DraftWriter>(File::create(draft), draft, table, format, name.packing,
                                         [=, this](const File& file) { publish(file, draft, path, repairs); });
  }

  bool is_intact(const TableName& table, const TableOptions& options) override {
    const fs::path path = path_of(table, options);
    return !is_stream_ && fs::exists(path) && is_ours(path);
  }

 private:
  [[nodiscard]] fs::path path_of(const TableName& table, const TableOptions& options) const {
    if (is_stream_) return {};
    if (is_folder(path_))
      return fs::path(path_) / fmt::format("{}.{}", table.name, ending_of(options.format.value_or(FileFormat::Csv)));
    const size_t star = path_.find('*');
    return star == std::string::npos ? path_ : std::string(path_).replace(star, 1, table.name);
  }

  [[nodiscard]] fs::path stamps_of(const fs::path& path) const {
    return folder() / (path.filename().string() + ".stamps");
  }

  const std::string& present_stamp(const fs::path& path) {
    const File file = File::open(path);
    if (std::string version = file.version(); version != stamped_version_)
      std::tie(stamp_, stamped_version_) = std::pair(stamp_of(file), std::move(version));
    return stamp_;
  }

  bool is_ours(const fs::path& path) {
    return fs::is_regular_file(fs::symlink_status(path)) && fs::exists(stamps_of(path)) &&
           std::ranges::count(split(read_whole_file(stamps_of(path)), '\n'), present_stamp(path)) > 0;
  }

  void check_ownership(const fs::path& path, bool repairs) {
    const fs::file_status status = fs::symlink_status(path);
    if (!fs::exists(status)) return;
    if (!fs::is_regular_file(status))
      throw Error(ErrorKind::Usage, path.string() + " is no regular file",
                  "Name the file itself, or - for the standard output.");
    const bool was_ours = fs::exists(stamps_of(path));
    if (adopts_ || (repairs && was_ours) || is_ours(path)) return;
    throw Error(ErrorKind::Usage,
                path.string() + (was_ours ? " has been changed since Syncline wrote it"
                                          : " is there, and Syncline did not write it"),
                "Name another file, or replace it with --adopt.");
  }

  void publish(const File& draft, const fs::path& draft_path, const fs::path& path, bool repairs) {
    check_ownership(path, repairs);
    const bool replaces = fs::exists(path);
    const std::string stamp = stamp_of(draft);
    const bool replaces_ours = replaces && is_ours(path);
    if (replaces_ours && stamp == present_stamp(path)) return;
    const fs::path new_stamps = folder() / "stamps";
    const File stamps = File::create(new_stamps);
    stamps.write(replaces_ours ? stamp + '\n' + present_stamp(path) : stamp);
    move_into_place(stamps, new_stamps, stamps_of(path));
    if (replaces) fs::permissions(draft_path, fs::status(path).permissions());
    crash_point("before-replace");
    move_into_place(draft, draft_path, path);
    crash_point("after-replace");
  }

  std::string path_;
  bool is_stream_;
  bool adopts_ = false;
  std::string stamped_version_;  // of the file that was last looked at
  std::string stamp_;
};

}  // namespace

std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation, records::OpenStore open_store) {
  return std::make_unique<FileTarget>(address, cancellation, open_store);
}

}  // namespace syncline::file
