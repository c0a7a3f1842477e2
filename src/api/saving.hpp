#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/evaluation.hpp"
#include "chunkwise/storage.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// Who carries out a save. By default, this process alone.
struct Executor {
  std::function<std::unique_ptr<Draft>(const std::string&, const DraftOptions&)> begin_draft =
      internal::begin_draft;
  std::function<void(const std::vector<Request>&)> evaluate = internal::evaluate;
  std::int64_t memory = config().memory;
  /// False where another process chooses the codecs.
  bool tries_codecs = true;
};

/// The layout in SaveOptions, CreateOptions or BytesOptions.
template <class Options>
Layout layout_of(const Options& options) {
  return {options.chunk_shape, options.block_shape, options.codec, options.favor,
          options.keep_bits};
}

/// In most formats, only the fill value can say that netCDF's default means "missing".
Scalar fill_value_for_saving(const Array& array, const Attrs& attrs);

/// With `is_copy`, stored arrays keep their partition unless `options` give another.
Array save_with(const Executor& executor, const Array& array, const std::string& path,
                const SaveOptions& options, bool is_copy = false);
Group save_with(const Executor& executor, const Group& group, const std::string& path,
                const SaveOptions& options, bool is_copy = false);
Group save_with(const Executor& executor, const std::vector<std::pair<std::string, Array>>& arrays,
                const std::string& path, const SaveOptions& options, bool is_copy = false);

/// Saves an array or a group that was opened without decoding, in the partition that it has.
void copy_member(const Group::Member& member, const std::string& path, const SaveOptions& options);

}  // namespace chunkwise::internal
