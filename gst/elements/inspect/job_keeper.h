// Lays the job over the element's own settings. While playing, a job that cannot be used is no error: the
// last settings that worked stay, and frames fail until another job is set.
#pragma once

#include "gst/elements/inspect/job_file.h"

namespace keen {

class JobKeeper {
 public:
  using SettingsPtr = std::shared_ptr<const InspectElementSettings>;

  explicit JobKeeper(const Element& element) : element_(element) {}

  /// Throws if the job cannot be read.
  void start(const SettingsPtr& own);
  void follow(const SettingsPtr& own);
  const SettingsPtr& settings() const { return settings_; }

  /// A job that is set while playing is on trial until it has judged a frame.
  bool is_on_trial() const { return is_on_trial_; }
  void accept() { is_on_trial_ = false; }
  void refuse(const std::string& cause);

 private:
  SettingsPtr with_job(const InspectElementSettings& own, std::shared_ptr<const JobFile> job) const;

  const Element& element_;
  SettingsPtr own_, settings_, proven_;
  unsigned changes_ = 0;  ///< of job; each sets the recipe and the mask anew
  bool is_on_trial_ = false;
};

}  // namespace keen
