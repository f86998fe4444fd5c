"""Arguments for the operations that torch's own tests have no samples of. A method's receiver comes first."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn.utils import rnn

from modelling.tensors import N, floats, indices


def quantized(*shape: int) -> Any:
    return torch.quantize_per_tensor(floats(*shape), 0.1, 0, torch.quint8)


def per_channel() -> list[Any]:
    return [floats(), floats(N), torch.zeros(N, dtype=torch.int32), 0]


def packed() -> Any:
    return rnn.pack_sequence([floats(), floats()])


def compressed(*block: int) -> list[Any]:
    return [torch.tensor([0, 1, 2]), torch.tensor([0, 1]), floats(2, *block)]


def image(dimensions: int) -> Any:
    return floats(1, 4, *[N] * dimensions)


GROUPS: dict[str, Callable[[], list[Any]]] = {
    """are_deterministic_algorithms_enabled compiled_with_cxx11_abi get_default_device get_default_dtype
    get_deterministic_debug_mode get_float32_matmul_precision get_num_interop_threads get_num_threads
    get_rng_state initial_seed is_deterministic_algorithms_warn_only_enabled is_grad_enabled
    is_inference_mode_enabled is_warn_always_enabled is_anomaly_enabled is_autocast_enabled
    """: lambda: [],
    """atleast_1d atleast_2d atleast_3d svd_lowrank pca_lowrank has_torch_function_unary typename
    has_torch_function_variadic torch.zero_ torch.nn.functional.dropout as_tensor asarray tensor detach
    detach_copy dropout1d gumbel_softmax is_complex is_conj is_floating_point is_inference is_storage
    is_tensor numel pdist poisson from_dlpack get_total_norm to_sparse_csc to_sparse_csr kaiming_normal
    kaiming_uniform orthogonal trunc_normal xavier_normal xavier_uniform ones_ zeros_ torch.nn.init.eye_
    torch.nn.init.eye torch.nn.init.normal_ torch.nn.init.normal torch.nn.init.uniform_
    torch.nn.init.uniform
    """: lambda: [floats()],
    """chain_matmul copy_ gammainc gammaincc is_same_size is_set_to result_type resize_as set_ type_as
    module_load
    """: lambda: [floats(), floats()],
    "bartlett_window blackman_window hamming_window hann_window kaiser_window": lambda: [N],
    "rand randperm fftfreq rfftfreq sym_float sym_int sym_sqrt": lambda: [N],
    "range sym_max sym_min tril_indices triu_indices": lambda: [1, N],
    "sym_not": lambda: [True],
    "sym_ite": lambda: [True, 1, 2],
    "sym_sum has_torch_function": lambda: [[1, 2]],
    "can_cast promote_types": lambda: [torch.float32, torch.float64],
    "calculate_gain": lambda: ["relu"],
    "is_nonzero item": lambda: [floats(1)],
    "float_power_": lambda: [floats().double(), 2],
    "vander": lambda: [floats(N)],
    "invert_permutation": lambda: [torch.randperm(N)],
    "from_numpy": lambda: [floats().numpy()],
    "constant fill_diagonal torch.nn.init.sparse torch.nn.init.sparse_": lambda: [floats(), 0.5],
    "dirac": lambda: [image(1)],
    "new new_tensor resize_": lambda: [floats(), (N, N)],
    "to type": lambda: [floats(), torch.float64],
    "as_subclass": lambda: [floats(), torch.Tensor],
    "to_sparse_bsc to_sparse_bsr": lambda: [floats(), (2, 2)],
    "torch.where": lambda: [floats() > 0.5, floats(), floats()],
    "imag": lambda: [torch.complex(floats(), floats())],
    "einsum": lambda: ["ij,jk", floats(), floats()],
    "torch.nn.functional.embedding": lambda: [indices(), floats()],
    "torch.nn.functional.embedding_bag": lambda: [indices(N, N), floats()],
    "polygamma": lambda: [1, floats()],
    "tensor.polygamma tensor.polygamma_": lambda: [floats(), 1],
    "lp_pool1d": lambda: [image(1), 2, 2],
    "lp_pool2d": lambda: [image(2), 2, 2],
    "lp_pool3d": lambda: [image(3), 2, 2],
    "adaptive_max_pool1d_with_indices max_pool1d_with_indices": lambda: [image(1), 2],
    "adaptive_max_pool2d_with_indices max_pool2d_with_indices": lambda: [image(2), 2],
    "adaptive_max_pool3d_with_indices max_pool3d_with_indices": lambda: [image(3), 2],
    "fractional_max_pool2d_with_indices": lambda: [image(2), 2, 2],
    "fractional_max_pool3d_with_indices": lambda: [image(3), 2, 2],
    "native_channel_shuffle upsample": lambda: [image(2), 2],
    "affine_grid": lambda: [floats(1, 2, 3), [1, 1, N, N]],
    "fold": lambda: [floats(1, 4, 9), 4, 2],
    "conv_tbc": lambda: [floats(N, 2, N), floats(3, N, N), floats(N)],
    "unsafe_split_with_sizes": lambda: [floats(), [4, 4]],
    "slice_copy": lambda: [floats(), 0, 1, 4],
    "lobpcg": lambda: [torch.eye(N) * floats(N)],
    "pack_sequence pad_sequence parameters_to_vector": lambda: [[floats(), floats()]],
    "pack_padded_sequence unpad_sequence": lambda: [floats(N, 2, N), torch.tensor([N, N])],
    "pad_packed_sequence unpack_sequence": lambda: [packed()],
    "fake_quantize_per_tensor_affine": lambda: [floats(), 0.1, 0, 0, 255],
    "fake_quantize_per_channel_affine": lambda: [*per_channel(), 0, 255],
    "quantize_per_tensor": lambda: [floats(), 0.1, 0, torch.quint8],
    "quantize_per_tensor_dynamic": lambda: [floats(), torch.quint8, False],
    "quantize_per_channel": lambda: [*per_channel(), torch.quint8],
    "dequantize int_repr q_scale q_zero_point qscheme": lambda: [quantized()],
    "q_per_channel_axis q_per_channel_scales q_per_channel_zero_points": lambda: [
        torch.quantize_per_channel(*per_channel(), torch.quint8)
    ],
    "quantized_max_pool1d": lambda: [quantized(1, N, N), [2]],
    "quantized_max_pool2d": lambda: [quantized(1, 1, N, N), [2, 2]],
    "sparse_coo_tensor": lambda: [indices(2, N), floats(N)],
    "sparse_csc_tensor sparse_csr_tensor": compressed,
    "sparse_bsc_tensor sparse_bsr_tensor": lambda: compressed(2, 2),
    "coalesce is_coalesced to_dense": lambda: [floats().to_sparse()],
    "crow_indices col_indices crow_indices_copy col_indices_copy": lambda: [floats().to_sparse_csr()],
    "ccol_indices row_indices": lambda: [floats().to_sparse_csc()],
    "sparse_mask": lambda: [floats(), floats().to_sparse()],
    "hspmm smm": lambda: [floats().to_sparse(), floats()],
    "sspaddmm": lambda: [floats().to_sparse(), floats().to_sparse(), floats()],
    "sparse_resize sparse_resize_and_clear": lambda: [floats().to_sparse(), (N, N), 2, 0],
    "resize_as_sparse": lambda: [floats().to_sparse(), floats().to_sparse()],
    "apply_": lambda: [floats(), abs],
    "map_": lambda: [floats(), floats(), max],
    "map2_": lambda: [floats(), floats(), floats(), max],
}
RECIPES = {name: recipe for names, recipe in GROUPS.items() for name in names.split()}
