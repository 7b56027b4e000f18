#include "gst/base/sigterm.h"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "gst/base/error_watch.h"

namespace keen {
namespace {

/// Far under the ten seconds after which a container's manager sends SIGKILL.
constexpr std::chrono::seconds kLongestDelay{3};

/// It is never destroyed, since its thread waits for as long as the process lasts.
class Watch {
 public:
  static Watch& get() {
    static auto* const watch = new Watch;
    return *watch;
  }

  void add(GstElement* element) {
    const std::lock_guard lock(mutex_);
    elements_.insert(element);
    replace_handler(SIG_DFL, note);
  }

  void remove(GstElement* element) {
    const std::lock_guard lock(mutex_);
    elements_.erase(element);
    if (!elements_.empty()) return;
    replace_handler(note, SIG_DFL);
    if (is_ending_) die();
  }

 private:
  Watch() {
    sem_init(&signalled_, 0, 0);
    process_ = getpid();
    std::thread(&Watch::run, this).detach();
  }

  static void replace_handler(void (*from)(int), void (*to)(int)) {
    struct sigaction action {};
    if (sigaction(SIGTERM, nullptr, &action) != 0 || action.sa_handler != from) return;
    action.sa_handler = to;
    action.sa_flags = SA_RESTART;
    sigaction(SIGTERM, &action, nullptr);
  }

  static void die() {
    replace_handler(note, SIG_DFL);
    kill(getpid(), SIGTERM);
  }

  /// The child of a fork has no thread to wake.
  static void note(int /*signal*/) { getpid() == process_ ? void(sem_post(&signalled_)) : die(); }

  void run() {
    while (sem_wait(&signalled_) != 0) continue;
    {
      const std::lock_guard lock(mutex_);
      if (elements_.empty()) die();
      is_ending_ = true;
      // A source may take any time to take the event.
      for (GstElement* element : elements_)
        std::thread([top = pipeline_of(element)] {
          gst_element_send_event(top.get(), gst_event_new_eos());
        }).detach();
    }
    std::this_thread::sleep_for(kLongestDelay);
    die();
  }

  static inline sem_t signalled_;
  static inline pid_t process_ = 0;
  std::mutex mutex_;
  std::set<GstElement*> elements_;
  bool is_ending_ = false;
};

}  // namespace

EndBeforeSigterm::EndBeforeSigterm(GstElement* element) : element_(element) { Watch::get().add(element); }
EndBeforeSigterm::~EndBeforeSigterm() { Watch::get().remove(element_); }

}  // namespace keen
