#include <torch/extension.h>

// case: a lambda copies a later tensor of the same graph
torch::Tensor run(torch::Tensor x) {
  auto hidden = x.relu();
  auto output = hidden.sum() * 2;
  hidden.register_hook([=](torch::Tensor grad) { return grad * output; });  // warning
  return output;
}

// case: a lambda copies an earlier tensor and a detached one
torch::Tensor run(torch::Tensor x) {
  auto hidden = x.relu();
  auto kept = hidden.detach();
  hidden.register_hook([x, kept](torch::Tensor grad) { return grad * x * kept; });
  return hidden;
}

// case: the hook's position is kept to remove it
void run(torch::Tensor x) {
  const unsigned position = x.register_hook([x](torch::Tensor grad) { return grad * x; });
  x.sum().backward();
  x.remove_hook(position);
}
