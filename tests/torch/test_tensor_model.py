"""Runs every entry of rules/models/torch_tensor.toml on the real library and checks what its effect claims.

A new entry fails until `RECIPES` says how to call it.
"""

import dataclasses
import fnmatch
import operator
import pkgutil
from pathlib import Path

import pytest
import tomllib
import torch

MODEL = Path(__file__).resolve().parents[2] / "rules/models/torch_tensor.toml"
N = 8


def floats(*shape):
    """A tensor with a graph, in a range that every operation accepts."""
    return torch.rand(shape or (N, N), requires_grad=True) * 0.8 + 0.1


def flat():
    return torch.rand(N, N)


def mask():
    return torch.eye(N, dtype=torch.bool)


def indices(*shape):
    return torch.randint(N, shape)


def signs(*shape):
    return torch.ones(shape)


# The arguments of each operation. For a method, the first is its receiver.
RECIPES = {
    """abs absolute acos asin atan cos cosh erf erfc erfinv exp exp2 expm1 lgamma digamma log log10 log1p
    log2 logit nan_to_num reciprocal relu rsqrt sigmoid sin sinh sqrt square tan tanh acosh asinh atanh
    inverse neg negative diag diag_embed tril triu fliplr flipud ceil floor round sign trunc elu celu selu
    gelu glu gumbel_softmax hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish normalize relu6 silu
    softplus softsign dropout max median min sort amax amin norm prod std var vector_norm matrix_norm mean
    nanmean nansum sum trace det logdet inv diagonal flatten ravel squeeze t unbind T mT
    contiguous bfloat16 double float half as_tensor cpu clone detach data all any argmax argmin argsort
    argwhere count_nonzero isfinite isinf isnan logical_not nonzero bool byte int long short
    empty_like ones_like rand_like randn_like zeros_like tensor abs_ exp_ log_ neg_ normal_ relu_ sigmoid_
    sqrt_ squeeze_ tanh_ uniform_ zero_ t_ tril_ triu_ reciprocal_ rsqrt_ square_ round_ floor_ nan_to_num_
    detach_ data_ptr element_size is_contiguous nelement numel ndimension get_device storage_offset is_cuda
    is_leaf is_sparse dim is_floating_point is_complex size stride tolist device dtype ndim shape
    """: lambda: [floats()],
    """atan2 cdist div divide hypot kron logaddexp matmul maximum minimum mm mul multiply true_divide add sub
    subtract cosine_similarity linear pairwise_distance dist binary_cross_entropy_with_logits huber_loss
    kl_div l1_loss poisson_nll_loss binary_cross_entropy mse_loss smooth_l1_loss
    multilabel_soft_margin_loss tensordot reshape_as expand_as view_as type_as eq ge gt le lt ne isclose
    logical_and logical_or logical_xor add_ copy_ div_ mul_ sub_ allclose equal
    """: lambda: [floats(), floats()],
    """addcdiv addcmul addmm lerp scaled_dot_product_attention triplet_margin_loss gaussian_nll_loss addcdiv_
    addcmul_ addmm_ lerp_
    """: lambda: [floats(), floats(), floats()],
    """cumprod cumsum log_softmax softmax logsumexp logcumsumexp repeat_interleave roll unsqueeze unsqueeze_
    multinomial fill_
    """: lambda: [floats(), 1],
    "pow pow_ kthvalue topk chunk split tensor_split full_like randint_like": lambda: [floats(), 2],
    "clamp clamp_max clamp_min clip clamp_ clamp_max_ clamp_min_ clip_": lambda: [floats(), 0.5],
    "movedim moveaxis swapaxes transpose transpose_ select": lambda: [floats(), 0, 1],
    "narrow": lambda: [floats(), 0, 1, 2],
    "unfold": lambda: [floats(), 0, 2, 2],
    "flip permute": lambda: [floats(), (1, 0)],
    "tile repeat pad": lambda: [floats(), (2, 2)],
    "broadcast_to expand reshape view new_empty new_ones new_zeros": lambda: [floats(), (1, N, N)],
    "new_full": lambda: [floats(), (N,), 1],
    "new_tensor": lambda: [floats(), [1, 2]],
    "as_strided": lambda: [floats(), (2, 2), (1, 1)],
    "unflatten": lambda: [floats(), 0, (2, -1)],
    "to type": lambda: [floats(), torch.float64],
    "cat concat concatenate column_stack dstack hstack stack vstack pad_sequence": lambda: [[floats()] * 2],
    "dot outer": lambda: [floats(N * N), floats(N * N)],
    "mv": lambda: [floats(), floats(N)],
    "addmv": lambda: [floats(N), floats(), floats(N)],
    "bmm conv1d conv_transpose1d": lambda: [floats(N, N, N), floats(N, N, N)],
    "addbmm baddbmm": lambda: [floats(), floats(2, N, N), floats(2, N, N)],
    "cholesky": lambda: [floats() + N * torch.eye(N)],
    "cross": lambda: [floats(N * N, 3), floats(N * N, 3), 1],
    "einsum": lambda: ["ij,jk", floats(), floats()],
    "gather": lambda: [floats(), 0, indices(2, N)],
    "take_along_dim": lambda: [floats(), indices(2, N), 0],
    "index_select": lambda: [floats(), 0, indices(2)],
    "index_add index_copy index_add_ index_copy_": lambda: [floats(), 0, indices(2), floats(2, N)],
    "index_fill index_fill_": lambda: [floats(), 0, indices(2), 0],
    "scatter scatter_add scatter_ scatter_add_": lambda: [floats(), 0, indices(N, N), floats()],
    "masked_select": lambda: [floats(), mask()],
    "masked_fill masked_fill_": lambda: [floats(), mask(), 0],
    "masked_scatter masked_scatter_ Tensor.where": lambda: [floats(), mask(), floats()],
    "torch.where": lambda: [mask(), floats(), floats()],
    "adaptive_avg_pool1d adaptive_max_pool1d avg_pool1d max_pool1d": lambda: [floats(1, N, N), 2],
    """adaptive_avg_pool2d adaptive_max_pool2d avg_pool2d max_pool2d interpolate pixel_shuffle
    """: lambda: [floats(1, 4, N, N), 2],
    "adaptive_avg_pool3d avg_pool3d max_pool3d": lambda: [floats(1, 1, N, N, N), 2],
    "conv2d conv_transpose2d": lambda: [floats(1, 1, N, N), floats(1, 1, 3, 3)],
    "conv3d conv_transpose3d": lambda: [floats(1, 1, N, N, N), floats(1, 1, 3, 3, 3)],
    "grid_sample": lambda: [floats(1, 1, N, N), floats(1, N, N, 2)],
    "batch_norm": lambda: [floats(), torch.zeros(N), torch.ones(N)],
    "instance_norm": lambda: [floats(2, N, N)],
    "group_norm": lambda: [floats(), 2],
    "layer_norm rms_norm": lambda: [floats(), (N,)],
    "embedding": lambda: [indices(N), floats()],
    "cross_entropy nll_loss": lambda: [floats(), indices(N)],
    "cosine_embedding_loss": lambda: [floats(), floats(), signs(N)],
    "soft_margin_loss": lambda: [floats(), signs(N, N)],
    "margin_ranking_loss": lambda: [floats(), floats(), signs(N, N)],
    "ctc_loss": lambda: [floats(N, 1, N), torch.tensor([[1, 2]]), (N,), (2,)],
    "bincount one_hot": lambda: [indices(N)],
    "searchsorted bucketize": lambda: [floats(N), floats(N)],
    "numpy": lambda: [flat()],
    "from_numpy": lambda: [flat().numpy()],
    "item": lambda: [floats(1)],
    "arange empty eye ones rand randn randperm zeros FloatTensor LongTensor BoolTensor IntTensor Tensor": (
        lambda: [N]
    ),
    "full": lambda: [(N,), 1],
    "randint": lambda: [2, (N,)],
    "linspace logspace": lambda: [0, 1, N],
}
ARGUMENTS = {name: recipe for names, recipe in RECIPES.items() for name in names.split()}

