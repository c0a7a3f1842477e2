#include "store/remote/inflating.hpp"

#include <zlib.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::uint64_t kMaxInflatedBytes = 2 * kGiB;
constexpr std::uint64_t kMostInMemory = 16 * kMiB;
constexpr std::size_t kPieceBytes = 128 * kKiB;

}  // namespace

bool is_gzipped(const HttpResponse& response) {
  const std::string encoding = lowered(response.header("content-encoding"));
  return encoding == "gzip" || encoding == "x-gzip";
}

void inflate_body(HttpResponse& response, const std::string& shown) {
  const Bytes body = std::exchange(response.body, {});
  const std::optional<File> spilled = std::move(response.spilled);
  response.spilled.reset();
  const std::uint64_t size = std::exchange(response.size, 0);

  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ending(&stream, inflateEnd);
  Bytes in(kPieceBytes);
  Bytes out(kPieceBytes);
  std::uint64_t taken = 0;
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in != 0 || taken < size;) {
    check_stop();
    // A stream may have several members.
    if (status == Z_STREAM_END) inflateReset(&stream);
    if (stream.avail_in == 0) {
      const MutableBytes piece = MutableBytes(in).first(std::min(kPieceBytes, size - taken));
      if (spilled) spilled->read(taken, piece);
      if (!spilled) std::ranges::copy(ByteView(body).subspan(taken, piece.size()), piece.begin());
      taken += piece.size();
      stream.next_in = reinterpret_cast<Bytef*>(piece.data());
      stream.avail_in = static_cast<uInt>(piece.size());
    }
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = kPieceBytes;
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      fail<DataError>("{} is sent with Content-Encoding: gzip, and that stream is damaged", shown);
    }
    response.append(ByteView(out).first(kPieceBytes - stream.avail_out), kMostInMemory);
    if (response.size > kMaxInflatedBytes) {
      fail<DataError>("{} is sent with Content-Encoding: gzip, and is past the limit of {} bytes",
                      shown, kMaxInflatedBytes);
    }
  }
}

}  // namespace chunkwise::internal
