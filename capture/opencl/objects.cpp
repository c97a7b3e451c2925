#include "capture/opencl/objects.h"

#include <utility>

namespace clrepro::layer {

const std::shared_ptr<Object>& Objects::share(Word handle) const {
  static const auto& none = *new std::shared_ptr<Object>;  // calls arrive after static destructors
  const auto found = objects_.find(handle);
  return found == objects_.end() ? none : found->second;
}

Object* Objects::find(Word handle, ObjectType type) const {
  Object* object = find(handle);
  return object && object->type == type ? object : nullptr;
}

Object& Objects::add(Word handle, ObjectType type, ObjectId id, const cl_icd_dispatch* cl,
                     std::shared_ptr<Object> parent) {
  std::shared_ptr<Object>& entry = objects_[handle];
  if (entry) let_go(*entry);  // its release may not have returned yet
  if (entry.use_count() != 1) entry = std::make_shared<Object>();
  if (parent) ++parent->children;
  return *entry = {.id = id, .type = type, .handle = handle, .cl = cl, .parent = std::move(parent)};
}

void Objects::let_go(Object& object) {
  std::shared_ptr<Object> held;
  for (Object* at = &object; at && at->gone(); at = held.get()) {
    at->block.reset();
    at->arguments.clear();
    held = std::exchange(at->parent, nullptr);
    if (held) --held->children;
  }
}

void Objects::forget_all(ObjectType type) {
  std::erase_if(objects_, [&](const auto& entry) { return entry.second->type == type; });
}

std::vector<std::shared_ptr<Object>> Objects::living(ObjectType type) const {
  std::vector<std::shared_ptr<Object>> found;
  for (const auto& [handle, object] : objects_)
    if (object->type == type && !object->gone()) found.push_back(object);
  std::ranges::sort(found, {}, [](const auto& object) { return object->id; });
  return found;
}

}  // namespace clrepro::layer
