#include "kernels/inspect/score/method.h"

namespace keen {

extern const Method kPitchMethod, kTextureMethod, kTemplateMethod, kFeaturesMethod;

std::vector<const Method*>& methods() {
  // Never destroyed, since an element may outlive static destructors.
  static auto* const all =
      new std::vector{&kPitchMethod, &kTextureMethod, &kTemplateMethod, &kFeaturesMethod};
  return *all;
}

}  // namespace keen
