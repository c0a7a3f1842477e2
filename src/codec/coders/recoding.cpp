#include "codec/coders/recoding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/half.hpp"
#include "codec/coders/value_filters.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

/// Holds each value of each real dtype exactly.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::digits >= 64);

/// A real dtype, and the way between its elements and `Wide`.
struct NumberType {
  DType dtype;
  Wide least;
  Wide most;
  /// Of a float: the bits of its mantissa, and the exponent of its least normal number.
  int digits;
  int least_exponent;
  Wide (*load)(const std::byte*);
  /// A float takes the nearest value. An integer must hold it.
  void (*store)(std::byte*, Wide);
};

NumberType number_type(DType dtype) {
  if (!dtype.is_integer() && !dtype.is_float()) {
    fail<DataError>("this codec is for integers and floats, not for {}", dtype.name());
  }
  if (dtype == float16) {
    constexpr Wide kMost = 65504;
    const auto load = [](const std::byte* at) -> Wide {
      return half_to_double(load_little<std::uint16_t>(at));
    };
    const auto store = [](std::byte* at, Wide value) {
      store_little(at, double_to_half(static_cast<double>(value)));
    };
    return {dtype, -kMost, kMost, 11, -14, load, store};
  }
  return visit_dtype(dtype, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    return NumberType{dtype,
                      static_cast<Wide>(Limits::lowest()),
                      static_cast<Wide>(Limits::max()),
                      Limits::digits,
                      Limits::min_exponent - 1,
                      [](const std::byte* at) { return static_cast<Wide>(load_little<T>(at)); },
                      [](std::byte* at, Wide value) { store_little(at, static_cast<T>(value)); }};
  });
}

/// The nearest value of a float type.
Wide as_stored(Wide value, const NumberType& type) {
  std::array<std::byte, sizeof(double)> element{};
  type.store(element.data(), value);
  return type.load(element.data());
}

/// A value of the type, spelt as a fill value is.
Wide parse_value(const Json& json, const NumberType& type) {
  std::optional<Scalar> number = json_number(json);
  if (!number && json.is_string() && type.dtype.is_float()) {
    number = float_from_hex(json.get<std::string>(), type.dtype);
  }
  if (number) {
    const Wide value =
        number_type(number->dtype()).load(static_cast<const std::byte*>(number->bytes()));
    if (type.dtype.is_float()) return as_stored(value, type);
    if (value == std::trunc(value) && value >= type.least && value <= type.most) return value;
  }
  fail<DataError>("{} is no {}", excerpt(json), type.dtype.name());
}

class ScaleOffset final : public Filter {
 public:
  ScaleOffset(const Json& config, DType dtype)
      : type_(number_type(dtype)),
        offset_(parse_value(config.value("offset", Json(0)), type_)),
        scale_(parse_value(config.value("scale", Json(1)), type_)) {
    if (scale_ == 0) fail<DataError>("the scale of scale_offset must not be 0");
  }

  void encode(const BlockLayout& /*layout*/, ByteView plain, MutableBytes encoded) const override {
    if (type_.dtype.is_integer()) return recode_integers<true, ValueError>(plain, encoded);
    recode_floats(plain, encoded, [](auto x, auto offset, auto scale, auto rounded) {
      return rounded(x - offset) * scale;
    });
  }

  void decode(const BlockLayout& /*layout*/, ByteView encoded, MutableBytes plain) const override {
    if (type_.dtype.is_integer()) return recode_integers<false, DataError>(encoded, plain);
    recode_floats(encoded, plain, [](auto x, auto offset, auto scale, auto rounded) {
      return rounded(x / scale) + offset;
    });
  }

 private:
  template <class Formula>
  void recode_floats(ByteView from, MutableBytes to, Formula formula) const {
    const auto in_own_type = [&]<class T>(T offset, T scale) {
      for (std::size_t at = 0; at < from.size(); at += sizeof(T)) {
        store_little<T>(&to[at],
                        formula(load_little<T>(&from[at]), offset, scale, std::identity()));
      }
    };
    if (type_.dtype == float32) {
      return in_own_type(static_cast<float>(offset_), static_cast<float>(scale_));
    }
    if (type_.dtype == float64) {
      return in_own_type(static_cast<double>(offset_), static_cast<double>(scale_));
    }
    const auto rounded = [&](Wide value) { return as_stored(value, type_); };
    for (std::size_t at = 0; at < from.size(); at += type_.dtype.itemsize()) {
      type_.store(&to[at], formula(type_.load(&from[at]), offset_, scale_, rounded));
    }
  }

