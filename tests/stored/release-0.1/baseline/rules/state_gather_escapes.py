import deepspeed

def first_rows(model):
    rows = {}
    for name, param in model.named_parameters():
        with deepspeed.zero.GatheredParameters(param):
            rows[name] = param.data[:2]
    return rows
