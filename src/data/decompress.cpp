// Undoes gzip, bzip2, xz and zstd compression, recognised by content.
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <new>

#include "data/input.hpp"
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

/// Decodes the next part of one stream.
using Codec = std::function<Progress(std::string_view in, char* out, std::size_t size)>;

template <class Stream, class End>
std::shared_ptr<Stream> new_stream(End end) {
  return {new Stream{}, [end](Stream* stream) {
            end(stream);
            delete stream;
          }};
}

/// zlib, bzip2 and xz give the fields of their streams the same names.
template <class Stream, class Decode>
Codec stream_codec(const std::shared_ptr<Stream>& stream, Decode decode) {
  return [stream, decode](std::string_view in, char* out, std::size_t size) {
    // Only read; not every C interface has the const.
    stream->next_in = reinterpret_cast<decltype(Stream::next_in)>(const_cast<char*>(in.data()));
    stream->avail_in = in.size();
    stream->next_out = reinterpret_cast<decltype(Stream::next_out)>(out);
    stream->avail_out = size;
    const StreamState state = decode(stream.get());
    return Progress{stream->avail_in, stream->avail_out, state};
  };
}

Codec gzip_codec() {
  const auto started = new_stream<z_stream>(inflateEnd);
  if (inflateInit2(started.get(), MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  return stream_codec(started, [](z_stream* stream) {
    const int code = inflate(stream, Z_NO_FLUSH);
    return stream_state(code == Z_STREAM_END, code == Z_OK || code == Z_BUF_ERROR);
  });
}

Codec bzip2_codec() {
  const auto started = new_stream<bz_stream>(BZ2_bzDecompressEnd);
  if (BZ2_bzDecompressInit(started.get(), 0, 0) != BZ_OK) throw std::bad_alloc();
  return stream_codec(started, [](bz_stream* stream) {
    const int code = BZ2_bzDecompress(stream);
    return stream_state(code == BZ_STREAM_END, code == BZ_OK);
  });
}

Codec xz_codec() {
  constexpr std::uint64_t kMemory = 256 << 20;  // xz -9 needs 65 MiB.
  const auto started = new_stream<lzma_stream>(lzma_end);
  if (lzma_stream_decoder(started.get(), kMemory, 0) != LZMA_OK) throw std::bad_alloc();
  return stream_codec(started, [](lzma_stream* stream) {
    const lzma_ret code = lzma_code(stream, LZMA_RUN);
    return stream_state(code == LZMA_STREAM_END, code == LZMA_OK || code == LZMA_BUF_ERROR);
  });
}

Codec zstd_codec() {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return [context](std::string_view in, char* out, std::size_t size) {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out, size, 0};
    const std::size_t code = ZSTD_decompressStream(context.get(), &to, &from);
    return Progress{from.size - from.pos, size - to.pos, stream_state(code == 0, ZSTD_isError(code) == 0)};
  };
}

constexpr std::size_t kMagicBytes = 10;

Codec codec_for(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return gzip_codec();
  if (start.starts_with("BZh") && start.size() >= kMagicBytes &&
      (start.substr(4, 6) == "1AY&SY" || start.substr(4, 6) == "\x17\x72\x45\x38\x50\x90")) {
    return bzip2_codec();
  }
  if (start.starts_with("\xFD\x37zXZ")) return xz_codec();
  // The second signature is the skippable frame that pzstd puts before each frame.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) return zstd_codec();
  return nullptr;
}

/// A source of the plain bytes of one stream after another, as `cat a.gz b.gz` leaves them.
struct Decompressor {
  Input packed;
  Codec codec;  ///< Null between streams.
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
      const Progress progress = codec(in, out, size);
      const std::size_t written = size - progress.unwritten;
      packed.skip(in.size() - progress.unread);
      if (progress.state == StreamState::kDamaged) {
        refuse("{}: the compressed data is damaged, or needs too large a window; fetch or compress it again",
               packed.name());
      }
      if (progress.state == StreamState::kEnded) codec = nullptr;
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
  for (int layer = 0;; ++layer) {
    auto codec = codec_for(input.peek(kMagicBytes));
    if (!codec) break;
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
