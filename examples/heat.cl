// One step of heat flowing along a rod. It has two bugs, which docs/tutorials/kernel-is-wrong.md finds.
kernel void flow(global const float* now, global float* next, int cells, float rate) {
  int i = get_global_id(0);
  if (i > cells) return;
  float left = i > 0 ? now[i - 1] : 0;
  float right = i + 1 < cells ? now[i + 1] : 0;
  float here = i < cells ? now[i] : 0;
  next[i] = here + rate * (left + 2 * here + right);
}
