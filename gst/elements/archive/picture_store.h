// Writes frames into a folder on a thread of its own, and keeps its own files there under a size.
#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <thread>

#include "gst/base/alarm.h"
#include "gst/elements/archive/kept_frame.h"
#include "gst/results/record.h"

namespace keen {

class PictureStore {
 public:
  /// Throws unless the folder can be written to, or is only full.
  PictureStore(const Element& element, std::string folder, uint64_t max_size);
  /// It first writes all that are waiting.
  ~PictureStore();

  /// Gives the path that the picture will have. `kind` is a word in its name. If too many are waiting, and it
  /// may not wait itself, the picture is lost at once.
  std::string add(std::shared_ptr<const KeptFrame> frame, const char* kind, bool may_wait);
  void finish();
  /// A record of each picture that has been lost since the last call.
  std::vector<Record> take_losses();
  Record stats() const;

 private:
  struct Waiting {
    std::shared_ptr<const KeptFrame> frame;
    std::string name;
  };

  void run();
  void find_own_files();
  void write(const Waiting& picture);
  void lose(const std::string& name, const std::string& cause);

  const std::filesystem::path folder_;
  const uint64_t max_size_;
  std::deque<std::pair<std::string, uint64_t>> files_;  ///< and their sizes, the oldest first; the thread's

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Waiting> queue_;  ///< the first stays until it has been written
  std::vector<Record> losses_;
  size_t waiting_bytes_ = 0;
  int64_t last_stamp_ = 0;
  uint64_t saved_ = 0, lost_ = 0;
  std::atomic<uint64_t> removed_{0}, size_{0};
  bool is_stopping_ = false;
  Alarm alarm_;
  std::thread thread_;
};

}  // namespace keen
