#include "cluster/collective/exchange/gathering.hpp"

#include <map>
#include <utility>

#include "codec/coders/rounding.hpp"
#include "codec/spelling.hpp"
#include "format/conventions/markers.hpp"

namespace chunkwise::internal::inline collective {

namespace {

Box whole_box(const HeldArray& array) {
  const Coords& shape = array.part->shape();
  return {Coords(shape.size(), 0), shape};
}

}  // namespace

std::string gather_shares(Collectives& everyone, int compute_number,
                          const std::vector<const HeldArray*>& arrays) {
  Packer shares;
  for (std::size_t number = 0; number < arrays.size(); ++number) {
    const HeldArray& array = *arrays[number];
    const Box box = whole_box(array);
    const std::size_t itemsize = array.dtype.itemsize();
    for (const Patch& patch : array.part->own_in(box, Traffic::Write)) {
      const Box local = patch.in_buffer(box);
      Bytes values(static_cast<std::size_t>(product(local.shape)) * itemsize);
      copy_strided({values.data(), dense_strides(local.shape, itemsize)},
                   array.buffers[static_cast<std::size_t>(patch.buffer)].at(local.start),
                   local.shape, itemsize);
      shares.put(number, compute_number, patch.buffer, values);
    }
  }
  return everyone.reduce(shares.text());
}

std::vector<Bytes> join_shares(std::string_view shares,
                               const std::vector<const HeldArray*>& arrays) {
  using Holder = std::tuple<std::size_t, int, int>;
  std::map<Holder, Bytes> held;
  for (Unpacker in(shares); !in.at_end();) {
    const auto holder = in.take<Holder>();
    held[holder] = in.take<Bytes>();
  }
  std::vector<Bytes> joined;
  for (std::size_t number = 0; number < arrays.size(); ++number) {
    const HeldArray& array = *arrays[number];
    const Box box = whole_box(array);
    const std::size_t itemsize = array.dtype.itemsize();
    Bytes& values = joined.emplace_back(static_cast<std::size_t>(product(box.shape)) * itemsize);
    for (const Patch& patch : array.part->holders(box, Traffic::Write)) {
      const Strided share{held.at({number, patch.rank, patch.buffer}).data(),
                          dense_strides(patch.in_buffer(box).shape, itemsize)};
      patch.insert({values.data(), dense_strides(box.shape, itemsize)}, share, box, itemsize);
    }
  }
  return joined;
}

RowConverter::RowConverter(DType held, const Json& document, std::optional<int> keep_bits)
    : held_(held) {
  const ArrayMetadata metadata = parse_array_document(document);
  const Scalar& fill_value = metadata.geometry.fill_value;
  stored_ = metadata.geometry.dtype;
  packing_ = Packing::of(held, stored_, metadata.attrs.json);
  if (!keep_bits) return;
  const CodecPtr plain = codec_from_json(codec_list_for("none", stored_, false), {1}, fill_value);
  rounding_ = with_rounding(plain, stored_, *keep_bits, {fill_value},
                            validity_of(metadata.attrs.json, stored_));
}

Bytes RowConverter::operator()(Bytes values) const {
  const std::size_t count = values.size() / held_.itemsize();
  if (held_ != stored_) {
    Bytes converted(count * stored_.itemsize());
    convert_values(converted, stored_, values, held_, packing_);
    values = std::move(converted);
  }
  if (!rounding_) return values;
  const BlockLayout layout{{static_cast<std::int64_t>(count)}, stored_};
  Bytes rounded(rounding_->max_encoded_size(layout));
  Scratch scratch;
  rounded.resize(rounding_->encode(layout, values, rounded, scratch));
  return rounded;
}

}  // namespace chunkwise::internal::inline collective
