import torch
import torch.nn as nn


class Engine:
    def __init__(self):
        self.embed = nn.Embedding(100, 256)
        self.head = nn.Linear(256, 100)
        self.prompts = {}
        self.states = {}
        self.generated = {}

    @torch.no_grad()
    def add_request(self, request_id, prompt):
        self.prompts[request_id] = prompt
        self.states[request_id] = self.embed(prompt)  # leak
        self.generated[request_id] = []

    @torch.no_grad()
    def decode(self, request_id):
        logits = self.head(self.states[request_id].mean(0))
        logits[self.prompts[request_id][-1]] -= 1.0
        self.generated[request_id].append(torch.multinomial(logits.softmax(0), 1).item())

    def finish(self, request_id):
        del self.prompts[request_id]
        return self.generated.pop(request_id)


def main(steps):
    engine = Engine()
    for number in range(steps):
        request_id = f"request-{number}"
        engine.add_request(request_id, torch.randint(100, (1024,)))
        for _ in range(3):
            engine.decode(request_id)
        engine.finish(request_id)


if __name__ == "__main__":
    main(20)
