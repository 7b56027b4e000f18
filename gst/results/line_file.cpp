#include "gst/results/line_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "common/error.h"

namespace keen {
namespace {

/// Far longer than any CSV header.
constexpr int kLongestFirstLine = 1 << 16;

/// Where the reader has gone it fails with EPIPE. The signal that comes with that would end the application.
ssize_t write_to_pipe(int descriptor, std::string_view bytes) {
  sigset_t broken_pipe, before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  // A pipe that polls as writable takes PIPE_BUF bytes without blocking.
  const ssize_t written = write(descriptor, bytes.data(), std::min<size_t>(bytes.size(), PIPE_BUF));
  const int code = errno;
  if (const timespec at_once{}; written < 0 && code == EPIPE) sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = code;
  return written;
}

}  // namespace

LineFile::LineFile(std::string path, bool append) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a pipe that nobody reads would hang.
  descriptor_ =
      path_ == "-"
          ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
          : open(path_.c_str(),
                 O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | (append ? 0 : O_TRUNC), 0666);
  if (descriptor_ < 0) fail("open", errno);
  struct stat status {};
  regular_ = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
  identity_ = {status.st_dev, status.st_ino};
  if (regular_ && path_ != "-") whole_path_ = std::filesystem::absolute(path_);
  if (!is_empty()) {
    std::ifstream old(path_, std::ios::binary);
    first_line_.resize(kLongestFirstLine);
    old.get(first_line_.data(), kLongestFirstLine);
    first_line_.resize(old.gcount());
    old.clear();
    mid_line_ = old.seekg(-1, std::ios::end) && old.get() != '\n';
  }
}

LineFile::~LineFile() { close(descriptor_); }

bool LineFile::is_empty() const {
  struct stat status {};
  return whole_path_.empty() ? !written_ : fstat(descriptor_, &status) == 0 && status.st_size == 0;
}

bool LineFile::is_in_place() const {
  if (whole_path_.empty()) return true;
  struct stat named {};
  if (stat(whole_path_.c_str(), &named) != 0) return errno != ENOENT;
  return identity_ == std::pair(named.st_dev, named.st_ino);
}

bool LineFile::write(std::string_view lines, const std::atomic<bool>& give_up) {
  written_ = true;
  if (std::exchange(mid_line_, false)) write("\n", give_up);
  for (size_t done = 0; done < lines.size();) {
    for (pollfd room{descriptor_, POLLOUT, 0}; !regular_ && poll(&room, 1, 100) <= 0;) {
      if (give_up) return false;
    }
    const std::string_view rest = lines.substr(done);
    const ssize_t written =
        regular_ ? ::write(descriptor_, rest.data(), rest.size()) : write_to_pipe(descriptor_, rest);
    if (written >= 0) {
      done += written;
    } else if (const int code = errno; code != EINTR && code != EAGAIN) {
      const off_t end = lseek(descriptor_, 0, SEEK_CUR);
      const bool whole =
          done == 0 || !regular_ || (end >= 0 && ftruncate(descriptor_, end - static_cast<off_t>(done)) == 0);
      fail(whole ? "write to" : "finish a line in", code);
    }
  }
  return true;
}

void LineFile::fail(const char* doing, int code) const {
  throw Error(write_fault(code), "could not ", doing, " the report \"", path_,
              "\": ", std::generic_category().message(code));
}

}  // namespace keen
