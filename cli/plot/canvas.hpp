#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

using Colour = std::array<std::uint8_t, 3>;

/// `share` of the way from one colour to another.
Colour mix(Colour from, Colour to, double share);

struct Rectangle {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  [[nodiscard]] int right() const { return left + width; }
  [[nodiscard]] int bottom() const { return top + height; }
};

struct TextStyle {
  /// The part of the text that lies before its anchor: 0.5 centres it.
  double align = 0;
  /// Reads from the bottom to the top.
  bool turned = false;
  /// In pixels.
  float size = 17;
};

/// The pixels that `text`, in UTF-8, takes along its line.
int text_length(std::string_view text, const TextStyle& style = {});

/// `text`, cut to at most `length` pixels.
std::string shortened(std::string text, int length, const TextStyle& style = {});

/// A white picture, with y pointing down. Whatever is drawn outside it is dropped.
class Canvas {
 public:
  Canvas(int width, int height);

  void blend(int x, int y, Colour colour, double opacity = 1);
  void fill(const Rectangle& area, Colour colour);
  /// A smooth line, of which only the part in `clip` is drawn.
  void stroke(double x0, double y0, double x1, double y1, Colour colour, const Rectangle& clip);
  /// The anchor is at half the height of the digits.
  void write(std::string_view text, int x, int y, const TextStyle& style = {});

  /// The content of a PNG file.
  [[nodiscard]] std::string to_png() const;

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

}  // namespace cli
