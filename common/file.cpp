#include "common/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <random>

#include "common/error.h"

namespace keen {

std::string read_file(const std::string& path, const char* property, int max_mebibytes) {
  const std::string name = text_of("the ", property, " \"", path, "\"");
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) throw Error(Fault::read, name, " is not a regular file");
  if (error) throw Error(Fault::not_found, "could not read ", name, ": ", error.message());
  if (size > static_cast<uintmax_t>(max_mebibytes) << 20)
    throw Error(Fault::settings, name, " is over the limit of ", max_mebibytes, " MiB");
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), static_cast<std::streamsize>(size)))
    throw Error(Fault::read, "could not read ", name, ": ", std::generic_category().message(errno));
  return text;
}

std::string backup_name(const std::string& path) {
  struct stat status {};
  tm changed{};
  stat(path.c_str(), &status);
  gmtime_r(&status.st_mtime, &changed);
  const std::string extension = std::filesystem::path(path).extension();
  const std::string stem =
      text_of(path.substr(0, path.size() - extension.size()), std::put_time(&changed, ".%Y%m%dT%H%M%SZ"));
  std::string name = stem + extension;
  for (int number = 2; lstat(name.c_str(), &status) == 0; ++number)
    name = text_of(stem, "-", number, extension);
  return name;
}

ReplacingFile::ReplacingFile(const std::string& path, const std::string& like) : path_(path) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path target =
      fs::weakly_canonical(fs::absolute(path), error);  // a link stays, and its target changes
  if (error) throw Error(Fault::write, "cannot write \"", path, "\": ", error.message());
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (!target.has_filename() || (exists && !S_ISREG(old.st_mode)))
    throw Error(Fault::write, "cannot write \"", path, "\": it is not a regular file");
  if (exists && access(target.c_str(), W_OK) != 0) fail();
  temporary_ = target.parent_path() / text_of(".keen-", getpid(), "-", std::random_device()());
  // With no name, it is gone even if the process is killed.
  if (fs::exists("/proc/self/fd", error))
    descriptor_ = open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  has_name_ = descriptor_ < 0;
  if (has_name_) descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail();
  if (exists || stat(like.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & 0777);
  path_ = target;
}

ReplacingFile::~ReplacingFile() {
  close(descriptor_);
  if (has_name_) unlink(temporary_.c_str());
}

void ReplacingFile::fail() const {
  const int cause = errno;
  throw Error(write_fault(cause), "cannot write \"", path_, "\": ", std::generic_category().message(cause));
}

void ReplacingFile::write(uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail();
    offset += written;
    bytes = bytes.subspan(written);
  }
}

void ReplacingFile::commit() {
  if (fsync(descriptor_) != 0) fail();
  const std::string own = text_of("/proc/self/fd/", descriptor_);
  if (!has_name_ && linkat(AT_FDCWD, own.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    fail();
  has_name_ = true;
  if (rename(temporary_.c_str(), path_.c_str()) != 0) fail();
  has_name_ = false;
}

}  // namespace keen
