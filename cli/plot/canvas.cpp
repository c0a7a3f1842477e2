#include "canvas.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb_image_write.h>
#include <stb_truetype.h>

#include <algorithm>
#include <cmath>
#include <new>

// The font is part of the program, since compute nodes and containers often have none.
asm(".pushsection .rodata\nchunkwise_font: .incbin \"" CHUNKWISE_FONT "\"\n.popsection");
extern "C" const unsigned char chunkwise_font[];

namespace cli {

namespace {

constexpr Colour kWhite{255, 255, 255};
constexpr Colour kInk{25, 25, 25};

const stbtt_fontinfo* font() {
  static const stbtt_fontinfo loaded = [] {
    stbtt_fontinfo info{};
    stbtt_InitFont(&info, chunkwise_font, 0);
    return info;
  }();
  return &loaded;
}

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

/// Calls `visit(glyph, position)` for each character, and returns the length of all.
template <class Visit>
float lay_out(std::string_view text, float scale, Visit visit) {
  float position = 0;
  for (std::size_t i = 0; i < text.size();) {
    const auto first = static_cast<unsigned char>(text[i++]);
    const int following = (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0);
    int code = following == 0 ? first : first & (0x3F >> following);
    for (int n = 0; n < following && i < text.size() && continues_character(text[i]); ++n) {
      code = (code << 6) | (text[i++] & 0x3F);
    }
    const int glyph = stbtt_FindGlyphIndex(font(), code < ' ' ? ' ' : code);
    visit(glyph, position);
    int advance = 0;
    stbtt_GetGlyphHMetrics(font(), glyph, &advance, nullptr);
    position += scale * static_cast<float>(advance);
  }
  return position;
}

}  // namespace

Colour mix(Colour from, Colour to, double share) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    from[i] = static_cast<std::uint8_t>(std::lround(from[i] + share * (to[i] - from[i])));
  }
  return from;
}

int text_length(std::string_view text, const TextStyle& style) {
  const float scale = stbtt_ScaleForPixelHeight(font(), style.size);
  return static_cast<int>(std::ceil(lay_out(text, scale, [](int, float) {})));
}

std::string shortened(std::string text, int length, const TextStyle& style) {
  // An attribute may be megabytes long, and no line shows this much of it.
  constexpr std::size_t kMostBytes = 1000;
  text.resize(std::min(text.size(), kMostBytes));
  if (text_length(text, style) <= length) return text;
  while (!text.empty() && text_length(text + "…", style) > length) {
    while (text.size() > 1 && continues_character(text.back())) text.pop_back();
    text.pop_back();
  }
  return text + "…";
}

Canvas::Canvas(int width, int height)
    : width_(width), height_(height), pixels_(static_cast<std::size_t>(width) * height, kWhite) {}

void Canvas::blend(int x, int y, Colour colour, double opacity) {
  if (x < 0 || y < 0 || x >= width_ || y >= height_) return;
  Colour& pixel = pixels_[static_cast<std::size_t>(y) * width_ + x];
  pixel = opacity >= 1 ? colour : mix(pixel, colour, opacity);
}

void Canvas::fill(const Rectangle& area, Colour colour) {
  for (int y = area.top; y < area.bottom(); ++y) {
    for (int x = area.left; x < area.right(); ++x) blend(x, y, colour);
  }
}

void Canvas::stroke(double x0, double y0, double x1, double y1, Colour colour,
                    const Rectangle& clip) {
  constexpr double kReach = 1.4;
  const auto within = [](double position, int first, int end) {
    return static_cast<int>(std::clamp<double>(position, first, end));
  };
  const int left = within(std::min(x0, x1) - kReach, clip.left, clip.right());
  const int right = within(std::max(x0, x1) + kReach + 1, clip.left, clip.right());
  const int top = within(std::min(y0, y1) - kReach, clip.top, clip.bottom());
  const int bottom = within(std::max(y0, y1) + kReach + 1, clip.top, clip.bottom());
  const double dx = x1 - x0;
  const double dy = y1 - y0;
  const double squared_length = std::max(dx * dx + dy * dy, 1e-9);
  for (int y = top; y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      const double across = x + 0.5 - x0;
      const double down = y + 0.5 - y0;
      const double along = std::clamp((across * dx + down * dy) / squared_length, 0.0, 1.0);
      const double distance = std::hypot(across - along * dx, down - along * dy);
      if (distance < kReach) blend(x, y, colour, kReach - distance);
    }
  }
}

void Canvas::write(std::string_view text, int x, int y, const TextStyle& style) {
  const float scale = stbtt_ScaleForPixelHeight(font(), style.size);
  const int start = static_cast<int>(-style.align * text_length(text, style));
  const int baseline = static_cast<int>(std::lround(0.31 * style.size));
  lay_out(text, scale, [&](int glyph, float position) {
    const int whole = static_cast<int>(position);
    Rectangle box;
    unsigned char* cover =
        stbtt_GetGlyphBitmapSubpixel(font(), scale, scale, position - static_cast<float>(whole), 0,
                                     glyph, &box.width, &box.height, &box.left, &box.top);
    for (int i = 0; cover != nullptr && i < box.width * box.height; ++i) {
      const int along = start + whole + box.left + i % box.width;
      const int across = baseline + box.top + i / box.width;
      blend(x + (style.turned ? across : along), y + (style.turned ? -along : across), kInk,
            cover[i] / 255.0);
    }
    stbtt_FreeBitmap(cover, nullptr);
  });
}

std::string Canvas::to_png() const {
  std::string content;
  const auto append = [](void* target, void* bytes, int size) {
    static_cast<std::string*>(target)->append(static_cast<const char*>(bytes), size);
  };
  if (stbi_write_png_to_func(append, &content, width_, height_, 3, pixels_.data(), 0) == 0) {
    throw std::bad_alloc();
  }
  return content;
}

}  // namespace cli
