#include "codec/coders/lzma.hpp"

#include <lzma.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

enum class Container : std::uint8_t { Any, Xz, Alone, Raw };

std::uint32_t setting(const Json& object, const char* key, std::uint32_t fallback) {
  const Json* value = find_member(object, key);
  if (value == nullptr) return fallback;
  if (!value->is_number_integer() || *value < 0 || *value > UINT32_MAX) {
    fail<DataError>("LZMA's '{}' must be a whole number, not {}", key, excerpt(*value));
  }
  return value->get<std::uint32_t>();
}

/// A filter of liblzma, with room for the options of any kind.
struct Step {
  lzma_vli id = LZMA_VLI_UNKNOWN;
  lzma_options_lzma compressor{};
  lzma_options_delta delta{};
  lzma_options_bcj branches{};

  Step() = default;
  Step(lzma_vli filter, const Json& config) : id(filter) {
    if (lzma_lzma_preset(&compressor, setting(config, "preset", LZMA_PRESET_DEFAULT)) != 0) {
      fail<DataError>("LZMA has no preset {}", excerpt(config["preset"]));
    }
    compressor.dict_size = setting(config, "dict_size", compressor.dict_size);
    compressor.lc = setting(config, "lc", compressor.lc);
    compressor.lp = setting(config, "lp", compressor.lp);
    compressor.pb = setting(config, "pb", compressor.pb);
    delta.dist = setting(config, "dist", 1);
    branches.start_offset = setting(config, "start_offset", 0);
  }

  /// A dictionary that is larger than the `plain` bytes would only take memory.
  lzma_filter filter_for(std::size_t plain) {
    if (id == LZMA_FILTER_DELTA) return {id, &delta};
    if (id != LZMA_FILTER_LZMA1 && id != LZMA_FILTER_LZMA2) return {id, &branches};
    compressor.dict_size = static_cast<std::uint32_t>(std::min<std::size_t>(
        compressor.dict_size, std::max<std::size_t>(plain, LZMA_DICT_SIZE_MIN)));
    return {id, &compressor};
  }
};

using Steps = std::array<Step, LZMA_FILTERS_MAX + 1>;

/// One block's way through the library.
class Stream {
 public:
  Stream(const Steps& steps, std::size_t plain) : steps_(steps) {
    for (std::size_t i = 0; i < filters.size(); ++i) filters[i] = steps_[i].filter_for(plain);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { lzma_end(&state); }

  /// `status` is that of starting the coder.
  lzma_ret run(lzma_ret status, ByteView in, MutableBytes out) {
    state.next_in = reinterpret_cast<const std::uint8_t*>(in.data());
    state.avail_in = in.size();
    state.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    state.avail_out = out.size();
    while (status == LZMA_OK) status = lzma_code(&state, LZMA_FINISH);
    if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
    return status;
  }

  lzma_stream state{};
  std::array<lzma_filter, LZMA_FILTERS_MAX + 1> filters{};

 private:
  Steps steps_;
};

class Lzma final : public ByteCodec {
 public:
  explicit Lzma(const Json& config)
      : container_(static_cast<Container>(integer_member(config, "format", 0, 3, 1))),
        check_(integer_member(config, "check", -1, LZMA_CHECK_ID_MAX, -1)) {
    const Json* filters = find_member(config, "filters");
    if (filters == nullptr) {
      if (container_ == Container::Raw) fail<DataError>("LZMA's raw format needs 'filters'");
      steps_[0] = {container_ == Container::Alone ? LZMA_FILTER_LZMA1 : LZMA_FILTER_LZMA2, config};
      return;
    }
    const auto has_id = [](const Json& step) {
      return step.contains("id") && step["id"].is_number_integer();
    };
    if (!filters->is_array() || filters->empty() || filters->size() > LZMA_FILTERS_MAX ||
        !std::all_of(filters->begin(), filters->end(), has_id)) {
      fail<DataError>("LZMA takes 1 to 4 filters with an 'id', not {}", excerpt(*filters));
    }
    std::transform(filters->begin(), filters->end(), steps_.begin(),
                   [](const Json& step) { return Step(step["id"].get<lzma_vli>(), step); });
  }

  /// LZMA1 cannot store bytes as they are, so noise grows a little.
  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return lzma_stream_buffer_bound(size) + size / 8 + kKiB;
  }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    Stream stream(steps_, plain.size());
    if (const lzma_ret status = stream.run(start_encoding(stream), plain, encoded);
        status != LZMA_STREAM_END) {
      fail<ValueError>("LZMA cannot compress with these options (code {})", int{status});
    }
    return stream.state.total_out;
  }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    constexpr std::uint64_t kMostMemory = 2 * kGiB;
    Stream stream(steps_, room.size());
    const lzma_ret start = container_ == Container::Raw
                               ? lzma_raw_decoder(&stream.state, stream.filters.data())
                               : lzma_auto_decoder(&stream.state, kMostMemory, LZMA_CONCATENATED);
    const lzma_ret status = stream.run(start, encoded, room);
    if (status == LZMA_BUF_ERROR && stream.state.avail_out == 0) {
      fail<TooLittleRoom>("its LZMA stream is damaged, or holds more than {} bytes", room.size());
    }
    if (status != LZMA_STREAM_END) fail<DataError>("its LZMA stream is damaged");
    return room.first(stream.state.total_out);
  }

 private:
  lzma_ret start_encoding(Stream& stream) const {
    const lzma_filter* filters = stream.filters.data();
    if (container_ == Container::Raw) return lzma_raw_encoder(&stream.state, filters);
    if (container_ != Container::Alone) {
      return lzma_stream_encoder(&stream.state, filters,
                                 check_ < 0 ? LZMA_CHECK_CRC64 : static_cast<lzma_check>(check_));
    }
    if (filters->id != LZMA_FILTER_LZMA1) return LZMA_OPTIONS_ERROR;
    return lzma_alone_encoder(&stream.state, static_cast<lzma_options_lzma*>(filters->options));
  }

  Container container_;
  int check_;
  Steps steps_;
};

}  // namespace

ByteCodecPtr make_lzma(const Json& config) { return std::make_shared<Lzma>(config); }

}  // namespace chunkwise::internal
