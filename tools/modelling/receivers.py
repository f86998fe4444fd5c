"""Decides what the name of a method or attribute tells about a value of unknown type.

No run can show this: it depends on what else in the world has the name.
"""

from modelling.entries import Model, Name


def words(text: str) -> set[str]:
    return set(text.split())


BUILT_IN = {name for kind in (str, bytes, list, dict, set, float) for name in dir(kind)}
# pandas, NumPy, images, queues, queries or ordinary classes use these for something else.
COMMON = words("""
    adjoint aminmax angle apply_ bernoulli cdf coalesce conj corrcoef cov cummax cummin dequantize diff
    equal fill fix frac greater histogram icdf less map_ mode new perplexity positive put quantile remainder
    rename renorm resize sample select set_ sign take to_dense to_sparse unique
""")
# Nothing but a tensor has these.
PROVING = words("""
    data_ptr element_size expand_as is_contiguous is_cuda is_leaf ndimension nelement numel permute
    storage_offset unsqueeze view_as
""")
# Arrays have them too, and with the same meaning.
OF_ANY_ARRAY = words("""
    T device dim dtype get_device is_complex is_floating_point is_sparse item mT ndim shape size stride
    tolist
""")
# A model's output is taken for a tensor, but may be a dict or have fields of these names.
LEFT_OUT = {"index", "indices", "mode", "name", "values"}


def proves_receiver(name: Name, model: Model) -> bool:
    return name.text in PROVING or (model.effect == "in-place" and name.text not in COMMON)


def needs_known_receiver(name: Name, model: Model) -> bool:
    if name.text in PROVING | OF_ANY_ARRAY:
        return False
    return name.kind == "attributes" or model.effect == "plain" or name.text in BUILT_IN | COMMON
