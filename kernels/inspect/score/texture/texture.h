// The method `texture` predicts a pixel from its surroundings, with a filter that whitens the material.
#pragma once

#include "kernels/inspect/score/surface/surface.h"
#include "kernels/inspect/score/texture/whiten.h"

namespace keen {

extern const Method kTextureMethod;

class TextureModel final : public SurfaceModel {
 public:
  TextureModel() = default;
  /// For such frames, with nothing learnt yet.
  explicit TextureModel(const Still& still) { open_bank(*this, still); }

  const Method& method() const override { return kTextureMethod; }
  std::shared_ptr<BankModel> copy() const override { return std::make_shared<TextureModel>(*this); }
  void fields(Archive& archive, const Camera& camera, int version) override;
  bool predicts(MapName map, int /*channel*/) const override { return map != kErrorMap; }
  bool is_rough() const override { return filters[0].rim_gain < kRoughTexture * kQ15One; }

  std::array<Whitening, kMaxChannels> filters;
};

}  // namespace keen
