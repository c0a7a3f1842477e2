#include "codec/pack/pack.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <limits>
#include <random>
#include <sstream>

#include "chunkwise/error.hpp"
#include "support/simd_targets.hpp"

namespace chunkwise::internal {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const DType kDTypes[] = {bool_,  int8,  uint8,  int16,   uint16, int32,
                         uint32, int64, uint64, float32, float64};

// Buffers have their exact sizes, so that AddressSanitizer sees any access past them.

Bytes encode(const BlockLayout& layout, ByteView block) {
  static Scratch scratch;
  const CodecPtr codec = make_pack_codec();
  Bytes encoded(codec->max_encoded_size(layout), std::byte{0xA5});
  const std::size_t size = codec->encode(layout, block, encoded, scratch);
  return {encoded.begin(), encoded.begin() + static_cast<std::ptrdiff_t>(size)};
}

Bytes decode(const BlockLayout& layout, ByteView encoded) {
  static Scratch scratch;
  Bytes block(layout.bytes(), std::byte{0x5A});
  make_pack_codec()->decode(layout, encoded, block, scratch);
  return block;
}

/// A block whose value number `i` is `value(i)`; integers take it rounded and wrapped.
Bytes make_block(const BlockLayout& layout, const std::function<double(std::int64_t)>& value) {
  Bytes block(layout.bytes());
  const std::size_t itemsize = layout.dtype.itemsize();
  for (std::size_t i = 0; i < block.size() / itemsize; ++i) {
    const double real = value(static_cast<std::int64_t>(i));
    auto bits = std::bit_cast<std::uint64_t>(real);
    if (layout.dtype == float32) bits = std::bit_cast<std::uint32_t>(static_cast<float>(real));
    if (!layout.dtype.is_float()) bits = std::llround(std::isfinite(real) ? real : -9999);
    if (layout.dtype.is_bool()) bits &= 1U;
    std::memcpy(&block[i * itemsize], &bits, itemsize);
  }
  return block;
}

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Random mixtures of all that the encoder treats specially.
class RandomBlocks {
 public:
  explicit RandomBlocks(unsigned seed) : random_(seed) {}

  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(random_() % end); }

  BlockLayout layout(std::int64_t most_values) {
    constexpr std::int64_t kExtents[] = {1, 1, 2, 3, 5, 8, 15, 16, 17, 32, 49, 64, 100, 128, 1000};
    BlockLayout result{{}, kDTypes[below(std::size(kDTypes))]};
    if (below(2) == 0) result.dtype = below(2) == 0 ? float32 : float64;
    for (std::int64_t tries = 1 + below(6); tries > 0; --tries) {
      const std::int64_t extent = kExtents[below(std::size(kExtents))];
      if (product(result.shape) * extent <= most_values) result.shape.push_back(extent);
    }
    return result;
  }

  Bytes values(const BlockLayout& layout) {
    const std::int64_t width = layout.shape.empty() ? 1 : layout.shape.back();
    const double offset = below(2) == 0 ? 0 : 5000;
    const double noise = std::ldexp(1, static_cast<int>(below(30)) - 20);
    const double steps = std::array{0.0, 0.0, 0.01, 1.0, 64.0, 100.0}[below(6)];
    const double hole = std::array{kNaN, 0.0, -0.0, -1e10}[below(4)];
    const std::int64_t land = std::array{0, 0, 3, 40, 97}[below(5)];
    const std::int64_t coast = std::array{1, 7, 300}[below(3)];
    Bytes block = make_block(layout, [&](std::int64_t i) {
      if (i / coast * 37 % 100 < land) return hole;
      const std::int64_t row = i / width;
      const double value = offset + 300 * std::sin(0.03 * static_cast<double>(i % width + row)) +
                           noise * static_cast<double>(below(1000) - 500) / 500;
      return steps == 0 ? value : std::round(value * steps) / steps;
    });
    // Arbitrary bytes make outliers, NaN payloads and denormals, or else noise.
    const std::size_t changes =
        std::array{0UL, 0UL, 3UL, block.size() / 99, 4 * block.size()}[below(5)];
    for (std::size_t i = 0; i < changes; ++i)
      block[random_() % block.size()] = std::byte(random_());
    return block;
  }

 private:
  std::mt19937_64 random_;
};