  template <bool kEncodes, class Failure>
  void recode_integers(ByteView from, MutableBytes to) const {
    visit_dtype(type_.dtype, [&]<class T>(T) {
      if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
        __extension__ using Whole = __int128;
        // NOLINTBEGIN(bugprone-signed-char-misuse): these are numbers
        const Whole offset = static_cast<T>(offset_);
        const Whole scale = static_cast<T>(scale_);
        for (std::size_t at = 0; at < from.size(); at += sizeof(T)) {
          const Whole value = load_little<T>(&from[at]);
          // NOLINTEND(bugprone-signed-char-misuse)
          T result = 0;
          if (kEncodes
                  ? __builtin_mul_overflow(value - offset, scale, &result)
                  : value % scale != 0 || __builtin_add_overflow(value / scale, offset, &result)) {
            fail<Failure>("scale_offset makes no {} of {}", type_.dtype.name(),
                          static_cast<T>(value));
          }
          store_little(&to[at], result);
        }
      }
    });
  }

  NumberType type_;
  Wide offset_;
  Wide scale_;
};

using Round = Wide (*)(Wide);

Round rounding_named(const std::string& name) {
  if (name == "nearest-even") return [](Wide x) { return std::rint(x); };
  if (name == "nearest-away") return [](Wide x) { return std::round(x); };
  if (name == "towards-zero") return [](Wide x) { return std::trunc(x); };
  if (name == "towards-positive") return [](Wide x) { return std::ceil(x); };
  if (name == "towards-negative") return [](Wide x) { return std::floor(x); };
  fail<DataError>("cast_value has no rounding '{}'", name);
}

/// One direction of cast_value.
class Cast {
 public:
  Cast(const Json& config, const char* direction, DType from, DType to)
      : from_(number_type(from)), to_(number_type(to)) {
    const std::string rounding = string_member(config, "rounding", "nearest-even");
    const std::string out_of_range = string_member(config, "out_of_range", "");
    round_ = rounding_named(rounding);
    clamps_ = out_of_range == "clamp";
    wraps_ = out_of_range == "wrap";
    if (!out_of_range.empty() && !clamps_ && !wraps_) {
      fail<DataError>(R"('out_of_range' must be "clamp" or "wrap", not "{}")", out_of_range);
    }
    const Json* maps = find_member(config, "scalar_map");
    if (const Json* pairs = maps != nullptr ? find_member(*maps, direction) : nullptr) {
      parse_map(*pairs);
    }
    const bool fits =
        from_.least >= to_.least && from_.most <= to_.most && (from.is_integer() || to.is_float());
    const bool rounds_alike = from_.digits <= to_.digits || rounding == "nearest-even";
    is_plain_ = fits && rounds_alike && (from.is_integer() || map_.empty());
  }

  template <class Failure>
  void apply(ByteView from, MutableBytes to) const {
    if (is_plain_) return convert_plainly(from, to);
    const std::size_t from_size = from_.dtype.itemsize();
    const std::size_t to_size = to_.dtype.itemsize();
    for (std::size_t i = 0; i < from.size() / from_size; ++i) {
      const Wide value = from_.load(&from[i * from_size]);
      const std::optional<Wide> result = cast(value);
      if (!result) {
        fail<Failure>("cast_value makes no {} of {}; that needs its scalar_map or out_of_range",
                      to_.dtype.name(), static_cast<double>(value));
      }
      to_.store(&to[i * to_size], *result);
    }
  }

