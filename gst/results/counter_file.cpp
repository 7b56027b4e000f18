#include "gst/results/counter_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cinttypes>

#include "common/error.h"
#include "common/file.h"

namespace keen {

CounterFile::CounterFile(std::string path)
    : path_(std::move(path)), file_(fdopen(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666), "r+")) {
  std::string text = read_file(path_, "counter", 1);
  if (!text.empty() &&
      !g_ascii_string_to_unsigned(g_strstrip(text.data()), 10, 0, INT64_MAX, &first_value_, nullptr))
    throw Error(Fault::decode, "counter: \"", path_, "\" holds something other than a number");
  store(first_value_);
}

void CounterFile::store(uint64_t value) {
  const std::string text = take_string(g_strdup_printf("%020" PRIu64 "\n", value));
  if (!file_) errno = EACCES;
  if (!file_ || pwrite(fileno(file_.get()), text.data(), text.size(), 0) != std::ssize(text))
    throw Error(write_fault(errno), "counter: cannot write to \"", path_, "\": ", g_strerror(errno));
}

}  // namespace keen
