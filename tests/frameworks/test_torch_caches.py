"""With --native, what torch's libraries keep is named by its function."""


def test_the_profiler_keeps_every_event(project, jobs):
    program = """
        import torch

        model = torch.nn.Sequential(*(torch.nn.Linear(16, 16) for _ in range(8)))
        with torch.profiler.profile(record_shapes=True):
            for step in range(200):
                model(torch.rand(4, 16)).sum().backward()
    """
    project.write("train.py", program)
    largest = jobs.process("--native")["allocations"][0]
    assert "libtorch_cpu.so (torch::profiler::" in largest["path"]
    assert largest["caller"] == {"path": "train.py", "line": 6}


def test_a_transformer_keeps_nothing(project, jobs):
    program = """
        import torch

        model = torch.nn.TransformerEncoderLayer(32, 4, 64)
        optimizer = torch.optim.AdamW(model.parameters())
        for step in range(50):
            optimizer.zero_grad()
            model(torch.rand(8, 2, 32)).sum().backward()
            optimizer.step()
    """
    project.write("train.py", program)
    assert jobs.process("--native")["status"] == "no-growth"
