"""Decides what the name of a method or attribute tells about a value of unknown type.

No run can show this: it depends on what else in the world has the name.
"""

from modelling.entries import Model, Name

BUILT_IN = {name for kind in (str, bytes, list, dict, set, float) for name in dir(kind)}
# pandas, NumPy, images, queues, queries or ordinary classes use these for something else.
COMMON = {
    *"adjoint aminmax angle apply_ bernoulli cdf coalesce conj corrcoef cov cummax cummin dequantize diff".split(),
    *"equal fill fix frac greater histogram icdf less map_ mode new perplexity positive put quantile".split(),
    *"remainder rename renorm resize sample select set_ sign take to_dense to_sparse unique".split(),
}
# Nothing but a tensor has these.
PROVING = {
    *"data_ptr element_size expand_as is_contiguous is_cuda is_leaf ndimension nelement numel permute".split(),
    *"storage_offset unsqueeze view_as".split(),
}
# Arrays have them too, and with the same meaning.
OF_ANY_ARRAY = {
    *"T device dim dtype get_device is_complex is_floating_point is_sparse item mT ndim shape size".split(),
    *"stride tolist".split(),
}
# A model's output is taken for a tensor, but may be a dict or have fields of these names.
LEFT_OUT = {"index", "indices", "mode", "name", "values"}


def proves_receiver(name: Name, model: Model) -> bool:
    return name.text in PROVING or (model.effect == "in-place" and name.text not in COMMON)


def needs_known_receiver(name: Name, model: Model) -> bool:
    if name.text in PROVING | OF_ANY_ARRAY:
        return False
    return name.kind == "attributes" or model.effect == "plain" or name.text in BUILT_IN | COMMON