void expect_lossless_and_same_on_all_targets(const BlockLayout& layout, const Bytes& block) {
  SCOPED_TRACE(layout.dtype.name() + to_string(layout.shape));
  const Bytes encoded = encode(layout, block);
  EXPECT_LE(encoded.size(), block.size() + 2 + block.size() / 65536);
  for_each_target([&] {
    EXPECT_TRUE(encode(layout, block) == encoded);
    EXPECT_TRUE(decode(layout, encoded) == block);
  });
}

TEST(Pack, RandomBlocksComeBackBitForBit) {
  for (unsigned seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomBlocks random(seed);
    const BlockLayout layout = random.layout(seed % 20 == 0 ? 200'000 : 10'000);
    expect_lossless_and_same_on_all_targets(layout, random.values(layout));
  }
}

TEST(Pack, ExtremeShapesComeBack) {
  Coords deep(kMaxRank, 1);
  std::fill_n(deep.begin() + 10, 12, 2);
  const Coords shapes[] = {{}, {1}, {63}, {65}, {65537}, {5000, 3}, {2, 40000}, {3, 32768}, deep};
  RandomBlocks random(1);
  for (const DType dtype : kDTypes) {
    expect_lossless_and_same_on_all_targets({{4, 0}, dtype}, {});
    for (const Coords& shape : shapes) {
      expect_lossless_and_same_on_all_targets({shape, dtype}, random.values({shape, dtype}));
    }
  }
}

TEST(Pack, ASpecialValueAmongScalableFloatsKeepsItsBits) {
  using Float = std::numeric_limits<float>;
  const double specials[] = {-0.0,
                             kNaN,
                             Float::infinity(),
                             Float::denorm_min(),
                             5e-324,
                             Float::max(),
                             0x1p31,
                             -0x1p31,
                             0x1p63,
                             -0x1p63,
                             0x1p-30};
  for (const DType dtype : {float32, float64}) {
    const BlockLayout layout{{16, 64}, dtype};
    for (const double divisor : {1.0, 100.0, 0x1p120, 0x1p-100}) {
      for (const double special : specials) {
        expect_lossless_and_same_on_all_targets(
            layout, make_block(layout, [&](std::int64_t i) {
              return i == 500 ? special : static_cast<double>(i % 97 - 40) / divisor;
            }));
      }
    }
  }
}

TEST(Pack, BuffersNeedNoAlignment) {
  for (const DType dtype : kDTypes) {
    const BlockLayout layout{{16, 64}, dtype};
    const Bytes block = make_block(layout, [](std::int64_t i) { return std::sqrt(i) - 9; });
    Bytes shifted(block.size() + 1);
    const MutableBytes odd = MutableBytes(shifted).subspan(1);
    Scratch scratch;
    make_pack_codec()->decode(layout, encode(layout, block), odd, scratch);
    EXPECT_TRUE(std::ranges::equal(odd, block));
    EXPECT_TRUE(encode(layout, odd) == encode(layout, block));
  }
}

TEST(Pack, TheHeaderEndsWhereTheRowsBegin) {
  for (const DType dtype : {int16, int32, int64}) {
    const BlockLayout layout{{512}, dtype};
    std::mt19937 random(0);
    const Bytes encoded = encode(layout, make_block(layout, [&](auto) { return random() % 8; }));
    const std::size_t header = make_pack_codec()->header_bytes(layout);
    // Three bits for each value, a descriptor for each group, and the count of patches.
    EXPECT_EQ(encoded.size() - header, 512 * 3 / 8 + 8 * 2 + 4);
  }
}

