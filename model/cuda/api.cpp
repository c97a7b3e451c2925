// CUDA's answers to the questions of model/api.h.
#include "model/api.h"

#include "base/files.h"
#include "model/cuda/calls.h"
#include "model/cuda/symbols.h"

namespace clrepro::cuda {
namespace {

[[noreturn]] void refuse() { throw Error("this command does not work on CUDA traces yet"); }

class CudaApi : public Api {
 public:
  MemoryShape shape_of(const Call& creation) const override {
    const Home home = home_of(row_of(creation));
    return {.size = creation.find(Role::size).number(),
            .host_visible = home == Home::pinned || home == Home::ordinary};
  }

  std::string kernel_name(std::string_view symbol) const override { return short_name_of(symbol); }
  std::optional<std::vector<source::Parameter>> parameters_in(std::string_view symbol) const override {
    return cuda::parameters_in(symbol);
  }
  source::Dialect dialect() const override { return source::Dialect::cuda; }

  MapAccess access_of(const Call&) const override { return {}; }
  bool makes_unordered_queue(const Call&) const override { return false; }
  std::optional<ObjectId> polled_event(const Call&) const override { return std::nullopt; }
  std::optional<ObjectId> ended_event(const Call&) const override { return std::nullopt; }
  bool means_out_of_memory(const Outcome& outcome) const override {
    return outcome.kind() == OutcomeKind::api_error && outcome.signature.code == 2;
  }
  bool allows_any_pointer(const Call&) const override { return false; }
  Call finish(ObjectId) const override { return make_call(Row::CtxSynchronize); }

  Call blank(Meaning, ObjectId) const override { refuse(); }
  Call read_all(Call&, ObjectId, ObjectId) const override { refuse(); }
  Call write_all(const Call&, ObjectId, const Host&) const override { refuse(); }
  void set_initial_data(Call&, Value) const override { refuse(); }
  void set_image_region(Call&, const Triple&) const override { refuse(); }
};

}  // namespace

const Api& api() {
  static const CudaApi answers;
  return answers;
}

}  // namespace clrepro::cuda
