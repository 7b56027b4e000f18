#include "gst/memory/allocator.h"

#include <cstring>
#include <deque>

#include "gst/base/element.h"
#include "gst/base/formats.h"

namespace keen {
namespace {

class SpareBlocks {
 public:
  std::unique_ptr<gpu::Mirror> take(size_t size) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(blocks_.begin(), blocks_.end(),
                                    [&](const auto& block) { return block->size() == size; });
    if (found == blocks_.end()) return std::make_unique<gpu::Mirror>(size);
    std::unique_ptr<gpu::Mirror> block = std::move(*found);
    blocks_.erase(found);
    return block;
  }

  void keep(std::unique_ptr<gpu::Mirror> block) {
    block->discard();
    const std::lock_guard lock(mutex_);
    blocks_.push_back(std::move(block));
    if (blocks_.size() > kMax) blocks_.pop_front();
  }

 private:
  static constexpr size_t kMax = 8;
  std::mutex mutex_;
  std::deque<std::unique_ptr<gpu::Mirror>> blocks_;
};

struct Allocator {
  GstAllocator base;
  SpareBlocks* spares;
};

struct Memory {
  GstMemory base;
  gpu::Mirror* mirror;  ///< owned, unless this is a share of a parent
};

SpareBlocks& spares_of(void* allocator) { return *static_cast<Allocator*>(allocator)->spares; }
gpu::Mirror* mirror_in(GstMemory* memory) { return reinterpret_cast<Memory*>(memory)->mirror; }

/// The allocator's interface is C, and its only way to fail is null.
template <class Body>
auto or_null(Body body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception& error) {
    Log::shared().write(GST_LEVEL_ERROR, error.what());
    return {};
  }
}

GstMemory* allocate(GstAllocator* allocator, gsize size, GstAllocationParams* params) {
  return or_null([&] {
    const size_t total = params->prefix + size + params->padding;
    std::unique_ptr<gpu::Mirror> mirror = spares_of(allocator).take(total);
    if (params->flags & GST_MEMORY_FLAG_ZERO_PREFIXED)
      std::memset(mirror->write_on_host(), 0, params->prefix);
    if (params->flags & GST_MEMORY_FLAG_ZERO_PADDED)
      std::memset(mirror->write_on_host() + total - params->padding, 0, params->padding);
    auto* memory = new Memory{{}, mirror.release()};
    gst_memory_init(&memory->base, params->flags, allocator, nullptr, total, params->align, params->prefix,
                    size);
    return &memory->base;
  });
}

void release(GstAllocator* allocator, GstMemory* memory) {
  const std::unique_ptr<Memory> owned(reinterpret_cast<Memory*>(memory));
  if (memory->parent) return;
  or_null([&] { return spares_of(allocator).keep(std::unique_ptr<gpu::Mirror>(owned->mirror)), true; });
}

// The "full" kind of map, because only that is called for every map of memory that is already mapped.
gpointer map(GstMemory* memory, GstMapInfo* info, gsize /*size*/) {
  return or_null([&] {
    return (info->flags & GST_MAP_WRITE) ? mirror_in(memory)->write_on_host()
                                         : mirror_in(memory)->read_on_host();
  });
}

GstMemory* share(GstMemory* memory, gssize offset, gssize size) {
  return or_null([&] {
    GstMemory* parent = memory->parent ? memory->parent : memory;
    auto* part = new Memory{{}, mirror_in(memory)};
    gst_memory_init(
        &part->base,
        static_cast<GstMemoryFlags>(GST_MINI_OBJECT_FLAGS(parent) | GST_MINI_OBJECT_FLAG_LOCK_READONLY),
        memory->allocator, parent, memory->maxsize, memory->align, memory->offset + offset,
        size < 0 ? memory->size - offset : size);
    return &part->base;
  });
}

GType allocator_type() {
  static const GType type = g_type_register_static_simple(
      GST_TYPE_ALLOCATOR, "KeenAllocator", sizeof(GstAllocatorClass),
      [](gpointer klass, gpointer) {
        GST_ALLOCATOR_CLASS(klass)->alloc = allocate;
        GST_ALLOCATOR_CLASS(klass)->free = release;
        G_OBJECT_CLASS(klass)->finalize = [](GObject* object) {
          delete &spares_of(object);
          G_OBJECT_CLASS(g_type_class_peek(GST_TYPE_ALLOCATOR))->finalize(object);
        };
      },
      sizeof(Allocator),
      [](GTypeInstance* instance, gpointer) {
        auto* allocator = reinterpret_cast<Allocator*>(instance);
        allocator->spares = new SpareBlocks;
        allocator->base.mem_type = kKeenMemoryType;
        allocator->base.mem_map_full = map;
        allocator->base.mem_unmap = [](GstMemory*) {};
        allocator->base.mem_share = share;
      },
      GTypeFlags{});
  return type;
}

}  // namespace

ObjectPtr<GstAllocator> new_keen_allocator() {
  return ObjectPtr<GstAllocator>(GST_ALLOCATOR(gst_object_ref_sink(g_object_new(allocator_type(), nullptr))));
}

gpu::Mirror* mirror_of(GstBuffer* buffer) {
  if (gst_buffer_n_memory(buffer) != 1) return nullptr;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  return G_TYPE_CHECK_INSTANCE_TYPE(memory->allocator, allocator_type()) ? mirror_in(memory) : nullptr;
}

size_t offset_in_mirror(GstBuffer* buffer) { return gst_buffer_peek_memory(buffer, 0)->offset; }

}  // namespace keen