# These need a device, or are called for a side effect or for a value that has nothing to do with a tensor.
ONLY_NAMED = {
    *["Tensor.cuda", "Tensor.xpu", "Tensor.record_stream", "torch.cuda.*", "torch.nn.init.*"],
    *["torch.testing.*", "torch.save", "torch.manual_seed", "torch.device", "torch.Size"],
    *["torch.nn.utils.clip_grad_*", "torch.finfo", "torch.iinfo"],
}


@dataclasses.dataclass
class Entry:
    name: str
    is_attribute: bool
    api: dict

    @property
    def last_name(self):
        return self.name.rpartition(".")[2]

    def resolve(self):
        return pkgutil.resolve_name(self.name if self.name.startswith("torch.") else f"torch.{self.name}")

    def arguments(self):
        recipe = ARGUMENTS.get(self.name, ARGUMENTS.get(self.last_name))
        assert recipe is not None, f"add {self.name} to RECIPES"
        return recipe()

    def __call__(self, *arguments, **options):
        function = operator.attrgetter(self.last_name) if self.is_attribute else self.resolve()
        return function(*arguments, **options)


def entries_of(api):
    prefix = api["in"] + "." if "in" in api else ""
    operators = api.get("operators", [])
    yield from (Entry(prefix + name, False, api) for name in api.get("functions", []) + operators)
    yield from (Entry(f"Tensor.{name}", False, api) for name in api.get("methods", []) + operators)
    yield from (Entry(f"Tensor.{name}", True, api) for name in api.get("attributes", []))


