TAPS = {}


def latest(label):
    return TAPS[label][-1]


def reset():
    for label in TAPS:
        TAPS[label] = []
