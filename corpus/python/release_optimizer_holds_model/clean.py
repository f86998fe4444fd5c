import gc

import torch
import torch.nn as nn
import torch.nn.functional as F


def main(steps):
    x = torch.rand(64, 512)
    teacher = nn.Sequential(nn.Linear(512, 1024), nn.ReLU(), nn.Linear(1024, 512))
    teacher_opt = torch.optim.Adam(teacher.parameters(), lr=1e-3)
    for _ in range(3):
        teacher_opt.zero_grad()
        F.mse_loss(teacher(x), x).backward()
        teacher_opt.step()
    with torch.no_grad():
        targets = teacher(x)

    del teacher, teacher_opt
    gc.collect()
    torch.cuda.empty_cache()

    student = nn.Linear(512, 512)
    opt = torch.optim.SGD(student.parameters(), lr=0.01)
    for step in range(steps):
        loss = F.mse_loss(student(x), targets)
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
