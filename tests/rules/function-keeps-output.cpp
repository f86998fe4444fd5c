#include <torch/extension.h>

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// case: saved_data holds the output
struct Exp : torch::autograd::Function<Exp> {
  static torch::Tensor forward(AutogradContext* ctx, torch::Tensor x) {
    auto y = torch::exp(x);
    ctx->saved_data["y"] = y;  // warning
    return y;
  }
};

// case: saved_data holds a view of the output
struct Exp : torch::autograd::Function<Exp> {
  static torch::Tensor forward(AutogradContext* ctx, torch::Tensor x) {
    torch::Tensor y = x.exp();
    ctx->saved_data["flat"] = y.view({-1});  // warning
    return y;
  }
};

// case: saved_data holds an input that is marked dirty
struct Scale : torch::autograd::Function<Scale> {
  static torch::Tensor forward(AutogradContext* ctx, torch::Tensor x) {
    x.mul_(2);
    ctx->mark_dirty({x});
    ctx->saved_data["x"] = x;  // warning
    return x;
  }
};

// case: saved_data holds an input, a detached output, a second result and indices
struct Pick : torch::autograd::Function<Pick> {
  static variable_list forward(AutogradContext* ctx, torch::Tensor x, int64_t dim) {
    auto y = x.exp();
    auto indices = x.argmax(dim);
    ctx->saved_data["x"] = x;
    ctx->saved_data["dim"] = dim;
    ctx->saved_data["y"] = y.detach();
    ctx->saved_data["again"] = x.exp();
    ctx->saved_data["indices"] = indices;
    return {x, y, indices};
  }
};
