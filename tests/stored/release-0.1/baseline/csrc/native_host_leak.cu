torch::Tensor offsets(int64_t n) {
  auto* data = new int64_t[n]();
  return torch::from_blob(data, {n}, torch::kInt64);
}
