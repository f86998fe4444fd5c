import time


class BaseTrainer:
    def __init__(self):
        self.steps = 0
        self.history = []

    def fit(self, steps, profiler):
        for self.steps in range(steps):
            began = time.time()
            self.history.insert(0, self.step())
            profiler.tick(time.time() - began)
        print("last step:", self.history[0]["step"])
