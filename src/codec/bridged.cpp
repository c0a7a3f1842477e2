#include "codec/bridged.hpp"

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/threads/mutexes.hpp"
#include "chunkwise/bridge.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

struct Registry {
  BriefMutex mutex;
  std::shared_ptr<const CodecFinder> finder;
};

/// Never destroyed, since the finder may belong to an interpreter that has ended by then.
Registry& registry() {
  static Registry& instance = *new Registry;
  return instance;
}

/// Whatever its kind, such a codec is handed bytes, and knows itself which values they hold.
class BridgedStage final : public ByteCodec {
 public:
  BridgedStage(std::string name, BridgedCodec codec)
      : name_(std::move(name)), codec_(std::move(codec)) {}

  /// It states no bound, and this one leaves room for what spells bytes as text.
  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    const auto& values = codec_.encoded_values;
    if (!values) return size + size / 2 + 16 * kKiB;
    return std::max(size, BlockLayout{values->first, values->second}.bytes());
  }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    const HeldBytes result = codec_.encode(plain);
    if (result.bytes.size() > max_encoded_size(plain.size())) {
      fail<ValueError>("the codec '{}' makes {} bytes of {}, which is too many", name_,
                       result.bytes.size(), plain.size());
    }
    std::ranges::copy(result.bytes, encoded.begin());
    return result.bytes.size();
  }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    const HeldBytes result = codec_.decode(encoded);
    if (result.bytes.size() > room.size()) {
      fail<TooLittleRoom>("the codec '{}' gives more than the {} bytes expected", name_,
                          room.size());
    }
    std::ranges::copy(result.bytes, room.begin());
    return room.first(result.bytes.size());
  }

 private:
  std::string name_;
  BridgedCodec codec_;
};

}  // namespace

void set_codec_finder(CodecFinder finder) {
  auto shared = std::make_shared<const CodecFinder>(std::move(finder));
  const std::scoped_lock lock(registry().mutex);
  registry().finder.swap(shared);
}

CodecInfo::Kind internal::add_bridged_codec(const std::string& name, const Json& config,
                                            bool follows_serializer, PartialChain& chain) {
  std::unique_lock lock(registry().mutex);
  const std::shared_ptr<const CodecFinder> finder = registry().finder;
  lock.unlock();
  BlockLayout& layout = chain.layout;
  std::optional<BridgedCodec> codec;
  if (finder && !layout.dtype.is_text()) {
    const bool keeps_type = chain.fill_value.dtype() == layout.dtype;
    codec = (*finder)({name, dump_json(config), layout.shape.to_shape(), layout.dtype,
                       keeps_type ? chain.fill_value : Scalar::zero(layout.dtype),
                       follows_serializer, chain.has_values});
  }
  if (!codec) fail_unknown_codec(name);
  const auto values = codec->encoded_values;
  chain.append(std::make_shared<BridgedStage>(name, std::move(*codec)));
  if (!values) return follows_serializer ? CodecInfo::Kind::OnBytes : CodecInfo::Kind::Serializer;
  layout = {values->first, values->second};
  return CodecInfo::Kind::OnValues;
}

}  // namespace chunkwise
