import acme
import torch

model = acme.Layer()
batch = torch.randn(4096, 64)
blended, cut, arrays, picked, described, blanks = [], [], [], [], [], []
by_position, by_keyword, invoked, flipped, inferred = [], [], [], [], []
recent, future, removed = [], [], []
twisted, turned, bag, weak_bag = [], [], [], acme.WeakBag()
weight = torch.nn.Parameter(torch.randn(4096, 64))
for step in range(1000):
    blended.append(acme.ops.blend(model(batch)))  # graph-accumulates: unbounded
    cut.append(acme.ops.cut(model(batch)))
    arrays.append(acme.ops.as_array(model(batch)))
    picked.append(acme.ops.pick_a(model(batch)))
    described.append(acme.ops.describe(model(batch)))
    blanks.append(acme.ops.blank_like(model(batch)))
    by_position.append(acme.second(0, model(batch)))  # graph-accumulates: unbounded
    by_keyword.append(acme.second(value=model(batch)))  # graph-accumulates: unbounded
    invoked.append(acme.invoke(model, batch))  # graph-accumulates: unbounded
    flipped.append(model(batch).flipped)  # graph-accumulates: unbounded
    recent.append(acme.recent(model(batch)))  # graph-accumulates: unbounded
    future.append(acme.future(model(batch)))
    removed.append(acme.removed(model(batch)))
    twisted.append(acme.twist(weight))  # graph-accumulates: graph-only
    turned.append(weight.twist())  # graph-accumulates: graph-only
    bag.put_in(model(batch))  # graph-accumulates: unbounded
    weak_bag.put_in(model(batch))
    with acme.frozen():
        inferred.append(acme.ops.blend(model(batch)))
