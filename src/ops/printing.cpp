#include "chunkwise/printing.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <sstream>
#include <vector>

#include "base/coords.hpp"
#include "chunkwise/creation.hpp"

namespace chunkwise {

namespace {

constexpr std::int64_t kMostShownWhole = 1000;
constexpr std::int64_t kMostShown = 2000;
constexpr std::int64_t kEdgeItems = 3;
constexpr std::size_t kLineWidth = 100;

/// The positions that are shown along one axis: the first `head` and the last `tail`.
struct ShownAxis {
  std::int64_t extent;
  std::int64_t head;
  std::int64_t tail;

  [[nodiscard]] bool has_gap() const { return head + tail < extent; }
};

std::vector<ShownAxis> choose_shown(const Array& array) {
  const Shape shape = array.shape();
  const bool summarise = array.size() > kMostShownWhole;
  std::vector<ShownAxis> axes(shape.size());
  std::int64_t count = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    ShownAxis shown{shape[axis], shape[axis], 0};
    if (summarise && shown.extent > 2 * kEdgeItems) shown.head = shown.tail = kEdgeItems;
    // With many axes even the corners are too many.
    if (count * (shown.head + shown.tail) > kMostShown) shown = {shape[axis], 1, 0};
    count *= shown.head + shown.tail;
    axes[axis] = shown;
  }
  return axes;
}

Index to_index(const ShownAxis& axis) {
  if (axis.tail == 0) return Slice{0, axis.head};
  std::vector<std::int64_t> positions;
  for (std::int64_t i = 0; i < axis.head; ++i) positions.push_back(i);
  for (std::int64_t i = axis.extent - axis.tail; i < axis.extent; ++i) positions.push_back(i);
  return asarray(positions, {axis.head + axis.tail});
}

/// In quotes, with escapes for what would break the layout or drive the terminal.
std::string in_quotes(const std::string& text, bool is_utf8) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown = "'";
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte == 0x7F || (byte > 0x7F && !is_utf8)) {
      shown += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
      continue;
    }
    if (byte == '\'' || byte == '\\') shown += '\\';
    shown += static_cast<char>(byte);
  }
  return shown + "'";
}

bool looks_whole(const std::string& number) {
  return number.find_first_not_of("-0123456789") == std::string::npos;
}

/// An element as Python spells it, from the text that `Scalar::to_string` gives.
std::string as_in_python(const std::string& text, DType dtype) {
  if (dtype.is_bool()) return text == "true" ? "True" : "False";
  if (!dtype.is_number()) return in_quotes(text, dtype.kind() != DType::Kind::Bytes);
  if (text == "-nan") return "nan";
  return dtype.is_float() && looks_whole(text) ? text + ".0" : text;
}

/// Floats or complex numbers, as a stream with the settings of `format` writes them.
std::vector<std::string> as_in_stream(const Array& numbers, const std::ios_base& format) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(format.precision());
  std::vector<std::string> cells;
  for (const std::complex<double> number : numbers.to_vector<std::complex<double>>()) {
    out.str("");
    out.flags(format.flags());
    out << number.real();
    if (numbers.dtype().is_complex()) out << std::showpos << number.imag() << 'j';
    cells.push_back(out.str());
    // Where the precision leaves out a first decimal, ".0" would state a wrong one.
    const bool has_tenths = std::abs(number.real() - std::round(number.real())) >= 0.05;
    if (has_tenths && looks_whole(cells.back())) cells.back() += '.';
  }
  return cells;
}

std::vector<std::string> evaluate_cells(const Array& array, const std::vector<ShownAxis>& axes,
                                        const std::ios_base* format) {
  Key key;
  for (const ShownAxis& axis : axes) key.push_back(to_index(axis));
  const Array shown = array.oindex(key);
  const DType dtype = shown.dtype();
  const bool follows_stream = format != nullptr && (dtype.is_float() || dtype.is_complex());
  std::vector<std::string> cells =
      follows_stream ? as_in_stream(shown, *format) : shown.to_strings();
  std::size_t width = 0;
  for (std::string& cell : cells) {
    cell = as_in_python(cell, dtype);
    width = std::max(width, cell.size());
  }
  for (std::string& cell : cells) cell.insert(0, width - cell.size(), ' ');
  return cells;
}

/// Appends the cells from `next` on that lie along `axis` and the axes after it.
void append_axis(std::string& text, const std::vector<ShownAxis>& axes, std::size_t axis,
                 const std::string*& next) {
  if (axis == axes.size()) {
    text += *next++;
    return;
  }
  const ShownAxis& shown = axes[axis];
  const std::size_t inner_axes = axes.size() - axis - 1;
  const std::size_t cell_width = next->size();
  const auto separate = [&] {
    const std::size_t column = text.size() - (text.rfind('\n') + 1);
    if (inner_axes == 0 && column + cell_width + 2 <= kLineWidth) {
      text += ' ';
    } else {
      text.append(inner_axes > 1 ? 2 : 1, '\n').append(axis + 1, ' ');
    }
  };
  text += '[';
  for (std::int64_t i = 0; i < shown.head + shown.tail; ++i) {
    if (i > 0) separate();
    append_axis(text, axes, axis + 1, next);
    if (i + 1 == shown.head && shown.has_gap()) {
      separate();
      text += "...";
    }
  }
  text += ']';
}

std::string laid_out(const Array& array, const std::ios_base* format) {
  if (array.size() == 0) return "[]";
  const std::vector<ShownAxis> axes = choose_shown(array);
  const std::vector<std::string> cells = evaluate_cells(array, axes, format);
  std::string text;
  const std::string* next = cells.data();
  append_axis(text, axes, 0, next);
  return text;
}

}  // namespace

std::string to_string(const Array& array) { return laid_out(array, nullptr); }

std::string to_string(const Array& array, const std::ios_base& format) {
  return laid_out(array, &format);
}

std::string to_string(const Scalar& scalar) {
  const std::string text = scalar.to_string();
  return scalar.dtype().is_number() ? as_in_python(text, scalar.dtype()) : text;
}

std::string to_string(const Shape& shape) { return internal::to_string(internal::Coords(shape)); }

}  // namespace chunkwise
