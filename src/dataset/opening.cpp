#include <cerrno>

#include "api/group_state.hpp"
#include "api/saving.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "dataset/joining/joined.hpp"
#include "format/patterns.hpp"
#include "format/tiff/tiff.hpp"

// Opens and converts one path, or several as one.

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

bool allows_writes(const std::string& mode) {
  if (mode != "r" && mode != "r+") fail<ValueError>(R"(mode must be "r" or "r+", not "{}")", mode);
  return mode == "r+";
}

}  // namespace

Group::Member open(const std::string& path, const OpenOptions& options) {
  if (std::string concat = dimension_to_join(path, options.concat); !concat.empty()) {
    return open(paths_matching(path), {options.mode, options.decode, options.missing, concat});
  }
  const Missing missing = missing_named(options.missing);
  try {
    return GroupState::present(open_stored(path, allows_writes(options.mode)), options.decode,
                               missing);
  } catch (const IoError& error) {
    if (error.code() != ENOENT || path.find('*') == std::string::npos) throw;
    throw IoError(fmt::format("{}; a pattern needs concat= (--concat), the dimension to join along",
                              error.what()),
                  ENOENT);
  }
}

Array open_array(const std::string& path, const OpenOptions& options) {
  return expect_array(open(path, options));
}

Group open_group(const std::string& path, const OpenOptions& options) {
  const Group::Member member = open(path, options);
  const auto* array = std::get_if<Array>(&member);
  const auto dataset =
      tiff_dataset_of(array != nullptr ? ArrayState::of(*array).own_store() : nullptr);
  if (!dataset) return expect_group(member);
  return expect_group(GroupState::present(dataset, options.decode, missing_named(options.missing)));
}

Group::Member open(const std::vector<std::string>& paths, const OpenOptions& options) {
  if (allows_writes(options.mode)) {
    throw ValueError(R"(joined files are read-only; open one alone with mode="r+" to write)");
  }
  return open_joined(paths, {options.concat, options.decode ? Unpack::Always : Unpack::Never,
                             missing_named(options.missing)});
}

Array open_array(const std::vector<std::string>& paths, const OpenOptions& options) {
  return expect_array(open(paths, options));
}

Group open_group(const std::vector<std::string>& paths, const OpenOptions& options) {
  return expect_group(open(paths, options));
}

Group::Member open(std::initializer_list<std::string> paths, const OpenOptions& options) {
  return open(std::vector(paths), options);
}

Array open_array(std::initializer_list<std::string> paths, const OpenOptions& options) {
  return open_array(std::vector(paths), options);
}

Group open_group(std::initializer_list<std::string> paths, const OpenOptions& options) {
  return open_group(std::vector(paths), options);
}

void convert(const std::string& source, const std::string& destination, const SaveOptions& options,
             const SourceOptions& reading) {
  const std::string concat = dimension_to_join(source, reading.concat);
  if (concat.empty()) {
    copy_member(open(source, {.decode = false, .missing = reading.missing}), destination, options);
  } else {
    convert(paths_matching(source), destination, options, {reading.missing, concat});
  }
}

void convert(const std::vector<std::string>& sources, const std::string& destination,
             const SaveOptions& options, const SourceOptions& reading) {
  const JoinOptions joining{reading.concat, Unpack::IfUnlike, missing_named(reading.missing)};
  copy_member(open_joined(sources, joining), destination, options);
}

void convert(std::initializer_list<std::string> sources, const std::string& destination,
             const SaveOptions& options, const SourceOptions& reading) {
  convert(std::vector(sources), destination, options, reading);
}

}  // namespace chunkwise
