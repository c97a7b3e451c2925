// A SYCL program for `scripts/sweep sycl`. With an argument, one sample of its last frame is far outside the
// bins.
#include <cstdio>
#include <sycl/sycl.hpp>
#include <vector>

int main(int argc, char**) {
  constexpr int count = 4096;
  constexpr int frames = 6;
  sycl::queue queue(sycl::property::queue::in_order{});
  int* const samples = sycl::malloc_device<int>(count, queue);
  std::vector<int> host(count);
  std::vector<int> seen(256);
  for (int frame = 0; frame < frames; ++frame) {
    for (int i = 0; i < count; ++i) host[i] = (i * 7 + frame) % 200;
    if (argc > 1 && frame == frames - 1) host[1234] = 2'000'000'000;
    queue.copy(host.data(), samples, count);
    sycl::buffer bins(seen);
    queue.submit([&](sycl::handler& handler) {
      const sycl::accessor out(bins, handler);
      handler.parallel_for<class mark>(count, [=](sycl::id<1> i) { out[samples[i]] = frame + 1; });
    });
    queue.wait();
  }
  std::printf("%d %d\n", seen[0], seen[255]);
  sycl::free(samples, queue);
}
