#include <blosc.h>
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "base/dtypes.hpp"
#include "chunkwise/error.hpp"
#include "codec/coders/blosc.hpp"
#include "codec/coders/rounding.hpp"
#include "codec/spelling.hpp"
#include "codec/zarr_codecs.hpp"

namespace chunkwise::internal {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// `noise` is the share of bytes that are random; the rest change slowly.
Bytes test_bytes(std::size_t size, double noise, std::mt19937& random) {
  Bytes bytes(size);
  const auto threshold = static_cast<std::uint64_t>(noise * 0x1p32);
  for (std::size_t i = 0; i < size; ++i) {
    bytes[i] = static_cast<std::byte>(random() < threshold ? random() : i % 4 + i / 512);
  }
  return bytes;
}

CodecPtr codec_for(const std::string& option, const BlockLayout& layout) {
  return codec_from_json(
      is_codec_list(option) ? option : codec_list_for(option, layout.dtype, true), layout.shape,
      Scalar(0).cast(layout.dtype));
}

Bytes encode(const Codec& codec, const BlockLayout& layout, ByteView values) {
  Scratch scratch;
  Bytes encoded(codec.max_encoded_size(layout));
  encoded.resize(codec.encode(layout, values, encoded, scratch));
  return encoded;
}

Bytes decode(const Codec& codec, const BlockLayout& layout, ByteView encoded) {
  static Scratch scratch;
  Bytes values(layout.bytes());
  codec.decode(layout, encoded, values, scratch);
  return values;
}

class LosslessCodec : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(
    All, LosslessCodec,
    testing::Values("none", "pack", "lz4", "lz4:0", "zstd:1", "zstd:2,bitshuffle", "lz4,noshuffle",
                    "lz4,delta", "blosclz", "gzip:1", "gzip:0", "plain-zstd", "lzma:1",
                    R"(["bytes","crc32c","zstd","gzip","crc32c"])",
                    R"([{"name":"transpose","configuration":{"order":[1,2,0]}},)"
                    R"({"name":"bytes","configuration":{"endian":"big"}},"crc32c"])",
                    R"([{"name":"sharding_indexed","configuration":{"chunk_shape":[1,5,1],)"
                    R"("codecs":["bytes"],"index_codecs":["bytes"],"index_location":"start"}},)"
                    R"("zstd","crc32c"])"));

TEST_P(LosslessCodec, GivesBackEveryBitOfEveryDType) {
  std::mt19937 random(1);
  for (const DType dtype : kAllDTypes) {
    for (const Coords& shape : {Coords{1, 5, 1}, Coords{3, 10, 67}}) {
      const BlockLayout layout{shape, dtype};
      const CodecPtr codec = codec_for(GetParam(), layout);
      for (const double noise : {0.02, 1.0}) {
        Bytes values = test_bytes(layout.bytes(), noise, random);
        for (std::byte& byte : values) byte &= dtype.is_bool() ? std::byte{1} : std::byte{255};
        EXPECT_EQ(decode(*codec, layout, encode(*codec, layout, values)), values) << dtype.name();
      }
    }
  }
}

TEST_P(LosslessCodec, ChecksumCatchesFlippedBitsAndTruncation) {
  std::mt19937 random(2);
  const BlockLayout layout{{2, 5, 20}, int16};
  const CodecPtr codec = codec_for(GetParam(), layout);
  const Bytes encoded = encode(*codec, layout, test_bytes(layout.bytes(), 0.1, random));
  for (std::size_t at = 0; at < encoded.size(); at += 3) {
    Bytes flipped = encoded;
    flipped[at] ^= std::byte{1} << at % 8;
    EXPECT_THROW(decode(*codec, layout, flipped), DataError);
    EXPECT_THROW(decode(*codec, layout, ByteView(encoded).first(at)), DataError);
  }
}

TEST(Codecs, ABlockOfAnotherSizeIsRefused) {
  const BlockLayout written{{300}, float32};
  for (const char* name : {"none", "lz4", "zstd,bitshuffle", "gzip", "plain-zstd", "zfp:rate=8"}) {
    const CodecPtr codec = codec_for(name, written);
    const Bytes encoded = encode(*codec, written, Bytes(written.bytes()));
    EXPECT_THROW(decode(*codec, {{299}, float32}, encoded), DataError) << name;
    EXPECT_THROW(decode(*codec, {{301}, float32}, encoded), DataError) << name;
  }
}

TEST(Codecs, DamageWithoutAChecksumIsADataErrorOrWrongValues) {
  std::mt19937 random(3);
  const BlockLayout layout{{10, 70}, float32};
  std::vector<float> values(700);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::floor(static_cast<float>(i) / 9);
  for (const char* name : {"lz4", "zstd:1", "lz4,bitshuffle", "gzip", "zfp:precision=20"}) {
    const CodecPtr codec = codec_from_json(codec_list_for(name, float32, false), layout.shape,
                                           Scalar(0).cast(float32));
    const Bytes encoded = encode(*codec, layout, std::as_bytes(std::span(values)));
    int refused = 0;
    for (int round = 0; round < 600; ++round) {
      Bytes damaged = encoded;
      damaged[random() % (round % 2 == 0 ? 32 : damaged.size())] = static_cast<std::byte>(random());
      try {
        decode(*codec, layout, damaged);
      } catch (const DataError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 50) << name;
  }
}

TEST(Codecs, AnyNonzeroBoolDecodesToOne) {
  const BlockLayout layout{{3}, bool_};
  const CodecPtr codec = codec_for(R"(["bytes"])", layout);
  EXPECT_EQ(decode(*codec, layout, Bytes{std::byte{0}, std::byte{2}, std::byte{255}}),
            (Bytes{std::byte{0}, std::byte{1}, std::byte{1}}));
}

TEST(Blosc, AgreesWithCBloscBothWaysOnEverySimdTarget) {
  std::mt19937 random(4);
  Scratch scratch;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int round = 0; round < 60; ++round) {
      const BloscOptions options{.compressor = round % 2 == 0 ? "lz4" : "zstd",
                                 .level = 1 + static_cast<int>(random() % 2),
                                 .shuffle = round % 7 == 0 ? Shuffle::None : Shuffle::Byte,
                                 .itemsize = std::array{1U, 2U, 4U, 8U, 3U, 17U}[round / 2 % 6],
                                 .piece_bytes = round % 5 == 0 ? 5000U : 0U};
      const std::size_t size = 1 + random() % std::array{40, 1200, 9000, 300000}[random() % 4];
      const Bytes plain = test_bytes(size, round % 11 == 0 ? 1 : 0.05, random);
      const ByteCodecPtr ours = make_blosc(options);
      Bytes encoded(ours->max_encoded_size(size));
      Bytes decoded(size);

      std::size_t claimed = 0;
      const std::size_t written = ours->encode(plain, encoded, scratch);
      ASSERT_EQ(blosc_cbuffer_validate(encoded.data(), written, &claimed), 0);
      ASSERT_EQ(blosc_decompress_ctx(encoded.data(), decoded.data(), size, 1), size);
      ASSERT_EQ(decoded, plain) << hwy::TargetName(target) << " round " << round;

      encoded.resize(blosc_compress_ctx(
          options.level, static_cast<int>(options.shuffle), options.itemsize, size, plain.data(),
          encoded.data(), encoded.size(), options.compressor.c_str(), options.piece_bytes, 1));
      decoded.assign(size, std::byte{0});
      ASSERT_EQ(ours->decode(encoded, decoded, scratch).size(), size);
      ASSERT_EQ(decoded, plain) << hwy::TargetName(target) << " round " << round;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

template <class T>
std::vector<T> rounded(std::vector<T> values, int bits, const std::vector<Scalar>& fill_values = {},
                       Validity validity = {}) {
  const BlockLayout layout{{std::ssize(values)}, DType::of<T>()};
  const CodecPtr codec = with_rounding(codec_for("none", layout), layout.dtype, bits, fill_values,
                                       std::move(validity));
  const Bytes bytes =
      decode(*codec, layout, encode(*codec, layout, std::as_bytes(std::span(values))));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

TEST(KeepBits, RoundsToNearestEven) {
  EXPECT_THAT(rounded<float>({1.125F, 1.375F, 1.126F, -1.875F, 1.5F}, 2),
              testing::ElementsAre(1.0F, 1.5F, 1.25F, -2.0F, 1.5F));
  std::mt19937 random(5);
  std::vector<double> values(333);
  for (double& value : values) value = std::normal_distribution(0.0, 1e3)(random);
  const std::vector<double> result = rounded(values, 9);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int scale = 9 - std::ilogb(values[i]);
    EXPECT_EQ(result[i], std::ldexp(std::nearbyint(std::ldexp(values[i], scale)), -scale));
  }
}

TEST(KeepBits, KeepsWhatIsNotAnOrdinaryNumber) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto result = rounded<float>({std::bit_cast<float>(0x7f800001U), -kInfinity, -0.0F,
                                      std::numeric_limits<float>::max(), -9999, -9998, 1023},
                                     3, {-9999, 1024});
  EXPECT_EQ(std::bit_cast<std::uint32_t>(result[0]), 0x7f800001U);
  EXPECT_EQ(result[1], -kInfinity);
  EXPECT_TRUE(std::signbit(result[2]));
  EXPECT_EQ(result[3], 0x1.ep127F);
  EXPECT_EQ(result[4], -9999);
  EXPECT_EQ(result[5], -10240);
  EXPECT_EQ(result[6], 1023) << "a value must not turn into a marker";
  EXPECT_THROW(rounded<float>({1}, 24), ValueError);
  EXPECT_THROW(rounded<int>({1}, 3), ValueError);
}

TEST(KeepBits, MakesNoValueValidOrInvalid) {
  using testing::ElementsAre;
  EXPECT_THAT(
      rounded<float>({1.02F, 1.3F, 1.9F, 1.97F, 0.99F}, 2, {}, {.least = 1.01, .most = 1.95}),
      ElementsAre(1.02F, 1.25F, 1.9F, 2.0F, 1.0F));
  EXPECT_THAT(rounded<float>({0.99F, 1.01F, 2.01F}, 2, {}, {.least = 1, .most = 2}),
              ElementsAre(0.99F, 1.0F, 2.01F));
  constexpr float kTiny = std::numeric_limits<float>::denorm_min();
  EXPECT_THAT(rounded<float>({kTiny, -kTiny}, 2, {0}), ElementsAre(0.0F, 0.0F));
  EXPECT_THAT(rounded<float>({kTiny, -kTiny}, 2, {0}, {.markers = {0}}),
              ElementsAre(kTiny, -kTiny));
}

TEST(CodecTraits, FollowFromNamesListsAndShards) {
  const std::string zfp = codec_list_for("zfp:rate=8", float32, false);
  for (const std::string& option : {std::string("zfp:rate=8"), zfp, sharded_json(zfp, {4})}) {
    EXPECT_TRUE(codec_traits(option).is_lossy) << option;
    EXPECT_TRUE(codec_traits(option).needs_finite) << option;
  }
  EXPECT_FALSE(codec_traits(R"(["numcodecs.zfpy"])").needs_finite);
  EXPECT_TRUE(codec_traits("lz4,delta").is_memory_only);
  EXPECT_TRUE(codec_traits(R"(["vlen-utf8"])").stores_text);
  EXPECT_EQ(codec_traits(R"(["numcodecs.delta","bytes"])").read_only_filter, "numcodecs.delta");
  for (const char* option : {"", "pack", "zstd:9", "no such codec", "[", "[1]", "{}"}) {
    const CodecTraits traits = codec_traits(option);
    EXPECT_FALSE(traits.is_lossy || traits.needs_finite || traits.is_memory_only) << option;
  }
}

TEST(Zfp, RefusesWhatItWouldCorrupt) {
  const BlockLayout layout{{4}, float32};
  const auto write = [&](const char* name, std::array<float, 4> values) {
    encode(*codec_for(name, layout), layout, std::as_bytes(std::span(values)));
  };
  EXPECT_NO_THROW(write("zfp:accuracy=1e-3", {1, 2, 3, 4}));
  EXPECT_THROW(write("zfp:rate=8", {1, NAN, 3, 4}), ValueError);
  EXPECT_THROW(write("zfp:precision=8", {1, INFINITY, 3, 4}), ValueError);
  EXPECT_THROW(write("zfp:accuracy=1e-3", {1, 1e36F, 3, 4}), ValueError);
  EXPECT_THROW(codec_for("zfp:rate=8", {{2, 2, 2, 2, 2}, float32}), DataError);
  EXPECT_THROW(codec_for("zfp:rate=8", {{4}, int32}), ValueError);
}

TEST(Spelling, ANameComesBackFromItsList) {
  for (const char* name : {"none", "pack", "lz4", "zstd:9", "zstd:1,bitshuffle", "lz4,delta",
                           "gzip", "gzip:1", "plain-zstd:19", "zlib,noshuffle",
                           "zfp:accuracy=0.001", "zfp:rate=8", "zfp:precision=16"}) {
    EXPECT_EQ(codec_name_for(codec_list_for(name, float32, true)), name);
    EXPECT_EQ(codec_name_for(codec_list_for(name, float64, false)), name);
  }
  EXPECT_EQ(codec_name_for(R"(["bytes", "gzip", "zstd"])"), R"(["bytes","gzip","zstd"])");
}

TEST(Spelling, MistakesAreNamed) {
  EXPECT_THAT(
      [] { codec_list_for("brotli", float32, false); },
      ThrowsMessage<ValueError>(testing::AllOf(HasSubstr("brotli"), HasSubstr("lz4, zstd"))));
  for (const char* name : {"zstd:10", "zstd:", "lz4:x", "gzip,shuffle", "lz4,", "zfp",
                           "zfp:rate=-1", "zfp:accuracy=nan", "pack:1"}) {
    EXPECT_THROW(codec_list_for(name, float32, false), ValueError) << name;
  }
  for (const char* list : {"[]", "{}", "[1]", R"(["zstd"])", R"(["bytes","bytes"])", R"(["lzma"])",
                           R"([{"name":"transpose","configuration":{"order":[1]}},"bytes"])",
                           R"(["bytes",{"name":"gzip","configuration":{"level":"1"}}])"}) {
    EXPECT_THROW(codec_for(list, {{4}, int8}), DataError) << list;
  }
}

}  // namespace
}  // namespace chunkwise::internal
