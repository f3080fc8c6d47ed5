#include "data/decompress.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <new>

#include "data/limits.hpp"
#include "data/words.hpp"

namespace twinsgd::data {
namespace {

using namespace std::string_view_literals;

enum class StreamState { kOpen, kEnded, kDamaged };

struct Progress {
  std::size_t unread;
  std::size_t unwritten;
  StreamState state;
};

StreamState stream_state(bool ended, bool sound) {
  if (ended) return StreamState::kEnded;
  return sound ? StreamState::kOpen : StreamState::kDamaged;
}

/// Decodes one stream.
class Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;
  virtual Progress step(std::string_view in, char* out, std::size_t size) = 0;
};

class Gzip final : public Codec {
 public:
  Gzip() {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }
  Progress step(std::string_view in, char* out, std::size_t size) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = size;
    const int code = inflate(&stream_, Z_NO_FLUSH);
    return {stream_.avail_in, stream_.avail_out,
            stream_state(code == Z_STREAM_END, code == Z_OK || code == Z_BUF_ERROR)};
  }

 private:
  z_stream stream_{};
};

class Bzip2 final : public Codec {
 public:
  Bzip2() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }
  Progress step(std::string_view in, char* out, std::size_t size) override {
    stream_.next_in = const_cast<char*>(in.data());  // Only read; the C interface lacks the const.
    stream_.avail_in = in.size();
    stream_.next_out = out;
    stream_.avail_out = size;
    const int code = BZ2_bzDecompress(&stream_);
    return {stream_.avail_in, stream_.avail_out, stream_state(code == BZ_STREAM_END, code == BZ_OK)};
  }

 private:
  bz_stream stream_{};
};

class Xz final : public Codec {
 public:
  Xz() {
    constexpr std::uint64_t kMemory = 256 << 20;  // xz -9 needs 65 MiB.
    if (lzma_stream_decoder(&stream_, kMemory, 0) != LZMA_OK) throw std::bad_alloc();
  }
  ~Xz() override { lzma_end(&stream_); }
  Progress step(std::string_view in, char* out, std::size_t size) override {
    stream_.next_in = reinterpret_cast<const std::uint8_t*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<std::uint8_t*>(out);
    stream_.avail_out = size;
    const lzma_ret code = lzma_code(&stream_, LZMA_RUN);
    return {stream_.avail_in, stream_.avail_out,
            stream_state(code == LZMA_STREAM_END, code == LZMA_OK || code == LZMA_BUF_ERROR)};
  }

 private:
  lzma_stream stream_{};
};

class Zstd final : public Codec {
 public:
  Zstd() {
    if (!context_) throw std::bad_alloc();
  }
  Progress step(std::string_view in, char* out, std::size_t size) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out, size, 0};
    const std::size_t code = ZSTD_decompressStream(context_.get(), &to, &from);
    return {from.size - from.pos, size - to.pos, stream_state(code == 0, ZSTD_isError(code) == 0)};
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

constexpr std::size_t kMagicBytes = 10;

std::shared_ptr<Codec> codec_for(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return std::make_shared<Gzip>();
  if (start.starts_with("BZh") && start.size() >= kMagicBytes &&
      (start.substr(4, 6) == "1AY&SY" || start.substr(4, 6) == "\x17\x72\x45\x38\x50\x90")) {
    return std::make_shared<Bzip2>();
  }
  if (start.starts_with("\xFD\x37zXZ")) return std::make_shared<Xz>();
  // The second signature is the skippable frame that pzstd puts before each frame.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) {
    return std::make_shared<Zstd>();
  }
  return nullptr;
}

/// A source of the plain bytes of one stream after another, as `cat a.gz b.gz` leaves them.
struct Decompressor {
  Input packed;
  std::shared_ptr<Codec> codec;  ///< Null between streams.
  std::uint64_t total = 0;

  bool open_stream() {
    while (packed.peek().starts_with('\0')) {  // Padding, which gzip and xz allow.
      if (++total > kMaxDecompressedBytes) refuse_size();
      packed.skip(1);
    }
    if (packed.peek().empty()) return false;
    codec = codec_for(packed.peek(kMagicBytes));
    if (!codec) refuse("{}: other bytes follow the compressed data; compress it again", packed.name());
    return true;
  }

  [[noreturn]] void refuse_size() const {
    refuse("{}: decompresses to more than the limit of {} GiB; use a subset of the rows", packed.name(),
           kMaxDecompressedBytes >> 30);
  }

  std::size_t operator()(char* out, std::size_t size) {
    while (codec || open_stream()) {
      const std::string_view in = packed.peek();
      const Progress progress = codec->step(in, out, size);
      const std::size_t written = size - progress.unwritten;
      packed.skip(in.size() - progress.unread);
      if (progress.state == StreamState::kDamaged) {
        refuse("{}: the compressed data is damaged, or needs too large a window; fetch or compress it again",
               packed.name());
      }
      if (progress.state == StreamState::kEnded) codec.reset();
      total += written;
      if (total > kMaxDecompressedBytes) refuse_size();
      if (written > 0) return written;
      if (codec && in.empty()) refuse("{}: the compressed file is truncated; fetch it again", packed.name());
    }
    return 0;
  }
};

struct ForeignFormat {
  std::size_t offset;
  std::string_view magic;
  std::string_view advice;
};

constexpr ForeignFormat kForeignFormats[] = {
    {0, "PK\x03\x04", "a zip archive (.zip, .xlsx or .npz); unpack it, or save it as CSV or .npy"},
    {0, "\xD0\xCF\x11\xE0", "an Excel workbook; save the sheet as CSV"},
    {0, "PAR1\x15", "a Parquet file; save it as CSV or .npy"},
    {0, "\x89HDF", "an HDF5 file; save the array as CSV or .npy"},
    {0, "MATLAB 5.0 MAT", "a MATLAB file; save the array as CSV"},
    {0, "MATLAB 7.3 MAT", "a MATLAB file; save the array as CSV"},
    {0, "version https://git-lfs", "a Git LFS pointer; run git lfs pull to fetch the data"},
    {0, "<!DOCTYPE", "a web page; download the raw file"},
    {257, "ustar\0"sv, "a tar archive; unpack it and name the file inside"},
    {257, "ustar  \0"sv, "a tar archive; unpack it and name the file inside"},
};

}  // namespace

Input decompress(Input input) {
  // A download can add a second layer to a file that was compressed already.
  constexpr int kMaxLayers = 2;
  for (int layer = 0; auto codec = codec_for(input.peek(kMagicBytes)); ++layer) {
    std::string name = input.name();
    if (layer == kMaxLayers) refuse("{}: is compressed more than twice over; decompress it first", name);
    Decompressor source{std::move(input), std::move(codec)};
    input = Input(std::move(name), std::move(source));
  }
  const std::string_view start = input.peek(512);
  for (const auto& [offset, magic, advice] : kForeignFormats) {
    if (start.size() > offset && start.substr(offset).starts_with(magic)) {
      refuse("{}: this is {}", input.name(), advice);
    }
  }
  return input;
}

}  // namespace twinsgd::data
