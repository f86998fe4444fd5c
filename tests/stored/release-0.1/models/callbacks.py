import acme
import torch

model = torch.nn.Linear(64, 64)
by_evaluation, by_training, by_observer = [], [], []


class Evaluation(acme.Evaluation):
    def on_batch(self, batch):
        by_evaluation.append(model(batch))  # tensor-cache-grows: unbounded


class Training(acme.Training):
    def on_batch(self, batch):
        loss = model(batch).pow(2).sum()
        by_training.append(loss)  # graph-accumulates: graph-only
        return loss


class Observer(acme.Observer):
    def on_output(self, output):
        by_observer.append(output)  # graph-accumulates: graph-only
