#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "arguments.hpp"
#include "chunkwise/config.hpp"
#include "commands.hpp"

namespace cli {

namespace {

using Text = const std::string&;

constexpr const char* kExamples = R"x(Examples:
  chunkwise info era.zarr
  chunkwise eval "sqrt(u**2 + v**2)" u=era.zarr/u v=era.zarr/v -o wind.zarr
  chunkwise reduce mean era_*.nc --every month --sel lat=-5..5 -o monthly.nc
  chunkwise plot wind.zarr --slice "0,:,:" -o wind.png
  chunkwise convert era.zarr era.nc

`chunkwise COMMAND --help` has a command's options and more examples.)x";

constexpr const char* kEvalExamples = R"x(Examples:
  chunkwise eval "sqrt(u**2 + v**2)" u=era.zarr/u v=era.zarr/v -o wind.zarr
  chunkwise eval "mean(t) - k" t=era.zarr/t k=273.15
  chunkwise eval "t - mean(t, axis=0)" t=era.zarr/t -o anomaly.zarr --name t --memory 256MiB
  chunkwise eval "t * cos(radians(lat))" era_*.nc --sel time=2001 -o weighted.nc --name t)x";

constexpr const char* kReduceExamples = R"x(Examples:
  chunkwise reduce mean era.nc --over time -o mean.nc
  chunkwise reduce max era_*.nc --every year --var t -o hottest.nc
  chunkwise reduce mean era.nc --by month --anomaly -o anomaly.nc
  chunkwise reduce mean era.nc --over lat,lon --sel lat=-5..5 --sel lon=-170..-120 -o nino.nc)x";

constexpr const char* kDiffExamples = R"x(Examples:
  chunkwise diff era.nc era.zarr
  chunkwise diff old.nc new.nc --var t --sel time=2001 --atol 0.01)x";

constexpr const char* kInfoExamples = R"x(Examples:
  chunkwise info era.zarr
  chunkwise info era.nc --stats
  chunkwise info era.zarr/t --json)x";

constexpr const char* kConvertExamples = R"x(Examples:
  chunkwise convert era.zarr era.nc
  chunkwise convert era.zarr/t series.zarr --chunk-shape 8760,16,16 --memory 256MiB
  chunkwise convert era_*.nc all.zarr --favor size
  chunkwise convert era.nc europe.nc --var t,u --sel lon=-10..30 --sel time=2001-03..2001-08)x";

constexpr const char* kVerifyExamples = R"x(Examples:
  chunkwise verify era.zarr
  chunkwise verify era.zarr/t --missing error)x";

constexpr const char* kPlotExamples = R"x(Examples:
  chunkwise plot era.nc --var t --sel time=2001-03-04 -o map.png
  chunkwise plot era.zarr/t --slice ":,45,90" -o series.png
  chunkwise plot era.zarr/u --slice "-1,30:60,::2" --range -20,20 --title "Zonal wind" -o u.png)x";

/// An empty word is most often a shell variable that was never set.
CLI::Option* non_empty(CLI::Option* option) {
  return option->check([](Text text) -> std::string { return text.empty() ? "is empty" : ""; });
}

/// Adds an option whose value goes through `parse`, which may throw.
template <class Target, class Parse>
CLI::Option* add_parsed(CLI::App& command, Text flag, Text type, Target& target, Parse parse,
                        Text help) {
  const auto store = [&target, parse, flag](Text text) {
    try {
      target = parse(text);
    } catch (const std::runtime_error& error) {
      throw UsageError(flag + ": " + error.what());
    }
  };
  return non_empty(command.add_option_function<std::string>(flag, store, help)->type_name(type));
}

/// Adds an option that may be repeated, and takes one word each time.
CLI::Option* add_repeated(CLI::App& command, Text flag, Text type, std::vector<std::string>& target,
                          Text help) {
  return non_empty(
      command.add_option(flag, target, help)->type_name(type)->allow_extra_args(false));
}

