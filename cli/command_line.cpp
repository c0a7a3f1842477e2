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
  chunkwise plot wind.zarr --slice "0,:,:" -o wind.png
  chunkwise convert era.zarr era.nc

`chunkwise COMMAND --help` has a command's options and more examples.)x";

constexpr const char* kEvalExamples = R"x(Examples:
  chunkwise eval "sqrt(u**2 + v**2)" u=era.zarr/u v=era.zarr/v -o wind.zarr
  chunkwise eval "mean(t) - k" t=era.zarr/t k=273.15
  chunkwise eval "t - mean(t, axis=0)" t=era.zarr/t -o anomaly.zarr --name t --memory 256MiB
  chunkwise eval "max(t)" "t=era_*.nc/t" --concat time)x";

constexpr const char* kInfoExamples = R"x(Examples:
  chunkwise info era.zarr
  chunkwise info era.zarr/t --json)x";

constexpr const char* kConvertExamples = R"x(Examples:
  chunkwise convert era.zarr era.nc
  chunkwise convert era.zarr/t series.zarr --chunk-shape 8760,16,16 --memory 256MiB
  chunkwise convert "era_*.nc" all.zarr --concat time --favor size)x";

constexpr const char* kVerifyExamples = R"x(Examples:
  chunkwise verify era.zarr
  chunkwise verify era.zarr/t --missing error)x";

constexpr const char* kPlotExamples = R"x(Examples:
  chunkwise plot era.zarr/t --slice "0,:,:" -o map.png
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

std::vector<CLI::Option*> add_save_options(CLI::App& command, cw::SaveOptions& save) {
  return {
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
                               "Join the files of a quoted pattern along this dimension"))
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
  eval.add_option("operands", request.operands, "name=path or name=number");
  CLI::Option* output =
      non_empty(eval.add_option("-o,--output", request.output, "Save here instead of printing"));
  for (CLI::Option* option : add_save_options(eval, request.save)) option->needs(output);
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
  non_empty(info.add_option("path", request.source, "A path or URL")->required());
  info.add_flag("--json", request.json, "Print one JSON object, with all attributes");
  add_concat_option(info, request);
}

void add_convert(CLI::App& app, Request& request) {
  CLI::App& convert = add_command(app, request, cli::convert, "convert",
                                  "Copy an array or a group to another format, partition or codec",
                                  kConvertExamples);
  non_empty(convert.add_option("source", request.source, "A path or URL")->required());
  non_empty(convert.add_option("destination", request.output, "Where the copy goes")->required());
  add_save_options(convert, request.save);
  add_reading_options(convert, request);
  add_resource_options(convert, request);
}

void add_verify(CLI::App& app, Request& request) {
  CLI::App& verify =
      add_command(app, request, cli::verify, "verify",
                  "Decode all of an array or a group, and list what is damaged", kVerifyExamples);
  non_empty(verify.add_option("path", request.source, "A path or URL")->required());
  add_missing_option(verify, request,
                     "Which absent chunks are damage; auto: those that a save wrote");
  add_resource_options(verify, request);
}

void add_plot(CLI::App& app, Request& request) {
  CLI::App& plot =
      add_command(app, request, cli::plot, "plot",
                  "Draw a slice as a map with a colour bar, or as a line", kPlotExamples);
  non_empty(plot.add_option("path", request.source, "The path or URL of an array")->required());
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

}  // namespace

Request parse_command_line(std::vector<std::string> words) {
  Request request;
  CLI::App app("Computes on compressed N-dimensional arrays.", "chunkwise");
  app.set_version_flag("--version", "chunkwise " + std::string(cw::version()));
  app.require_subcommand(0, 1);
  add_eval(app, request);
  add_info(app, request);
  add_convert(app, request);
  add_verify(app, request);
  add_plot(app, request);
  app.footer(kExamples);

  const bool negated = starts_with_negation(words);
  if (negated) words[1].insert(0, 1, ' ');
  std::ranges::reverse(words);  // As CLI11 wants them.
  try {
    app.parse(words);
    if (request.command == nullptr)
      throw UsageError("give a command: eval, info, convert, verify or plot");
  } catch (const CLI::Success& success) {
    std::ostringstream text;
    app.exit(success, text);
    request.command = nullptr;
    request.text = text.str();
  } catch (const CLI::ExtrasError& error) {
    const char* hint = request.reading.concat.empty() ? "" : "; put the pattern in quotes";
    throw UsageError(error.what() + std::string(hint));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (negated) request.expression.erase(0, 1);
  const auto has_pattern = [](Text word) { return is_pattern(word.substr(word.find('=') + 1)); };
  // The shell turns an unquoted pattern for two files into a source and a destination.
  if (!request.reading.concat.empty() && !is_pattern(request.source) &&
      std::ranges::none_of(request.operands, has_pattern)) {
    throw UsageError("--concat needs a pattern in quotes, such as 'era_*.nc'");
  }
  return request;
}

}  // namespace cli
