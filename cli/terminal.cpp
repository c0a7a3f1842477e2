#include "terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

namespace cli {

namespace {

constexpr int kBarCells = 30;
constexpr int kTextColumns = 60;

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// Such as "0:07" or "1:02:03".
std::string format_duration(double seconds) {
  const std::int64_t whole = std::llround(std::ceil(seconds));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

std::string printable(std::string_view text, bool keep_newlines) {
  std::string result;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte >= 0x80 && byte < 0xA0 && result.ends_with('\xC2')) {
      result.back() = '?';  // U+0080 to U+009F are controls too.
    } else if ((byte < 0x20 || byte == 0x7F) && !(keep_newlines && byte == '\n')) {
      result += byte == '\t' ? ' ' : '?';
    } else {
      result += character;
    }
  }
  return result;
}

void print_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes)
    std::fprintf(stderr, "chunkwise: %s\n", printable(note).c_str());
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

void ProgressLine::show(const cw::Progress& progress) {
  if (progress.bytes_done >= progress.bytes_total) {
    erase();
    pass_began_ = Clock::now();
    return;
  }
  const auto done = static_cast<double>(progress.bytes_done);
  const auto total = static_cast<double>(progress.bytes_total);
  const double rate = done / std::chrono::duration<double>(Clock::now() - pass_began_).count();
  std::string line = fmt::format("pass {}/{} {:3.0f}% of {}", progress.pass, progress.passes,
                                 std::floor(100 * done / total), format_bytes(total));
  if (rate > 0) {
    line +=
        fmt::format("  {}/s  {} left", format_bytes(rate), format_duration((total - done) / rate));
  }
  // A line that wraps could not be written over.
  const int columns = terminal_columns() - 1;
  const int cells = std::clamp(columns - kTextColumns, 0, kBarCells);
  const auto filled = static_cast<std::size_t>(cells * done / total);
  if (cells > 0) line = fmt::format("[{:-<{}}] {}", std::string(filled, '#'), cells, line);
  std::fputs(("\r" + line.substr(0, columns) + "\x1b[K").c_str(), stderr);
  shown_ = true;
}

void ProgressLine::erase() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
  shown_ = false;
}

}  // namespace cli