/// The same, for names with commas between them.
CLI::Option* add_names(CLI::App& command, Text flag, Text type, std::vector<std::string>& target,
                       Text help) {
  const auto store = [&target](const std::vector<std::string>& words) {
    for (Text word : words) std::ranges::copy(parse_names(word), std::back_inserter(target));
  };
  return command.add_option_function<std::vector<std::string>>(flag, store, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

void add_selection_options(CLI::App& command, Request& request) {
  add_names(command, "--var", "NAME,...", request.variables,
            "Only these variables, with their coordinates");
  CLI::Option* labels = add_repeated(command, "--sel", "NAME=VALUES", request.subset.labels,
                                     "As in time=2001-03..2001-08, lat=-5..5 or level=500,850");
  add_repeated(command, "--isel", "DIM=POSITIONS", request.subset.positions,
               "As in time=0, time=0..11 or lat=::-1");
  command
      .add_flag("--nearest", request.subset.nearest,
                "A single value in --sel means the nearest one")
      ->needs(labels);
}

std::vector<CLI::Option*> add_save_options(CLI::App& command, Request& request) {
  cw::SaveOptions& save = request.save;
  return {
      add_repeated(command, "--attr", "NAME=VALUE", request.annotations.attrs,
                   "As in units=K, t:units=K for one variable, or :title=Run"),
      non_empty(command.add_option("--name", save.name, "Save under this name in a group")),
      add_parsed(command, "--chunk-shape", "N,N,...", save.chunk_shape, parse_shape,
                 "The unit of storage"),
      add_parsed(command, "--block-shape", "N,N,...", save.block_shape, parse_shape,
                 "The unit of compression; divides the chunk"),
      non_empty(command.add_option("--codec", save.codec,
                                   "lz4, zstd, zstd:9, gzip, none, pack, zfp:accuracy=1e-3, ...")),
      add_parsed(command, "--favor", "GOAL", save.favor, cw::parse_favor,
                 "Choose the codec for speed, balance or size"),
      add_parsed(command, "--keep-bits", "N", save.keep_bits, parse_int,
                 "Round floats to this many mantissa bits"),
      non_empty(command.add_option("--format", save.format,
                                   "zarr3 (the default), zarr2, nczarr, netcdf, b2nd or npy")),
      command.add_flag("--overwrite", save.overwrite, "Replace an existing output"),
  };
}

void add_concat_option(CLI::App& command, Request& request) {
  non_empty(command.add_option("--concat", request.reading.concat,
                               "Join several sources along this dimension, not time"))
      ->type_name("DIM");
}

void add_raw_option(CLI::App& command, Request& request) {
  command.add_flag_callback(
      "--raw", [&request] { request.reading.decode = false; },
      "Do not apply scale_factor, add_offset or _FillValue");
}

void add_missing_option(CLI::App& command, Request& request, Text help) {
  command.add_option("--missing", request.reading.missing, help)
      ->check(CLI::IsMember({"auto", "fill", "error"}));
}

void add_reading_options(CLI::App& command, Request& request) {
  add_concat_option(command, request);
  add_missing_option(command, request,
                     "What an absent chunk reads as; auto: an error if a save wrote it");
}

void add_resource_options(CLI::App& command, Request& request) {
  add_parsed(command, "--threads", "N", request.threads, parse_int, "Default: all CPUs");
  add_parsed(command, "--memory", "SIZE", request.memory, cw::parse_bytes,
             "Bound the working memory, as in 512MiB");
  non_empty(command.add_option("--temp-dir", request.temp_dir, "Where what exceeds it goes"));
}

void add_library_option(CLI::App& command, Request& request) {
  const auto store = [&request](const std::vector<std::string>& words) {
    for (Text word : words) {
      const std::size_t equals = word.find('=');
      if (equals == 0 || equals == std::string::npos || equals + 1 == word.size()) {
        throw UsageError("--library: expected NAME=FILE, not '" + word + "'");
      }
      request.libraries.emplace_back(word.substr(0, equals), word.substr(equals + 1));
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--library", store, "Load LLVM bitcode, to call as NAME.function(...)")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
}

CLI::App& add_command(CLI::App& app, Request& request, decltype(Request::command) command,
                      Text name, Text help, Text examples) {
  return *app.add_subcommand(name, help)->footer(examples)->callback([&, command] {
    request.command = command;
  });
}

void add_eval(CLI::App& app, Request& request) {
  CLI::App& eval =
      add_command(app, request, evaluate, "eval", "Evaluate an expression", kEvalExamples);
  eval.add_option("expression", request.expression, "In NumPy's syntax")->required();
  eval.add_option("operands", request.operands,
                  "name=path, name=number, or a dataset whose variables are operands");
  add_selection_options(eval, request);
  CLI::Option* output =
      non_empty(eval.add_option("-o,--output", request.output, "Save here instead of printing"));
  for (CLI::Option* option : add_save_options(eval, request)) option->needs(output);
  add_reading_options(eval, request);
  add_library_option(eval, request);
  add_raw_option(eval, request);
  eval.add_flag("--explain", request.explain, "Print the plan instead of running it")
      ->excludes(output);
  add_resource_options(eval, request);
}

void add_info(CLI::App& app, Request& request) {
  CLI::App& info =
      add_command(app, request, describe, "info", "Describe an array or a group", kInfoExamples);
  non_empty(info.add_option("path", request.sources, "A path or URL; several are joined along time")
                ->required());
  info.add_flag("--stats", request.stats,
                "Read each variable for its minimum, mean, maximum and missing count");
  info.add_flag("--json", request.json, "Print one JSON object, with all attributes");
  add_concat_option(info, request);
  add_resource_options(info, request);
}

void add_pyramid_options(CLI::App& convert, Request& request) {
  cw::PyramidOptions& options = request.pyramid;
  CLI::Option* pyramid = convert.add_flag("--pyramid", request.is_pyramid,
                                          "Write an image and its smaller copies as OME-Zarr");
  for (const char* other : {"--var", "--sel", "--isel", "--attr"}) pyramid->excludes(other);
  const auto as_list = [](CLI::Option* option) {
    return option->delimiter(',')->allow_extra_args(false);
  };
  for (CLI::Option* option :
       {convert.add_option("--levels", options.levels, "How many, with the image itself"),
        as_list(convert.add_option("--scale", std::get<0>(options.scale),
                                   "A pixel's size, as in 2,.5,.5")),
        as_list(
            convert.add_option("--scale-units", std::get<0>(options.units), "Its units, as in um")),
        convert.add_option("--downsample", options.downsample, "The axes to halve, as in yx"),
        convert.add_flag("--labels", options.labels, "Take the mode in place of the mean")}) {
    option->needs(pyramid);
  }
}

void add_convert(CLI::App& app, Request& request) {
  CLI::App& convert = add_command(
      app, request, cli::convert, "convert",
      "Copy, select from or join datasets, in any format, partition or codec", kConvertExamples);
  non_empty(convert
                .add_option(
                    "paths", request.sources,
                    "The sources, of which several are joined along time, and then the destination")
                ->required());
  non_empty(convert.add_option("-o,--output", request.output,
                               "The destination, if all paths are sources"));
  add_selection_options(convert, request);
  add_save_options(convert, request);
  add_pyramid_options(convert, request);
  add_reading_options(convert, request);
  add_resource_options(convert, request);
}

void add_reduce(CLI::App& app, Request& request) {
  CLI::App& reduce =
      add_command(app, request, cli::reduce, "reduce",
                  "Take a statistic of every variable over dimensions or periods", kReduceExamples);
  cw::StatisticOptions& options = request.reducing;
  reduce
      .add_option("statistic", request.statistic,
                  "mean, sum, min, max, std, var, median, count, trend, or p90 and the like")
      ->required();
  non_empty(
      reduce.add_option("sources", request.sources, "Paths or URLs; several are joined along time")
          ->required());
  non_empty(reduce.add_option("-o,--output", request.output, "Where the result goes")->required());
  add_names(reduce, "--over", "DIM,...", options.over, "The dimensions to reduce");
  non_empty(reduce.add_option("--every", options.every,
                              "One result for each hour, day, month, season or year"))
      ->type_name("PERIOD");
  non_empty(reduce.add_option("--by", options.by,
                              "A climatology by hour, day, dayofyear, month or season"))
      ->type_name("PERIOD");
  add_parsed(reduce, "--window", "N", options.window, parse_int,
             "A running statistic of so many steps");
  reduce.add_flag("--anomaly", options.anomaly, "Subtract the statistic from the values");
  non_empty(reduce.add_option("--weights", options.weights,
                              "none, a variable or its path. Default: the areas of cells"))
      ->type_name("NAME");
  non_empty(reduce.add_option("--per", options.per,
                              "A trend is per step, day, year (the default) or decade"))
      ->type_name("PERIOD");
  add_selection_options(reduce, request);
  add_save_options(reduce, request);
  add_reading_options(reduce, request);
  add_resource_options(reduce, request);
}

void add_diff(CLI::App& app, Request& request) {
  CLI::App& diff =
      add_command(app, request, cli::diff, "diff",
                  "Compare two datasets, and exit with 1 if they differ", kDiffExamples);
  non_empty(
      diff.add_option("paths", request.sources, "Two paths, URLs or quoted patterns")->required());
  add_parsed(diff, "--rtol", "X", request.tolerance.relative, parse_tolerance,
             "The share of the second value by which two may differ");
  add_parsed(diff, "--atol", "X", request.tolerance.absolute, parse_tolerance,
             "By how much more they may");
  add_selection_options(diff, request);
  add_reading_options(diff, request);
  add_resource_options(diff, request);
}

void add_verify(CLI::App& app, Request& request) {
  CLI::App& verify =
      add_command(app, request, cli::verify, "verify",
                  "Decode all of an array or a group, and list what is damaged", kVerifyExamples);
  non_empty(verify.add_option("path", request.sources, "A path or URL")
                ->required()
                ->expected(1)
                ->allow_extra_args(false));
  add_missing_option(verify, request,
                     "Which absent chunks are damage; auto: those that a save wrote");
  add_resource_options(verify, request);
}

void add_plot(CLI::App& app, Request& request) {
  CLI::App& plot =
      add_command(app, request, cli::plot, "plot",
                  "Draw a slice as a map with a colour bar, or as a line", kPlotExamples);
  non_empty(plot.add_option("path", request.sources,
                            "An array or a dataset; several are joined along time")
                ->required());
  add_selection_options(plot, request);
  non_empty(plot.add_option("-o,--output", request.output, "The PNG file to write")->required());
  add_parsed(plot, "--slice", "KEY", request.slice, parse_key,
             "Leaves two axes or one, as in 0,:,:");
  add_parsed(plot, "--range", "LOW,HIGH", request.range, parse_range,
             "The values at the ends of the scale");
  add_parsed(plot, "--title", "TEXT", request.title, std::identity(),
             "Default: the attribute long_name");
  plot.add_flag("--overwrite", request.save.overwrite, "Replace an existing output");
  add_raw_option(plot, request);
  add_reading_options(plot, request);
  add_resource_options(plot, request);
}

/// Whether the word after "eval" is an expression such as "-a", which looks like an option.
bool starts_with_negation(const std::vector<std::string>& words) {
  return words.size() > 1 && words[0] == "eval" && words[1].starts_with('-') &&
         !words[1].starts_with("--") && words[1] != "-o" && words[1] != "-h";
}

/// Tells the destination of `convert` from its sources, and checks how many those are.
void sort_paths(Request& request) {
  if (request.command == convert && request.output.empty()) {
    if (request.sources.size() < 2) throw UsageError("give a source and a destination");
    request.output = request.sources.back();
    request.output_is_last_path = true;
    request.sources.pop_back();
  }
  if (request.command == diff && request.sources.size() != 2) {
    throw UsageError("diff compares two paths; put a pattern in quotes");
  }
  if (request.reading.concat.empty() || request.command == nullptr) return;
  std::vector<std::string> paths = request.sources;
  if (request.command == evaluate) {
    const OperandWords operands = parse_operands(request.operands);
    paths = operands.sources;
    for (const auto& [name, path] : operands.arrays) {
      if (is_pattern(path)) return;
    }
  }
  // The shell turns an unquoted pattern for two files into a source and a destination.
  if (paths.size() < 2 && std::ranges::none_of(paths, is_pattern)) {
    throw UsageError("--concat needs several sources, or a pattern in quotes such as 'era_*.nc'");
  }
}

}  // namespace

Request parse_command_line(std::vector<std::string> words) {
  Request request;
  request.annotations.command = words;
  request.annotations.command.insert(request.annotations.command.begin(), "chunkwise");
  CLI::App app("Computes on compressed N-dimensional arrays.", "chunkwise");
  app.set_version_flag("--version", "chunkwise " + std::string(cw::version()));
  app.require_subcommand(0, 1);
  add_eval(app, request);
  add_info(app, request);
  add_convert(app, request);
  add_reduce(app, request);
  add_diff(app, request);
  add_verify(app, request);
  add_plot(app, request);
  app.footer(kExamples);

  const bool negated = starts_with_negation(words);
  if (negated) words[1].insert(0, 1, ' ');
  std::ranges::reverse(words);  // As CLI11 wants them.
  try {
    app.parse(words);
    if (request.command == nullptr)
      throw UsageError("give a command: eval, info, convert, reduce, diff, verify or plot");
  } catch (const CLI::Success& success) {
    std::ostringstream text;
    app.exit(success, text);
    request.command = nullptr;
    request.text = text.str();
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (negated) request.expression.erase(0, 1);
  sort_paths(request);
  return request;
}

}  // namespace cli
