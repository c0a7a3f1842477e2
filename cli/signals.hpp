#pragma once

namespace cli {

/// Unwinds the work in progress, which removes whatever it has staged.
struct Interrupted {
  int signal;
};

/// From now on SIGINT, SIGTERM and SIGHUP are only noted, for `throw_if_interrupted`.
void defer_signals();
void throw_if_interrupted();

/// Ends the process by the signal, so that a calling shell stops its script too.
[[noreturn]] void die_of(const Interrupted& interruption);

}  // namespace cli
