#include "gst/elements/inspect/job_keeper.h"

namespace keen {
namespace {

std::shared_ptr<const JobFile> read_job(const InspectElementSettings& own) {
  return own.job.empty() ? nullptr : std::make_shared<const JobFile>(own.job);
}

}  // namespace

JobKeeper::SettingsPtr JobKeeper::with_job(const InspectElementSettings& own,
                                           std::shared_ptr<const JobFile> job) const {
  auto both = std::make_shared<InspectElementSettings>(own);
  if (job) job->apply_to(*both);
  both->job_file = std::move(job);
  both->recipe_requests += changes_;
  both->mask_requests += changes_;
  return both;
}

void JobKeeper::start(const SettingsPtr& own) {
  own_ = own;
  ++changes_;
  proven_ = settings_ = with_job(*own, read_job(*own));
  is_on_trial_ = false;
}

void JobKeeper::follow(const SettingsPtr& own) {
  if (own == own_) return;
  const bool is_new = std::exchange(own_, own)->job_requests != own->job_requests;
  if (!is_new && !settings_->is_job_refused) settings_ = with_job(*own, settings_->job_file);
  if (!is_new) return;
  ++changes_;
  if (!is_on_trial_) proven_ = settings_;
  try {
    settings_ = with_job(*own, read_job(*own));
    is_on_trial_ = true;
  } catch (const Error& error) {
    refuse(error.what());
  }
}

void JobKeeper::refuse(const std::string& cause) {
  element_.warn(text_of(cause, "; frames fail until a good job is set in place of \"", own_->job, "\""));
  auto refused = std::make_shared<InspectElementSettings>(*proven_);
  refused->is_job_refused = true;
  refused->job_file = nullptr;
  // Its files may have gone since, and no frame is judged.
  refused->recipe = refused->mask = refused->crop_location = "";
  refused->method = {}, refused->features = Features::automatic;
  refused->mask_requests = own_->mask_requests + ++changes_;
  refused->recipe_requests = own_->recipe_requests + changes_;
  refused->teach = 0;
  settings_ = std::move(refused);
  is_on_trial_ = false;
}

}  // namespace keen
