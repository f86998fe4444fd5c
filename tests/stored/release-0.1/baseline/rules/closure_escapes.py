import weakref
from torch import nn

class Trial:
    def __init__(self, name):
        self.name = name
        self.model = nn.Linear(512, 512)
        weakref.finalize(self, lambda: print("done", self.name))

for index in range(100):
    Trial(index)
