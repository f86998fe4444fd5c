def features(model, batch):
    found = {}
    model.register_forward_hook(lambda layer, args, out: found.update(last=out.detach()))
    model(batch)
    return found["last"]
