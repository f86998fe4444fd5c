import lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Regressor(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(32, 512), nn.ReLU(), nn.Linear(512, 256))

    def training_step(self, batch, _):
        prediction = self.net(batch[0])
        return {"loss": prediction.pow(2).mean(), "prediction": prediction.detach()}

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


class Spread(L.Callback):
    def __init__(self):
        self.state = {"epochs": 0, "predictions": []}

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        self.state["predictions"].append(outputs["prediction"].cpu())

    def on_train_epoch_end(self, trainer, module):
        self.state["epochs"] += 1
        module.log("spread", torch.cat(self.state["predictions"]).std())


trainer = L.Trainer(max_epochs=8, accelerator="cpu", logger=False, enable_checkpointing=False,
                    enable_progress_bar=False, callbacks=[Spread()])
trainer.fit(Regressor(), DataLoader(TensorDataset(torch.randn(1024, 32)), batch_size=256))
