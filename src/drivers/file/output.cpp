#include "drivers/file/output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include "data/row_codec.h"

namespace syncline::file {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 18U;

class PlainOutput final : public Output {
 public:
  explicit PlainOutput(const File& file) : file_(file) {}

  // The disk works while the next rows are made, which leaves little for the final flush.
  void write(std::string_view bytes) override {
    file_.write(bytes);
    unflushed_ += bytes.size();
    if (unflushed_ < (size_t{8} << 20U)) return;
    sync_file_range(file_.descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unflushed_ = 0;
  }

 private:
  const File& file_;
  size_t unflushed_ = 0;
};

class GzipOutput final : public Output {
 public:
  explicit GzipOutput(const File& file) : file_(file) {
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  ~GzipOutput() override { deflateEnd(&stream_); }
  GzipOutput(const GzipOutput&) = delete;
  GzipOutput& operator=(const GzipOutput&) = delete;

  void write(std::string_view bytes) override { pack(bytes, Z_NO_FLUSH); }
  void finish() override { pack("", Z_FINISH); }

 private:
  void pack(std::string_view bytes, int mode) {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream_.avail_in = bytes.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(block_.data());
      stream_.avail_out = block_.size();
      deflate(&stream_, mode);
      file_.write({block_.data(), block_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

  const File& file_;
  z_stream stream_{};
  std::string block_ = std::string(kBlockBytes, '\0');
};

class ZstdOutput final : public Output {
 public:
  explicit ZstdOutput(const File& file) : file_(file) {}

  void write(std::string_view bytes) override { pack(bytes, ZSTD_e_continue); }
  void finish() override { pack("", ZSTD_e_end); }

 private:
  void pack(std::string_view bytes, ZSTD_EndDirective mode) {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (bool is_done = false; !is_done;) {
      ZSTD_outBuffer output{block_.data(), block_.size(), 0};
      const size_t left = ZSTD_compressStream2(stream_.get(), &output, &input, mode);
      if (ZSTD_isError(left) != 0) throw std::bad_alloc();
      file_.write({block_.data(), output.pos});
      is_done = mode == ZSTD_e_end ? left == 0 : input.pos == input.size;
    }
  }

  const File& file_;
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> stream_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string block_ = std::string(kBlockBytes, '\0');
};

}  // namespace

std::unique_ptr<Output> open_output(const File& file, Packing packing) {
  if (packing == Packing::Gzip) return std::make_unique<GzipOutput>(file);
  if (packing == Packing::Zstd) return std::make_unique<ZstdOutput>(file);
  return std::make_unique<PlainOutput>(file);
}

std::string stamp_of(const File& file) {
  std::string block(kBlockBytes, '\0');
  std::uint64_t offset = 0;
  std::uint64_t hash = 0;
  while (const size_t count = file.read_at(offset, block.data(), block.size())) {
    hash = hash * 0x9E3779B97F4A7C15U + hash_64({block.data(), count});
    offset += count;
  }
  return fmt::format("{}-{:016x}", offset, hash);
}

}  // namespace syncline::file
