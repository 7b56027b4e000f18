#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "gst/base/handles.h"

namespace keen {

/// The frames that an element works on at once: one being submitted, and the others in its output queue.
inline constexpr int kFramesInFlight = 4, kMaxFramesInFlight = 16;

/// Finishes jobs in order, on a thread of its own, so that the streaming thread can submit the next frame
/// meanwhile. Each is finished as soon as it can be: none waits for a later one.
template <class Job>
class OutputQueue {
 public:
  /// `finish` must not throw.
  explicit OutputQueue(std::function<GstFlowReturn(std::unique_ptr<Job>)> finish)
      : finish_(std::move(finish)) {}
  ~OutputQueue() { stop(); }

  /// Of the ring of frames. Only while it is drained, and on the thread that calls `push`.
  void set_length(int length) { length_ = length, slot_ %= length; }
  /// The place in the ring of frames that no queued job has. For the thread that calls `push`.
  int free_slot() const { return slot_; }

  /// Waits for room. Returns the failure of an earlier job, if there has been one since the last call. If
  /// that ends the stream, all later jobs have been dropped.
  GstFlowReturn push(std::unique_ptr<Job> job) {
    std::unique_lock lock(mutex_);
    if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
    changed_.wait(lock, [&] { return flushing_ || std::ssize(jobs_) < (ends_stream() ? 1 : length_ - 1); });
    if (flushing_) return GST_FLOW_FLUSHING;
    if (!ends_stream()) {
      jobs_.push_back(std::move(job));
      slot_ = (slot_ + 1) % length_;
      changed_.notify_all();
    }
    return std::exchange(flow_, GST_FLOW_OK);
  }

  /// Waits until every job has been finished or dropped.
  void drain() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return jobs_.empty(); });
  }

  /// Drains, and returns a failure as `push` does.
  GstFlowReturn drain_and_take_flow() {
    drain();
    const std::lock_guard lock(mutex_);
    return std::exchange(flow_, GST_FLOW_OK);
  }

  /// While flushing, jobs are dropped.
  void set_flushing(bool flushing) {
    const std::lock_guard lock(mutex_);
    flushing_ = flushing;
    flow_ = GST_FLOW_OK;
    changed_.notify_all();
  }

  void stop() {
    std::unique_lock lock(mutex_);
    stopping_ = flushing_ = true;
    changed_.notify_all();
    lock.unlock();
    if (thread_.joinable()) thread_.join();
    lock.lock();
    stopping_ = false;
  }

 private:
  bool ends_stream() const { return flow_ != GST_FLOW_OK && flow_ != GST_FLOW_NOT_LINKED; }

  void run() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return !jobs_.empty() || stopping_; });
      if (jobs_.empty()) return;
      std::unique_ptr<Job> job = std::move(jobs_.front());  // its place is kept until it is finished
      const bool wanted = !flushing_ && !ends_stream();
      lock.unlock();
      const GstFlowReturn flow = wanted ? finish_(std::move(job)) : GST_FLOW_OK;
      job = nullptr;
      lock.lock();
      if (wanted) flow_ = flow;
      jobs_.pop_front();
      changed_.notify_all();
    }
  }

  std::function<GstFlowReturn(std::unique_ptr<Job>)> finish_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::unique_ptr<Job>> jobs_;
  int slot_ = 0, length_ = kFramesInFlight;
  bool flushing_ = false, stopping_ = false;
  GstFlowReturn flow_ = GST_FLOW_OK;
  std::thread thread_;
};

}  // namespace keen
