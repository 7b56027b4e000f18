#include "gst/elements/archive/picture_store.h"

#include <unistd.h>

#include "common/file.h"

namespace keen {
namespace {

namespace fs = std::filesystem;

/// Enough for a burst of a hundred rejects at 1080p.
constexpr size_t kMaxWaitingBytes = 256 << 20;
/// Only files with such names are ever removed. They sort by time.
constexpr const char* kOwnName = R"(^keen-\d{8}T\d{6}\.\d{6}Z-(reject|near-miss|pass|frame)\.(png|y4m)$)";

std::string name_at(int64_t microseconds, const char* kind, const char* extension) {
  const std::unique_ptr<GDateTime, FreeWith<g_date_time_unref>> time(
      g_date_time_new_from_unix_utc(microseconds / G_USEC_PER_SEC));
  return text_of(take_string(g_date_time_format(time.get(), "keen-%Y%m%dT%H%M%S.")),
                 text_of(G_USEC_PER_SEC + microseconds % G_USEC_PER_SEC).substr(1), "Z-", kind, extension);
}

}  // namespace

PictureStore::PictureStore(const Element& element, std::string folder, uint64_t max_size)
    : folder_(std::move(folder)), max_size_(max_size), alarm_(element) {
  std::error_code code;
  fs::create_directories(folder_, code);
  if (!code && access(folder_.c_str(), W_OK | X_OK) != 0) code = {errno, std::generic_category()};
  if (code && write_fault(code.value()) != Fault::no_space)
    throw Error(Fault::write, "location: cannot write to the folder ", folder_, ": ", code.message());
  thread_ = std::thread([this] { run(); });
}

PictureStore::~PictureStore() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::string PictureStore::add(std::shared_ptr<const KeptFrame> frame, const char* kind, bool may_wait) {
  std::unique_lock lock(mutex_);
  last_stamp_ = std::max(last_stamp_ + 1, g_get_real_time());
  const std::string name = name_at(last_stamp_, kind, frame->extension());
  const auto has_room = [&] { return queue_.empty() || waiting_bytes_ + frame->size() <= kMaxWaitingBytes; };
  if (may_wait) changed_.wait(lock, has_room);
  if (has_room()) {
    waiting_bytes_ += frame->size();
    queue_.push_back({std::move(frame), name});
    changed_.notify_all();
  } else {
    lose(name, "pictures come faster than they can be written");
  }
  return folder_ / name;
}

void PictureStore::finish() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queue_.empty(); });
}

std::vector<Record> PictureStore::take_losses() {
  const std::lock_guard lock(mutex_);
  return std::exchange(losses_, {});
}

Record PictureStore::stats() const {
  const std::lock_guard lock(mutex_);
  return Record("keen-stats")
      .set("saved", saved_)
      .set("lost", lost_)
      .set("removed", removed_.load())
      .set("size", size_.load());
}

void PictureStore::lose(const std::string& name, const std::string& cause) {
  alarm_.raise(++lost_, " pictures have been lost so far: ", cause);
  losses_.push_back(Record("lost-picture")
                        .set("picture", valid_utf8((folder_ / name).string()).c_str())
                        .set("cause", valid_utf8(cause).c_str()));
}

void PictureStore::run() {
  // A verdict matters more than its picture. On Linux this is for the one thread.
  std::ignore = nice(10);
  find_own_files();
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, [&] { return is_stopping_ || !queue_.empty(); }), !queue_.empty()) {
    const Waiting picture = queue_.front();
    lock.unlock();
    std::string failure;
    try {
      write(picture);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    lock.lock();
    failure.empty() ? void(++saved_) : lose(picture.name, failure);
    waiting_bytes_ -= picture.frame->size();
    queue_.pop_front();
    changed_.notify_all();
  }
}

void PictureStore::find_own_files() {
  const std::unique_ptr<GRegex, FreeWith<g_regex_unref>> own(g_regex_new(kOwnName, G_REGEX_RAW, {}, nullptr));
  std::error_code code;
  for (fs::directory_iterator file(folder_, code); !code && file != fs::directory_iterator();
       file.increment(code)) {
    const std::string name = file->path().filename();
    std::error_code gone;
    if (!g_regex_match(own.get(), name.c_str(), {}, nullptr) || file->is_symlink(gone)) continue;
    if (const uint64_t size = file->file_size(gone); !gone) files_.emplace_back(name, size), size_ += size;
  }
  std::ranges::sort(files_);
}

void PictureStore::write(const Waiting& picture) {
  const std::string bytes = picture.frame->encode();
  if (max_size_ > 0 && bytes.size() > max_size_)
    throw Error(Fault::settings, "one takes ", bytes.size(), " bytes, which is more than max-size");
  std::error_code left_to_the_write;
  fs::create_directories(folder_, left_to_the_write);  // it may have been cleared away
  ReplacingFile file(folder_ / picture.name);
  file.write(0, std::as_bytes(std::span(bytes)));
  file.commit();
  files_.emplace_back(picture.name, bytes.size());
  // Only now, so that a picture which cannot be written costs no other.
  for (size_ += bytes.size(); max_size_ > 0 && size_ > max_size_; files_.pop_front()) {
    std::error_code already_gone;
    removed_ += fs::remove(folder_ / files_.front().first, already_gone) ? 1 : 0;
    size_ -= files_.front().second;
  }
}

}  // namespace keen
