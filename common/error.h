#pragma once

#include <cerrno>
#include <sstream>
#include <stdexcept>
#include <string>

namespace keen {

/// The kind of an error. Elements map it to a GStreamer error domain.
enum class Fault { settings, format, not_found, read, decode, write, no_space, gpu };

/// The kind of error for a write that failed with this `errno`.
inline Fault write_fault(int code) {
  return code == ENOSPC || code == EDQUOT ? Fault::no_space : Fault::write;
}

template <class... Parts>
std::string text_of(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

/// A failure whose message is written for the user and names the cause.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(Fault fault, const Parts&... parts) : std::runtime_error(text_of(parts...)), fault_(fault) {}

  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

}  // namespace keen
