"""Real trainers call the modelled methods in the gradient mode and with the arguments that models say."""

import fnmatch

import lightning
import pytest
import torch
import torchmetrics
import transformers
from modelling.model_files import ModelFiles

pytestmark = pytest.mark.filterwarnings("ignore")


def callbacks_of(base):
    callbacks = ModelFiles.in_folder().callbacks
    fitting = [each for each in callbacks if any(fnmatch.fnmatchcase(base, it) for it in each["bases"])]
    return {method: callback for callback in fitting for method in callback["methods"]}


def observing(kind, methods, calls):
    """A subclass that notes the gradient mode and the first argument of each of those methods."""

    def override(name):
        def method(self, *arguments, **options):
            calls.setdefault(name, set()).add((torch.is_grad_enabled(), type(next(iter(arguments), None))))
            return getattr(kind, name)(self, *arguments, **options)

        return method

    return type("Observed", (kind,), {name: override(name) for name in methods if hasattr(kind, name)})


def assert_modes_agree(calls, callbacks):
    modes = {name: {mode for mode, _ in seen} for name, seen in calls.items()}
    assert modes == {name: {callbacks[name].get("gradients", True)} for name in calls}


def test_a_transformers_trainer(tmp_path):
    callbacks, calls = callbacks_of("transformers.Trainer"), {}
    config = transformers.GPT2Config(vocab_size=8, n_embd=8, n_layer=1, n_head=1)
    model = transformers.GPT2LMHeadModel(config)
    rows = [{"input_ids": torch.arange(4), "labels": torch.arange(4)}] * 4
    arguments = transformers.TrainingArguments(tmp_path, max_steps=2, use_cpu=True, save_strategy="no")
    trainer = observing(transformers.Trainer, callbacks, calls)(model, arguments, train_dataset=rows)
    trainer.train()
    in_training = {name: set(seen) for name, seen in calls.items()}
    trainer.evaluate(rows)
    assert calls.keys() == callbacks.keys()
    # The base `prediction_step` calls `compute_loss` too, without gradients.
    assert_modes_agree(calls | in_training, callbacks)
    assert all(callback["takes_model"] for callback in callbacks.values())
    assert {first for seen in calls.values() for _, first in seen} == {type(model)}


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def training_step(self, batch, index):
        loss = self.layer(batch).square().mean()
        self.log("loss", loss)
        return loss

    def validation_step(self, batch, index):
        return self.layer(batch)

    test_step = predict_step = validation_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def test_a_lightning_trainer(tmp_path):
    callbacks, calls = callbacks_of("lightning.LightningModule"), {}
    module = observing(Regression, callbacks, calls)()
    loader = torch.utils.data.DataLoader(torch.rand(4, 4), batch_size=2)
    trainer = lightning.Trainer(
        accelerator="cpu", max_epochs=1, default_root_dir=tmp_path, logger=False, enable_checkpointing=False
    )
    trainer.fit(module, loader, loader)
    assert not trainer.callback_metrics["loss"].requires_grad
    trainer.test(module, loader)
    trainer.predict(module, loader)
    # Lightning 2 dropped these.
    assert callbacks.keys() - calls.keys() == {"test_epoch_end", "validation_epoch_end"}
    assert_modes_agree(calls, callbacks)


def test_a_metric_is_updated_without_gradients_when_called_directly():
    wrapped = {name: it for name, it in callbacks_of("torchmetrics.Metric").items() if it.get("wrapped")}
    calls = {}
    observing(torchmetrics.SumMetric, wrapped, calls)().update(torch.ones(1, requires_grad=True))
    assert calls.keys() == {"update"}
    assert_modes_agree(calls, wrapped)
