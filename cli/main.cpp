#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <new>
#include <system_error>

#include "arguments.hpp"
#include "chunkwise/error.hpp"
#include "commands.hpp"
#include "signals.hpp"
#include "terminal.hpp"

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

Outcome run(const Request& request) {
  if (request.command == nullptr) return {request.text};
  ProgressLine line;
  configure(request, line);
  // Without an output there is nothing to clean up, and a signal may end the process at once.
  if (!request.output.empty()) defer_signals();
  return request.command(request);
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
    const cli::Outcome outcome = cli::run(cli::parse_command_line({argv + 1, argv + argc}));
    cli::print(outcome.text);
    return outcome.failed ? kFailed : 0;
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
