#include "jit/isolation.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>

#include "base/fail.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

namespace {

// The child's last byte, without which its report is incomplete.
constexpr char kResult = 'r';
constexpr char kException = 'e';

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

Stream memory_file() {
  Stream file(fdopen(memfd_create("chunkwise", MFD_CLOEXEC), "w+"), std::fclose);
  if (!file) fail_io("create", "a file in memory", errno);
  return file;
}

std::string content_of(std::FILE* file) {
  std::fseek(file, 0, SEEK_END);
  std::string text(static_cast<std::size_t>(std::ftell(file)), '\0');
  std::rewind(file);
  text.resize(std::fread(text.data(), 1, text.size(), file));
  return text;
}

/// Damaged input may also ask for all memory or never end.
void confine() {
  constexpr unsigned kSeconds = 120;
  constexpr rlim_t kMoreBytes = rlim_t{2} << 30;
  sigset_t endings;
  sigemptyset(&endings);
  for (const int ending : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTRAP}) {
    std::signal(ending, [](int) { _exit(1); });  // No core file, and none of the parent's handlers.
    sigaddset(&endings, ending);
  }
  sigprocmask(SIG_UNBLOCK, &endings, nullptr);
  std::atexit([] { _exit(1); });  // Runs first, so that the parent's clean-up does not.
  alarm(kSeconds);
  if (rlim_t pages = 0; std::ifstream("/proc/self/statm") >> pages) {
    const rlim_t bytes = pages * static_cast<rlim_t>(getpagesize()) + kMoreBytes;
    const rlimit limit{bytes, bytes};
    setrlimit(RLIMIT_AS, &limit);
  }
}

[[noreturn]] void run_child(const std::function<std::string()>& work, std::FILE* report,
                            std::FILE* messages) noexcept {
  dup2(fileno(messages), STDERR_FILENO);
  confine();
  std::string text;
  try {
    text = work() + kResult;
  } catch (const std::exception& error) {
    text = std::string(error.what()) + kException;
  }
  std::fwrite(text.data(), 1, text.size(), report);
  std::fflush(report);
  _exit(0);
}

}  // namespace

std::string run_isolated(const std::function<std::string()>& work) {
  const Stream report = memory_file();
  const Stream messages = memory_file();
  const pid_t child = fork();
  if (child < 0) fail_io("start", "a child process", errno);
  if (child == 0) run_child(work, report.get(), messages.get());
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }

  std::string text = content_of(report.get());
  if (status == 0 && text.ends_with(kResult)) return text.erase(text.size() - 1);
  if (status == 0 && text.ends_with(kException)) throw ValueError(text.erase(text.size() - 1));
  const std::string printed = content_of(messages.get());
  fail<ValueError>("it is invalid or cannot be compiled for this CPU{}{}",
                   printed.empty() ? "" : ": ", printed.substr(0, printed.find('\n')));
}

}  // namespace chunkwise::internal
