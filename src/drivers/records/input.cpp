#include "drivers/records/input.h"

#include <fmt/core.h>
#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

#include <array>

#include "base/error.h"
#include "base/strings.h"

namespace syncline::records {
namespace {

using namespace std::string_view_literals;

class FileInput final : public Input {
 public:
  explicit FileInput(const File& file) : file_(file) {}

  size_t read(char* out, size_t size) override {
    const size_t count = file_.read_at(offset_, out, size);
    offset_ += count;
    return count;
  }

 private:
  const File& file_;
  std::uint64_t offset_ = 0;
};

// Another input, of which it holds what has been read and not yet used.
class Filter : public Input {
 public:
  Filter(std::unique_ptr<Input> from, std::string name) : name_(std::move(name)), from_(std::move(from)) {}

  size_t read(char* out, size_t size) override {
    if (waiting_.empty()) return from_->read(out, size);
    const size_t count = waiting_.copy(out, size);
    waiting_.remove_prefix(count);
    return count;
  }

  // Takes the prefix, if `takes`.
  bool starts_with(std::string_view prefix, bool takes) {
    while (waiting_.size() < prefix.size() && refill()) {
    }
    const bool found = waiting_.starts_with(prefix);
    if (found && takes) waiting_.remove_prefix(prefix.size());
    return found;
  }

 protected:
  // Gives false at the end.
  bool refill() {
    const size_t kept = waiting_.size();
    std::ranges::copy(std::string(waiting_), buffer_.begin());
    const size_t count = from_->read(buffer_.data() + kept, buffer_.size() - kept);
    waiting_ = {buffer_.data(), kept + count};
    return count > 0;
  }
  [[noreturn]] void fail(std::string_view why, const std::string& hint = "") const {
    throw Error(ErrorKind::Failed, fmt::format("{} {}", name_, why), hint);
  }

  std::string_view waiting_;

 private:
  std::string name_;
  std::unique_ptr<Input> from_;
  std::string buffer_ = std::string(size_t{1} << 16U, '\0');
};

class GzipInput final : public Filter {
 public:
  GzipInput(std::unique_ptr<Input> from, const std::string& name) : Filter(std::move(from), name) {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~GzipInput() override { inflateEnd(&stream_); }
  GzipInput(const GzipInput&) = delete;
  GzipInput& operator=(const GzipInput&) = delete;

  size_t read(char* out, size_t size) override {
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = size;
    while (stream_.avail_out == size) {
      if (waiting_.empty() && !refill() && has_ended_) break;
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(waiting_.data()));
      stream_.avail_in = waiting_.size();
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) fail("is damaged or cut short, as gzip");
      waiting_.remove_prefix(waiting_.size() - stream_.avail_in);
      has_ended_ = status == Z_STREAM_END;
      if (has_ended_) inflateReset(&stream_);  // another member may follow
    }
    return size - stream_.avail_out;
  }

 private:
  z_stream stream_{};
  bool has_ended_ = false;
};

class ZstdInput final : public Filter {
 public:
  using Filter::Filter;

  size_t read(char* out, size_t size) override {
    ZSTD_outBuffer output{out, size, 0};
    while (output.pos == 0) {
      const bool is_dry = waiting_.empty() && !refill();
      if (is_dry && wanted_ == 0) break;
      ZSTD_inBuffer input{waiting_.data(), waiting_.size(), 0};
      wanted_ = ZSTD_decompressStream(stream_.get(), &output, &input);
      if (ZSTD_isError(wanted_) != 0 || (is_dry && output.pos == 0)) fail("is damaged or cut short, as zstd");
      waiting_.remove_prefix(input.pos);
    }
    return output.pos;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> stream_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  size_t wanted_ = 0;  // 0 between frames
};

class RecodedInput final : public Filter {
 public:
  RecodedInput(std::unique_ptr<Input> from, const std::string& name, std::string encoding)
      : Filter(std::move(from), name),
        encoding_(std::move(encoding)),
        converter_(iconv_open("UTF-8", encoding_.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1)
      throw Error(ErrorKind::Usage, "unknown encoding " + encoding_, "iconv --list shows the names.");
  }
  ~RecodedInput() override { iconv_close(converter_); }
  RecodedInput(const RecodedInput&) = delete;
  RecodedInput& operator=(const RecodedInput&) = delete;

  size_t read(char* out, size_t size) override {
    size_t room = size;
    while (room == size) {
      const bool has_more = waiting_.size() >= 16 || refill();
      if (waiting_.empty()) break;
      char* in = const_cast<char*>(waiting_.data());
      size_t left = waiting_.size();
      const bool failed = iconv(converter_, &in, &left, &out, &room) == static_cast<size_t>(-1);
      if (failed && (errno == EILSEQ || (errno == EINVAL && !has_more)))
        fail("is not in the encoding " + encoding_, "Name the right one with --encoding.");
      waiting_.remove_prefix(waiting_.size() - left);
    }
    return size - room;
  }

 private:
  std::string encoding_;
  iconv_t converter_;
};

}  // namespace

std::unique_ptr<Input> open_text(const File& file, const std::string& name, const std::string& encoding) {
  auto input = std::make_unique<Filter>(std::make_unique<FileInput>(file), name);
  if (input->starts_with("\x1f\x8b", false)) {
    input = std::make_unique<Filter>(std::make_unique<GzipInput>(std::move(input), name), name);
  } else if (input->starts_with("\x28\xb5\x2f\xfd", false)) {
    input = std::make_unique<Filter>(std::make_unique<ZstdInput>(std::move(input), name), name);
  }
  if (input->starts_with("\xef\xbb\xbf", true)) return input;
  constexpr std::array kMarks = {std::pair("\xff\xfe\0\0"sv, "UTF-32LE"), std::pair("\0\0\xfe\xff"sv, "UTF-32BE"),
                                 std::pair("\xff\xfe"sv, "UTF-16LE"), std::pair("\xfe\xff"sv, "UTF-16BE")};
  for (const auto& [mark, marked] : kMarks) {
    if (input->starts_with(mark, true)) return std::make_unique<RecodedInput>(std::move(input), name, marked);
  }
  if (encoding.empty()) return input;
  return std::make_unique<RecodedInput>(std::move(input), name, encoding);
}

std::string read_text(const File& file, const std::string& name, const std::string& encoding) {
  const std::unique_ptr<Input> input = open_text(file, name, encoding);
  std::string text;
  std::string block(size_t{1} << 16U, '\0');
  while (const size_t count = input->read(block.data(), block.size())) text.append(block, 0, count);
  return text;
}

File rereadable(File file) {
  if (file.is_regular()) return file;
  File copy = File::temporary();
  copy.write(file);
  return copy;
}

void check_utf8(std::string_view text, const std::string& name, std::uint64_t line) {
  // UTF-16 without its mark is full of NULs, and otherwise passes.
  const bool is_wide = line == 1 && text.substr(0, 4).find('\0') != std::string_view::npos;
  if (!is_wide && is_utf8(text)) return;
  for (const std::string_view each : split(text, '\n')) {
    if (is_wide || !is_utf8(each)) break;
    ++line;
  }
  throw Error(ErrorKind::Usage, fmt::format("{}, line {}: it is not UTF-8", name, line),
              "Name its encoding with --encoding, such as windows-1252 or UTF-16LE.");
}

}  // namespace syncline::records