TEST(Pack, EachKindOfDataTakesFewBits) {
  std::mt19937 random(0);
  // Neighbours differ by 4 bits of noise and little else.
  const auto smooth = [&](std::int64_t i) {
    const std::int64_t x = i % 64, y = i / 64 % 64, t = i / 4096;
    return static_cast<double>(x + 2 * y + 3 * t + static_cast<std::int64_t>(random() % 16));
  };
  const auto rounded = [&](std::int64_t i) { return 1024 + smooth(i); };
  const Coords box{8, 64, 64};
  const struct {
    const char* name;
    BlockLayout layout;
    double most_bits;
    std::function<double(std::int64_t)> value;
  } cases[] = {
      {"rounded mantissas", {box, float32}, 6.5, rounded},
      {"widened", {box, float64}, 6.5, rounded},
      {"narrow integers", {box, int16}, 6.5, [&](auto i) { return smooth(i) - 100; }},
      {"land",
       {box, float32},
       5.5,
       [&](auto i) { return i % 64 < i / 64 % 64 ? kNaN : rounded(i); }},
      {"outliers", {box, float32}, 7.5, [&](auto i) { return i % 501 == 0 ? 1e30 : rounded(i); }},
      {"counts around zero", {box, float32}, 6.5, [&](auto i) { return smooth(i) - 100; }},
      {"random signs",
       {box, float32},
       7.5,
       [&](auto i) { return random() % 2 == 0 ? rounded(i) : -rounded(i); }},
      {"decimals", {box, float64}, 6.5, [&](auto i) { return (smooth(i) - 100) / 100; }},
      {"scattered gaps",
       {box, float32},
       7,
       [&](auto i) { return i % 101 == 0 ? kNaN : rounded(i); }},
      {"decimals with one gap",
       {box, float64},
       6.5,
       [&](auto i) { return i == 4321 ? kNaN : (smooth(i) - 100) / 100; }},
      {"two bytes", {box, int8}, 1.3, [&](auto) { return random() % 2 == 0 ? -7 : 90; }},
      {"runs", {{32768}, float32}, 1.2, [](auto i) { return std::exp(std::floor(1e-2 * i) / 50); }},
      {"thin", {{8192, 3}, int32}, 3, [&](auto i) { return i % 3 * 100'000 + i / 3; }},
      {"a line", {{16384}, int64}, 0.2, [](auto i) { return 1000 * i; }},
      {"random bytes", {box, int64}, 8.3, [&](auto) { return random() % 256; }},
      {"random bools", {box, bool_}, 1.3, [&](auto) { return random() % 2; }},
      {"constant", {box, float32}, 0.002, [](auto) { return 1.5; }},
  };
  for (const auto& [name, layout, most_bits, value] : cases) {
    const auto bits = 8.0 * static_cast<double>(encode(layout, make_block(layout, value)).size());
    EXPECT_LE(bits / static_cast<double>(product(layout.shape)), most_bits) << name;
  }
}

struct FrozenBlock {
  BlockLayout layout;
  Bytes encoded;
  Bytes values;
};

Bytes read_file(const std::filesystem::path& path) {
  Bytes bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

/// The files are named as in "land-float32-4x8x64.pack", with the values in a ".bin" beside each.
std::vector<FrozenBlock> frozen_blocks() {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(TESTS_DIR "/data/pack")) {
    if (entry.path().extension() == ".pack") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  std::vector<FrozenBlock> blocks;
  for (std::filesystem::path& path : paths) {
    std::istringstream name(path.stem().string());
    std::string part;
    std::getline(std::getline(name, part, '-'), part, '-');
    BlockLayout layout{{}, DType::parse(part)};
    while (std::getline(name, part, 'x')) layout.shape.push_back(std::stoll(part));
    blocks.push_back({layout, read_file(path), read_file(path.replace_extension(".bin"))});
  }
  EXPECT_FALSE(blocks.empty());
  return blocks;
}

TEST(Pack, DecodesTheFrozenBlocks) {
  for (const FrozenBlock& block : frozen_blocks()) {
    for_each_target([&] { EXPECT_TRUE(decode(block.layout, block.encoded) == block.values); });
  }
}

TEST(Pack, RefusesATruncatedOrExtendedBlock) {
  for (FrozenBlock& block : frozen_blocks()) {
    const Bytes& whole = block.encoded;
    for (auto end = whole.begin(); end != whole.end(); ++end) {
      EXPECT_THROW(decode(block.layout, Bytes(whole.begin(), end)), DataError);
    }
    block.encoded.push_back({});
    EXPECT_THROW(decode(block.layout, block.encoded), DataError);
  }
}

TEST(Pack, NamesAnUnknownVersion) {
  const Bytes encoded{std::byte{2}, std::byte{1}, std::byte{7}};
  EXPECT_THAT([&] { decode({{5}, uint8}, encoded); },
              ThrowsMessage<DataError>(HasSubstr("format version 2")));
}

/// A block of 64 uint32: `fields` follow a packed page's header with base 5.
Bytes packed_page(std::initializer_list<std::vector<int>> fields) {
  Bytes bytes;
  for (const int byte : {1, 2, 0, 0, 0, 1, 0, 16, 0, 5, 0, 0, 0}) bytes.push_back(std::byte(byte));
  for (const auto& field : fields) {
    for (const int byte : field) bytes.push_back(std::byte(byte));
  }
  return bytes;
}

TEST(Pack, ChecksStreamsThatTheEncoderNeverWrites) {
  const BlockLayout layout{{64}, uint32};
  const std::vector<int> no_patches{0, 0, 0, 0};
  const std::vector<int> zeros{0, 0, 2, 0, 1, 0};
  const std::vector<int> empty_patch_mask{0, 0, 10, 0, 1, 0x80, 0, 0, 0, 0, 0, 0, 0, 0};
  const std::vector<int> full_patch_mask{0,   0,   10,  0,   1,   0x80, 255,
                                         255, 255, 255, 255, 255, 255,  255};
  const std::pair<Bytes, const char*> invalid[] = {
      {packed_page({{0, 0, 2, 0, 1, 0x10}, no_patches}), "reaches before its page"},
      {packed_page({{0, 0, 2, 0, 0, 0}, no_patches}), "fields do not fit"},
      {packed_page({{0, 0, 2, 0, 2, 0}, no_patches}), "more than its values need"},
      {packed_page({full_patch_mask, no_patches}), "too few patches"},
      {packed_page({zeros, {65, 0, 0, 0}}), "more patches than values"},
  };
  for_each_target([&] {
    EXPECT_TRUE(decode(layout, packed_page({full_patch_mask, {64, 0, 0, 0}, empty_patch_mask})) ==
                make_block(layout, [](auto) { return 5; }));
    for (const auto& bad : invalid) {
      EXPECT_THAT([&] { decode(layout, bad.first); },
                  ThrowsMessage<DataError>(HasSubstr(bad.second)));
    }
  });
}

TEST(Pack, NarrowItemsAreTheLowBytesOfWordsWithAnyLags) {
  RandomBlocks random(3);
  for (int round = 0; round < 300; ++round) {
    const BlockLayout words{{1 + random.below(4), 4 + random.below(20), 1 + random.below(70)},
                            int32};
    const Bytes block = random.values(words);
    const Bytes encoded = encode(words, block);
    constexpr std::byte kPacked{2};
    if (encoded[1] < kPacked) continue;
    for (const DType dtype : {uint8, uint16}) {
      Bytes expected;
      for (std::size_t i = 0; i < block.size(); ++i) {
        if (i % sizeof(std::int32_t) < dtype.itemsize()) expected.push_back(block[i]);
      }
      for_each_target([&] { EXPECT_TRUE(decode({words.shape, dtype}, encoded) == expected); });
    }
  }
}

TEST(Pack, RefusesScalingOfNarrowItems) {
  const Bytes encoded = encode({{512}, float32}, make_block({{512}, float32}, [](std::int64_t i) {
                                 return static_cast<double>(i % 97 - 40);
                               }));
  EXPECT_THAT([&] { decode({{512}, uint16}, encoded); },
              ThrowsMessage<DataError>(HasSubstr("header is invalid")));
}

TEST(Pack, AnAlteredBlockIsRefusedOrDecodedAlikeOnAllTargets) {
  RandomBlocks random(2);
  for (const FrozenBlock& block : frozen_blocks()) {
    const auto size = std::ssize(block.encoded);
    for (int round = 0; round < 200; ++round) {
      // Most of the structure is at the two ends.
      const std::int64_t places[] = {random.below(std::min(size, 24L)), random.below(size),
                                     size - 1 - random.below(std::min(size, 200L))};
      Bytes altered = block.encoded;
      altered[places[round % 3]] ^=
          std::byte(round % 2 == 0 ? 1 << random.below(8) : random.below(256));
      const auto outcome = [&] {
        try {
          return decode(block.layout, altered);
        } catch (const DataError&) {
          return Bytes{};
        }
      };
      const Bytes expected = outcome();
      for_each_target([&] { EXPECT_TRUE(outcome() == expected); });
    }
  }
}

}  // namespace
}  // namespace chunkwise::internal
