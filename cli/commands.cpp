#include "commands.hpp"

#include <algorithm>
#include <filesystem>

#include "arguments.hpp"
#include "chunkwise/adapters.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/verify.hpp"
#include "sources.hpp"
#include "terminal.hpp"

namespace cli {

namespace {

std::string counted(std::int64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

std::string without_digits(std::string path) {
  std::erase_if(path, [](char c) { return c >= '0' && c <= '9'; });
  return path;
}

bool output_joins_the_sources(const Request& request) {
  std::vector<std::string> all = request.sources;
  all.push_back(request.output);
  try {
    open_sources(request, all, request.variables);
    return true;
  } catch (const cw::Error&) {
    return false;
  }
}

/// `convert *.nc --overwrite`, with the destination forgotten, would replace the last source.
void refuse_to_replace_a_source(const Request& request) {
  const bool is_named_alike =
      without_digits(request.output) == without_digits(request.sources.back());
  // One source and a destination is the usual call, so there it takes both signs.
  const bool is_suspect = request.sources.size() == 1
                              ? is_named_alike && output_joins_the_sources(request)
                              : (is_named_alike && std::filesystem::exists(request.output)) ||
                                    output_joins_the_sources(request);
  if (!is_suspect) return;
  throw UsageError(request.output +
                   " is like the sources, and may be one of them; to replace it, give it with "
                   "-o, or put their pattern in quotes");
}

/// Whether a plain copy would lose the unlimited dimensions of a group or the coordinates of an
/// array, which the output could hold.
bool gains_from_dataset(const Request& request) {
  const bool is_netcdf = cw::format_of_save(request.output, request.save.format) == "netcdf";
  if (!is_netcdf && request.save.name.empty()) return false;
  const std::string& concat = request.reading.concat;
  const cw::Group::Member source =
      cw::open(request.sources.front(), {.decode = !concat.empty(), .concat = concat});
  const auto* array = std::get_if<cw::Array>(&source);
  return array != nullptr ? !array->dims().empty() : is_netcdf;
}

Outcome write_pyramid(const Request& request) {
  if (request.sources.size() > 1) {
    throw UsageError(
        "--pyramid takes one source; put a pattern in quotes, since a shell sorts z10 before z2");
  }
  cw::OpenOptions opening = request.reading;
  opening.decode = !request.pyramid.labels;
  cw::save_pyramid(cw::open_array(request.sources.front(), opening), request.output,
                   request.pyramid, request.save);
  return {};
}

}  // namespace

Outcome convert(const Request& request) {
  if (request.is_pyramid) return write_pyramid(request);
  if (request.output_is_last_path && request.save.overwrite) refuse_to_replace_a_source(request);
  const std::string& source = request.sources.front();
  const bool is_copy = request.sources.size() == 1 && request.variables.empty() &&
                       request.subset.empty() && request.annotations.attrs.empty() &&
                       is_pattern(source) != request.reading.concat.empty();
  if (is_copy && !gains_from_dataset(request)) {
    cw::convert(source, request.output, request.save,
                {request.reading.missing, request.reading.concat});
    return {};
  }
  const cw::Dataset dataset =
      open_sources(request, request.sources, request.variables).select(request.subset);
  dataset.save(request.output, request.save, is_copy ? cw::Annotations() : request.annotations);
  print_notes(dataset.notes());
  return {};
}

Outcome reduce(const Request& request) {
  cw::StatisticOptions options = request.reducing;
  const bool has_weights = !options.weights.empty() && options.weights != "none";
  const bool is_path = options.weights.find('/') != std::string::npos;
  std::vector<cw::Dataset> datasets{open_sources(request, request.sources, request.variables)};
  if (has_weights && is_path) {
    datasets.push_back(cw::Dataset::open({options.weights}, {.missing = request.reading.missing}));
  } else if (has_weights && std::ranges::count(datasets.front().names(), options.weights) == 0) {
    datasets.push_back(open_sources(request, request.sources, {options.weights}));
  }
  datasets = cw::select_each(std::move(datasets), request.subset);
  if (datasets.size() > 1) {
    const std::vector<std::string> names = datasets.back().variables();
    if (names.size() != 1)
      throw cw::ValueError("--weights needs the path of one array, such as fx.nc/areacella");
    options.weights = names.front();
    options.weights_source = datasets.back();
  }
  const cw::Dataset result = datasets.front().reduce(request.statistic, options);
  result.save(request.output, request.save, request.annotations);
  print_notes(result.notes());
  return {};
}

Outcome diff(const Request& request) {
  std::vector<cw::Dataset> sides;
  for (const std::string& source : request.sources)
    sides.push_back(open_sources(request, {source}, request.variables));
  sides = cw::select_each(std::move(sides), request.subset);
  std::string text;
  for (const std::string& line : cw::differences(sides[0], sides[1], request.tolerance))
    text += printable(line) + '\n';
  for (const cw::Dataset& side : sides) print_notes(side.notes());
  return {.text = text, .failed = !text.empty()};
}

Outcome verify(const Request& request) {
  const cw::Verification found = cw::verify(request.sources.front(), {request.reading.missing});
  std::string text;
  for (const cw::Damage& damage : found.damage) text += printable(damage.message) + '\n';
  text += counted(found.arrays, "array") + ", " + counted(found.chunks, "chunk") + " read";
  if (found.absent_chunks != 0) text += ", " + std::to_string(found.absent_chunks) + " absent";
  if (found.damage.empty()) return {text + ": no damage"};
  return {.text = text + ": " + std::to_string(found.damage.size()) + " damaged", .failed = true};
}

}  // namespace cli
