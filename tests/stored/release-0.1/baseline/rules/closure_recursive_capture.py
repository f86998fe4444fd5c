def snapshot(model):
    weights = {}

    def visit(module, prefix):
        for name, param in module.named_parameters(recurse=False):
            weights[prefix + name] = param.detach().clone()
        for name, child in module.named_children():
            visit(child, prefix + name + ".")

    visit(model, "")
    return weights