ENTRIES = [entry for api in tomllib.loads(MODEL.read_text())["api"] for entry in entries_of(api)]


def first_of(result):
    return result[0] if isinstance(result, tuple | list) else result


def storage_of(tensor):
    return tensor.untyped_storage().data_ptr()


def attached_among(arguments):
    tensors = [first_of(argument) for argument in arguments]
    return [tensor for tensor in tensors if torch.is_tensor(tensor) and tensor.requires_grad]


def depends_on(result, tensor):
    """Whether the graph of `result` leads to the node of `tensor`."""
    nodes = [result.grad_fn]
    for node in nodes:
        nodes += [following for following, _ in node.next_functions] if node else []
    return tensor.grad_fn in nodes


def check_new_tensor_with_graph(entry):
    arguments = entry.arguments()
    result = first_of(entry(*arguments))
    for tensor in attached_among(arguments):
        assert depends_on(result, tensor)
        assert storage_of(result) != storage_of(tensor)
    assert result.requires_grad
    return result


def check_compute(entry):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        result = check_new_tensor_with_graph(entry)
    keeps_activations = any(tensor.is_floating_point() and tensor.numel() >= N * N for tensor in saved)
    assert keeps_activations == entry.api.get("saves", True)
    return result


def check_with_indices(entry):
    check_compute(entry)
    arguments = entry.arguments()
    values, positions = entry(*arguments, **({"dim": 0} if len(arguments) == 1 else {}))
    assert depends_on(values, arguments[0])
    assert not positions.requires_grad


def check_reduce(entry):
    result = check_compute(entry)
    assert result.numel() <= N
    owns_a_buffer = result.untyped_storage().nbytes() > result.numel() * result.element_size()
    assert owns_a_buffer == (entry.api["effect"] == "reduce-keeping-buffer")


def check_view(entry):
    tensor, *others = entry.arguments()
    result = first_of(entry(tensor, *others))
    assert depends_on(result, tensor)
    assert storage_of(result) == storage_of(tensor)
    assert entry.api["effect"] != "part" or result.numel() < tensor.numel()


def check_convert(entry):
    """It keeps the graph, and copies only if there is something to convert."""
    tensor, *others = entry.arguments()
    result = entry(tensor, *others)
    assert depends_on(result, tensor)
    assert (storage_of(result) == storage_of(tensor)) == (result.dtype == tensor.dtype)
    assert storage_of(entry(result, *others)) == storage_of(result)


