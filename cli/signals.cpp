#include "signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace cli {

namespace {

std::atomic<int> received{0};

}  // namespace

void defer_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, SIG_IGN) == SIG_IGN) continue;
    std::signal(signal, [](int number) { received = number; });
  }
  // A file size limit then fails the write, which cleans up, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
}

void throw_if_interrupted() {
  if (const int signal = received) throw Interrupted{signal};
}

void die_of(const Interrupted& interruption) {
  std::signal(interruption.signal, SIG_DFL);
  std::raise(interruption.signal);
  std::_Exit(128 + interruption.signal);
}

}  // namespace cli
