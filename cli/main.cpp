#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <new>
#include <system_error>

#include "arguments.hpp"
#include "chunkwise/dataset.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/functions.hpp"
#include "chunkwise/storage.hpp"
#include "command_line.hpp"
#include "info.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "values.hpp"
#include "verify.hpp"

namespace cli {

namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

void configure(const Request& request, ProgressLine& line) {
  try {
    cw::Config config = cw::config();
    config.threads = request.threads.value_or(config.threads);
    config.memory = request.memory.value_or(config.memory);
    config.temp_dir = request.temp_dir;
    config.check_interrupt = throw_if_interrupted;
    if (isatty(STDERR_FILENO) != 0) {
      config.progress = [&line](const cw::Progress& progress) { line.show(progress); };
    }
    cw::set_config(config);
  } catch (const cw::ValueError& error) {
    throw UsageError(error.what());
  }
}

cw::OpenOptions open_options(const Request& request) {
  return {
      .decode = !request.raw, .missing = request.reading.missing, .concat = request.reading.concat};
}

/// The operands that are stored arrays, with where they were opened.
std::vector<cw::OpenedArray> opened_arrays(const Request& request, const cw::Operands& operands) {
  std::vector<cw::OpenedArray> opened;
  for (const std::string& word : request.operands) {
    const std::size_t equals = word.find('=');
    const std::string path = word.substr(equals + 1);
    if (const cw::Array* array = operands.at(word.substr(0, equals)).array()) {
      opened.push_back({*array, path, {.concat = is_pattern(path) ? request.reading.concat : ""}});
    }
  }
  return opened;
}

std::string evaluate(const Request& request) {
  for (const auto& [name, path] : request.libraries) cw::load_library(name, path);
  const cw::Operands operands = parse_operands(request.operands, open_options(request));
  const cw::Array result = cw::expr(request.expression, operands);
  if (request.explain) return printable(result.explain(), /*keep_newlines=*/true);
  const bool prints = request.output.empty();
  const std::vector<cw::OpenedArray> opened = opened_arrays(request, operands);
  // The notes tell of coordinates in which the operands differ, or which the output lacks.
  for (const std::string& note :
       prints ? cw::compare_coordinates(result, opened)
              : cw::save_with_coordinates(result, opened, request.output, request.save)) {
    std::fprintf(stderr, "chunkwise: %s\n", printable(note).c_str());
  }
  return prints ? printable(format_values(result), /*keep_newlines=*/true) : "";
}

/// Returns what to print, and sets the exit status if that tells of a failure.
std::string run(const Request& request, int& status) {
  if (request.command == Request::Command::Print) return request.text;
  ProgressLine line;
  configure(request, line);
  // Without an output there is nothing to clean up, and a signal may end the process at once.
  if (!request.output.empty()) defer_signals();
  if (request.command == Request::Command::Info) {
    return describe(request.source, request.reading.concat, request.json);
  }
  if (request.command == Request::Command::Eval) return evaluate(request);
  if (request.command == Request::Command::Verify) {
    const cw::Verification found = cw::verify(request.source, {request.reading.missing});
    if (!found.damage.empty()) status = kFailed;
    return format_verification(found);
  }
  if (request.command == Request::Command::Plot) {
    plot(request.source, open_options(request), request.output, request.plot);
    return "";
  }
  cw::convert(request.source, request.output, request.save, request.reading);
  return "";
}

void print(std::string text) {
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

int complain(int status, const std::string& message) {
  std::fprintf(stderr, "chunkwise: %s\n", printable(message, /*keep_newlines=*/true).c_str());
  return status;
}

}  // namespace

}  // namespace cli

int main(int argc, char** argv) {
  using cli::complain;
  using cli::kFailed;
  try {
    int status = 0;
    cli::print(cli::run(cli::parse_command_line({argv + 1, argv + argc}), status));
    return status;
  } catch (const cli::Interrupted& interruption) {
    complain(kFailed, "interrupted");
    cli::die_of(interruption);
  } catch (const cli::UsageError& error) {
    return complain(cli::kWrongUsage, error.what() + std::string("\nSee `chunkwise --help`."));
  } catch (const cw::ExpressionError& error) {
    // On a line of its own, so that the caret lines up.
    return complain(kFailed, std::string("in the expression\n") + error.what());
  } catch (const std::bad_alloc&) {
    return complain(kFailed, "out of memory; a smaller --memory may help");
  } catch (const std::exception& error) {
    return complain(kFailed, error.what());
  }
}
