#include "format/blosc2/coder.hpp"

#include <blosc2.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

template <class T>
T* made(T* object) {
  if (object == nullptr) fail<ValueError>("C-Blosc2 did not start; check the BLOSC_* variables");
  return object;
}

std::int32_t size_of(ByteView bytes) {
  return static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), INT32_MAX));
}

}  // namespace

Blosc2Setting::Blosc2Setting(std::size_t itemsize, ByteView b2nd) {
  static std::once_flag started;
  std::call_once(started, blosc2_init);
  blosc2_cparams parameters = BLOSC2_CPARAMS_DEFAULTS;
  parameters.typesize = static_cast<std::int32_t>(itemsize);
  blosc2_storage storage = BLOSC2_STORAGE_DEFAULTS;
  storage.cparams = &parameters;
  schunk_ = {made(blosc2_schunk_new(&storage)), blosc2_schunk_free};
  if (b2nd.empty()) return;
  auto* content = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(b2nd.data()));
  if (blosc2_meta_add(schunk_.get(), "b2nd", content, size_of(b2nd)) < 0) throw std::bad_alloc();
}

Blosc2Coder::Blosc2Coder(Blosc2Setting setting)
    : setting_(std::move(setting)), context_(nullptr, blosc2_free_ctx) {
  blosc2_dparams parameters = BLOSC2_DPARAMS_DEFAULTS;
  parameters.schunk = setting_.schunk_.get();
  context_.reset(made(blosc2_create_dctx(parameters)));
}

Blosc2Coder::Blosc2Coder(Blosc2Setting setting, const Blosc2Pipeline& pipeline,
                         std::size_t block_bytes)
    : setting_(std::move(setting)), context_(nullptr, blosc2_free_ctx) {
  blosc2_cparams parameters = BLOSC2_CPARAMS_DEFAULTS;
  parameters.schunk = setting_.schunk_.get();
  parameters.typesize = setting_.schunk_->typesize;
  parameters.blocksize = static_cast<std::int32_t>(block_bytes);
  parameters.compcode = pipeline.codec.id;
  parameters.compcode_meta = pipeline.codec.meta;
  parameters.clevel = static_cast<std::uint8_t>(pipeline.level);
  parameters.use_dict = pipeline.dictionary ? 1 : 0;
  parameters.splitmode = BLOSC_ALWAYS_SPLIT + static_cast<int>(pipeline.split);
  for (int slot = 0; slot < Blosc2Pipeline::kFilterSlots; ++slot) {
    parameters.filters[slot] = pipeline.filters[slot].id;
    parameters.filters_meta[slot] = pipeline.filters[slot].meta;
  }
  context_.reset(made(blosc2_create_cctx(parameters)));
}

ByteView Blosc2Coder::compress(ByteView values, MutableBytes room) {
  const int size = blosc2_compress_ctx(context_.get(), values.data(), size_of(values), room.data(),
                                       size_of(room));
  if (size <= 0) {
    fail<ValueError>("Blosc2 cannot compress these values with that codec: {}",
                     blosc2_error_string(size));
  }
  return room.first(size);
}

void Blosc2Coder::decompress(ByteView chunk, MutableBytes values) {
  const int size = blosc2_decompress_ctx(context_.get(), chunk.data(), size_of(chunk),
                                         values.data(), size_of(values));
  if (size != std::ssize(values)) {
    fail<DataError>("it is damaged ({})", size < 0 ? blosc2_error_string(size) : "too short");
  }
}

}  // namespace chunkwise::internal