 private:
  void parse_map(const Json& pairs) {
    constexpr std::size_t kMostPairs = 1024;
    const auto is_pair = [](const Json& pair) { return pair.is_array() && pair.size() == 2; };
    if (!pairs.is_array() || pairs.size() > kMostPairs ||
        !std::all_of(pairs.begin(), pairs.end(), is_pair)) {
      fail<DataError>("a scalar_map must list up to {} pairs, not {}", kMostPairs, excerpt(pairs));
    }
    for (const Json& pair : pairs) {
      const Wide key = parse_value(pair[0], from_);
      if (!mapped(key)) map_.emplace_back(key, parse_value(pair[1], to_));
    }
  }

  /// The usual way back, from small integers to floats, at the speed of a C cast.
  void convert_plainly(ByteView from, MutableBytes to) const {
    convert_items(from_.dtype, from, to_.dtype, to);
    visit_itemsize(from_.dtype.itemsize(), [&]<class Bits>(Bits key) {
      for (const auto& [stored, plain] : map_) {
        from_.store(reinterpret_cast<std::byte*>(&key), stored);
        for (std::size_t i = 0; i < from.size() / sizeof(Bits); ++i) {
          if (load_little<Bits>(&from[i * sizeof(Bits)]) != key) continue;
          to_.store(&to[i * to_.dtype.itemsize()], plain);
        }
      }
    });
  }

  [[nodiscard]] std::optional<Wide> mapped(Wide value) const {
    for (const auto& [key, result] : map_) {
      if (key == value || (std::isnan(key) && std::isnan(value))) return result;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Wide> cast(Wide value) const {
    if (const std::optional<Wide> result = mapped(value)) return result;
    return to_.dtype.is_float() ? as_float(value) : as_integer(value);
  }

  [[nodiscard]] std::optional<Wide> as_float(Wide value) const {
    if (!std::isfinite(value) || value == 0) return value;
    const int last_bit = std::max(std::ilogb(value), to_.least_exponent) - (to_.digits - 1);
    const Wide rounded = std::scalbn(round_(std::scalbn(value, -last_bit)), last_bit);
    if (std::abs(rounded) <= to_.most) return rounded;
    if (!clamps_) return std::nullopt;
    return std::copysign(std::numeric_limits<Wide>::infinity(), value);
  }

  [[nodiscard]] std::optional<Wide> as_integer(Wide value) const {
    if (!std::isfinite(value)) return std::nullopt;
    const Wide whole = round_(value);
    if (whole >= to_.least && whole <= to_.most) return whole;
    if (clamps_) return std::clamp(whole, to_.least, to_.most);
    if (!wraps_) return std::nullopt;
    const Wide period = to_.most - to_.least + 1;
    const Wide rest = std::fmod(whole, period);
    if (rest > to_.most) return rest - period;
    return rest < to_.least ? rest + period : rest;
  }

  NumberType from_;
  NumberType to_;
  Round round_;
  bool clamps_;
  bool wraps_;
  std::vector<std::pair<Wide, Wide>> map_;
  bool is_plain_;
};

DType stored_type(const Json& config) {
  const std::string name = extension_name(required_member(config, "data_type"));
  for (const DType dtype : kNumberDTypes) {
    if (name == dtype.name()) return dtype;
  }
  fail<DataError>("cast_value to '{}' is unsupported", name);
}

class CastValue final : public Filter {
 public:
  CastValue(const Json& config, DType dtype)
      : stored_(stored_type(config)),
        encoding_(config, "encode", dtype, stored_),
        decoding_(config, "decode", stored_, dtype) {}

  [[nodiscard]] BlockLayout encoded_layout(const BlockLayout& layout) const override {
    return {layout.shape, stored_};
  }
  void encode(const BlockLayout& /*layout*/, ByteView plain, MutableBytes encoded) const override {
    encoding_.apply<ValueError>(plain, encoded);
  }
  void decode(const BlockLayout& /*layout*/, ByteView encoded, MutableBytes plain) const override {
    decoding_.apply<DataError>(encoded, plain);
  }

 private:
  DType stored_;
  Cast encoding_;
  Cast decoding_;
};

}  // namespace

FilterPtr make_scale_offset(const Json& config, DType dtype) {
  return std::make_shared<ScaleOffset>(config, dtype);
}

FilterPtr make_cast_value(const Json& config, DType dtype) {
  return std::make_shared<CastValue>(config, dtype);
}

}  // namespace chunkwise::internal