def check_copy(entry):
    if entry.name == "Tensor.copy":
        tensor = flat()
        assert tensor.numpy().copy().ctypes.data != tensor.data_ptr()
    else:
        check_new_tensor_with_graph(entry)


def check_detach(entry):
    [tensor] = entry.arguments()
    result = entry(tensor)
    assert (result.requires_grad, tensor.requires_grad) == (False, True)
    assert storage_of(result) == storage_of(tensor)


def check_to_array(entry):
    [tensor] = entry.arguments()
    assert entry(tensor).ctypes.data == tensor.data_ptr()


def check_new_tensor_without_graph(entry):
    arguments = entry.arguments()
    result = entry(*arguments)
    assert not result.requires_grad
    assert storage_of(result) not in map(storage_of, attached_among(arguments))
    assert entry.api["effect"] != "discrete" or not result.is_floating_point()


def check_in_place(entry):
    tensor, *others = entry.arguments()
    storage = storage_of(tensor)
    assert entry(tensor, *others) is tensor
    assert tensor.requires_grad == (entry.api["effect"] == "in-place")
    assert storage_of(tensor) == storage
    assert all(depends_on(tensor, other) for other in attached_among(others))


def check_require_grad(entry):
    tensor = flat()
    if entry.is_attribute:
        setattr(tensor, entry.last_name, True)
    else:
        assert entry(tensor) is tensor
    assert (tensor * 2).requires_grad


def check_gradient(entry):
    leaf = flat().requires_grad_()
    leaf.square().sum().backward()
    assert not entry(leaf).requires_grad


def check_plain(entry):
    assert not torch.is_tensor(first_of(entry(*entry.arguments())))


def check_is_tensor(entry):
    assert (entry(flat()), entry([1.0])) == (True, False)


def check_index_type(entry):
    assert not flat().requires_grad_().to(entry.resolve()).requires_grad


CHECKS = {
    "index-type": check_index_type,
    "compute": check_compute,
    "with-indices": check_with_indices,
    "reduce": check_reduce,
    "reduce-keeping-buffer": check_reduce,
    "view": check_view,
    "part": check_view,
    "convert": check_convert,
    "to-host": check_convert,
    "copy": check_copy,
    "detach": check_detach,
    "to-array": check_to_array,
    "discrete": check_new_tensor_without_graph,
    "create": check_new_tensor_without_graph,
    "tensor-class": check_new_tensor_without_graph,
    "in-place": check_in_place,
    "detach-in-place": check_in_place,
    "require-grad": check_require_grad,
    "gradient": check_gradient,
    "plain": check_plain,
    "is-tensor": check_is_tensor,
}


# The torch_npu package adds `npu`.
@pytest.mark.parametrize("entry", [e for e in ENTRIES if e.name != "Tensor.npu"], ids=lambda e: e.name)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_entry(entry):
    torch.manual_seed(0)
    if "*" in entry.name:
        module = pkgutil.resolve_name(entry.name.rpartition(".")[0])
        assert fnmatch.filter(dir(module), entry.last_name)
    elif any(fnmatch.fnmatchcase(entry.name, pattern) for pattern in ONLY_NAMED):
        assert callable(entry.resolve())
    else:
        CHECKS[entry.api["effect"]](entry)


def test_no_name_has_two_meanings():
    names = [entry.name for entry in ENTRIES]
    assert {name for name in names if names.count(name) > 1} == set()


def test_names_shared_with_builtin_types_need_a_known_receiver():
    shared = {f"Tensor.{name}" for kind in (str, bytes, list, dict, set, float) for name in dir(kind)}
    assert [e.name for e in ENTRIES if e.name in shared and not e.api.get("known_only")] == []


def test_a_move_to_another_device_keeps_the_graph():
    tensor = floats()
    assert depends_on(tensor.to("meta"), tensor)
