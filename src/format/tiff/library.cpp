#include "format/tiff/library.hpp"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "base/fail.hpp"
#include "base/parsing.hpp"

namespace chunkwise::internal::tiff {

namespace {

void append(std::string& file, std::uint64_t value, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; ++i) file += static_cast<char>(value >> (8 * i));
}

/// A JPEG stream with a JFIF header holds YCbCr, whatever the page's tags say.
bool is_ycbcr(const Encoding& encoding, ByteView start) {
  return encoding.codec_tags.contains(TIFFTAG_PHOTOMETRIC) ||
         (encoding.compression == COMPRESSION_JPEG && encoding.segment[kSamples] == 3 &&
          start.size() >= 10 && as_text(start).substr(6, 4) == "JFIF");
}

/// A little-endian file of one strip, which holds `start`.
std::string file_of_one_strip(const Encoding& encoding, std::int64_t rows, ByteView start) {
  constexpr std::size_t kHeaderBytes = 8;
  constexpr std::size_t kEntryBytes = 12;
  auto tags = encoding.codec_tags;
  const auto add = [&](int tag, std::uint64_t value) { tags.try_emplace(tag, 1, value); };
  add(TIFFTAG_IMAGEWIDTH, encoding.segment[kColumns]);
  add(TIFFTAG_IMAGELENGTH, rows);
  add(TIFFTAG_ROWSPERSTRIP, rows);
  add(TIFFTAG_SAMPLESPERPIXEL, encoding.segment[kSamples]);
  add(TIFFTAG_BITSPERSAMPLE, encoding.bits);
  add(TIFFTAG_COMPRESSION, encoding.compression);
  add(TIFFTAG_PHOTOMETRIC, is_ycbcr(encoding, start) ? PHOTOMETRIC_YCBCR : PHOTOMETRIC_MINISBLACK);
  add(TIFFTAG_STRIPOFFSETS, kHeaderBytes);
  add(TIFFTAG_STRIPBYTECOUNTS, start.size());

  std::string file("II*\0", 4);
  append(file, kHeaderBytes + start.size(), 4);
  file += as_text(start);
  append(file, tags.size(), 2);
  const std::size_t end_of_directory = file.size() + tags.size() * kEntryBytes + 4;
  std::string long_values;
  for (const auto& [tag, values] : tags) {
    const bool holds_bytes = tag == TIFFTAG_JPEGTABLES;
    std::string field;
    for (const std::uint64_t value : values) append(field, value, holds_bytes ? 1 : 4);
    append(file, tag, 2);
    append(file, holds_bytes ? TIFF_UNDEFINED : TIFF_LONG, 2);
    append(file, values.size(), 4);
    if (field.size() > 4) {
      append(file, end_of_directory + long_values.size(), 4);
      long_values += field;
    } else {
      file += field.append(4 - field.size(), '\0');
    }
  }
  append(file, 0, 4);
  return file + long_values;
}

/// Of these, libtiff only warns, and makes up the pixels that are missing.
bool means_damage(std::string_view module, std::string_view message) {
  return module == "JPEGLib" || module.starts_with("Fax") ||
         message.starts_with("Improper JPEG strip/tile size");
}

}  // namespace

struct LibraryDecoder::State {
  std::string file;
  std::uint64_t position = 0;
  std::string name;
  /// The first thing that libtiff has found wrong.
  std::array<char, 200> failure{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> handle{nullptr, TIFFClose};

  static State& of(void* state) { return *static_cast<State*>(state); }

  static tmsize_t read(void* state, void* out, tmsize_t size) {
    State& self = of(state);
    if (self.position > self.file.size()) return 0;
    const std::size_t count = self.file.copy(static_cast<char*>(out), size, self.position);
    self.position += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(void* state, toff_t offset, int whence) {
    State& self = of(state);
    if (whence != SEEK_CUR) self.position = whence == SEEK_END ? self.file.size() : 0;
    return self.position += offset;
  }

  static int on_error(TIFF* /*handle*/, void* state, const char* /*module*/, const char* format,
                      va_list arguments) {
    auto& failure = of(state).failure;
    if (failure[0] == '\0') std::vsnprintf(failure.data(), failure.size(), format, arguments);
    return 1;  // Keeps libtiff from printing it.
  }

  static int on_warning(TIFF* handle, void* state, const char* module, const char* format,
                        va_list arguments) {
    const bool counts = module != nullptr && means_damage(module, format);
    return counts ? on_error(handle, state, module, format, arguments) : 1;
  }

  void check(bool succeeded) const {
    if (succeeded && failure[0] == '\0') return;
    fail<DataError>("its {} data cannot be decoded; libtiff says: {}", name,
                    failure[0] != '\0' ? failure.data() : "nothing");
  }
};

LibraryDecoder::LibraryDecoder(const Encoding& encoding, std::int64_t rows, ByteView first)
    : state_(std::make_unique<State>()) {
  const std::size_t shown = encoding.compression == COMPRESSION_JPEG ? 64 * kKiB : 1;
  state_->file = file_of_one_strip(encoding, rows, first.first(std::min(shown, first.size())));
  state_->name = compression_name(encoding.compression);
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), State::on_error, state_.get());
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), State::on_warning, state_.get());
  state_->handle.reset(TIFFClientOpenExt(
      "segment", "rm", state_.get(), State::read,
      [](void*, void*, tmsize_t) -> tmsize_t { return 0; }, State::seek, [](void*) { return 0; },
      [](void* state) -> toff_t { return State::of(state).file.size(); }, nullptr, nullptr,
      options.get()));
  state_->check(state_->handle != nullptr);
  if (is_ycbcr(encoding, first)) {
    state_->check(TIFFSetField(state_->handle.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) !=
                  0);
  }
}

LibraryDecoder::~LibraryDecoder() = default;

void LibraryDecoder::decode(MutableBytes encoded, MutableBytes plain) {
  state_->check(TIFFReadFromUserBuffer(state_->handle.get(), 0, encoded.data(), std::ssize(encoded),
                                       plain.data(), std::ssize(plain)) != 0);
}

void reverse_bits(MutableBytes bytes) {
  TIFFReverseBits(reinterpret_cast<std::uint8_t*>(bytes.data()), std::ssize(bytes));
}

}  // namespace chunkwise::internal::tiff
