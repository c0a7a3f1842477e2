// Preloaded into a process, this makes its file system calls fail, or kills it at one of them.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { kReads = 1, kGrows = 2, kRemoves = 4 };

static atomic_long calls;
static int counted_kinds, failure;
static long first, last;
static int lacks_extras;

// Calls of these kinds are numbered from 0. Those in the range fail with `code`, or kill if it is
// 0.
void faults_arm(int kinds, long from, long to, int code) {
  calls = 0;
  first = from;
  last = to;
  failure = code;
  counted_kinds = kinds;
}

// Returns the number of calls.
long faults_disarm(void) {
  counted_kinds = 0;
  return calls;
}

// Like Lustre as it is often mounted: no flags for renaming, and no locks.
void faults_drop_extras(void) { lacks_extras = 1; }

static int fails(int kind) {
  if ((kind & counted_kinds) == 0) return 0;
  const long number = calls++;
  if (number < first || number > last) return 0;
  if (failure == 0) raise(SIGKILL);
  errno = failure;
  return 1;
}

static int lacks(int code) {
  if (lacks_extras) errno = code;
  return lacks_extras;
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define WRAP(type, name, kind, parameters, arguments) \
  type name parameters { return fails(kind) ? -1 : REAL(name) arguments; }

WRAP(ssize_t, pread, kReads, (int d, void* b, size_t n, off_t o), (d, b, n, o))
WRAP(ssize_t, pwritev, kGrows, (int d, const struct iovec* v, int n, off_t o), (d, v, n, o))
WRAP(int, mkdir, kGrows, (const char* p, mode_t m), (p, m))
WRAP(int, link, kGrows, (const char* a, const char* b), (a, b))
WRAP(int, rename, kGrows, (const char* a, const char* b), (a, b))
WRAP(int, remove, kRemoves, (const char* p), (p))
WRAP(int, unlinkat, kRemoves, (int d, const char* p, int f), (d, p, f))

int renameat2(int a, const char* from, int b, const char* to, unsigned flags) {
  if (flags != 0 && lacks(EINVAL)) return -1;
  return fails(kGrows) ? -1 : REAL(renameat2)(a, from, b, to, flags);
}

int flock(int descriptor, int operation) {
  return lacks(ENOSYS) ? -1 : REAL(flock)(descriptor, operation);
}

int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return command == F_OFD_SETLK && lacks(ENOSYS) ? -1 : REAL(fcntl)(descriptor, command, argument);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return fails((flags & O_CREAT) != 0 ? kGrows : kReads) ? -1 : REAL(open)(path, flags, mode);
}

// Only processes die here, so waiting for the disk would show nothing.
int fsync(int descriptor) {
  (void)descriptor;
  return fails(kReads) ? -1 : 0;
}
