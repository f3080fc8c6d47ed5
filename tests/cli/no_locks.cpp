// Preloaded, this makes every file lock fail with LOCK_ERROR, as on Lustre without flock.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

extern "C" int fcntl(int file, int command, void* argument) {
  // F_GETLK, F_SETLK and F_SETLKW. Their header would declare fcntl differently.
  if (command < 5 || command > 7) return static_cast<int>(syscall(SYS_fcntl, file, command, argument));
  errno = LOCK_ERROR;
  return -1;
}

extern "C" int fcntl64(int file, int command, void* argument) { return fcntl(file, command, argument); }
