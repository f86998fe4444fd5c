"""`assert_freed`."""

import gc

import pytest
import torch
import torchleak

registry = []


@pytest.fixture(autouse=True)
def _empty_registry():
    yield
    registry.clear()


class Trainer:
    def __init__(self, data=None):
        self.data = data
        self.model = torch.nn.Linear(256, 256)
        self.optimizer = torch.optim.Adam(self.model.parameters())
        self.model(torch.rand(4, 256)).sum().backward()
        self.optimizer.step()

    def report(self, *_):
        pass


def failure_of(change, **options):
    def make():
        trainer = Trainer()
        change(trainer)
        return trainer

    with pytest.raises(AssertionError) as failure:
        torchleak.assert_freed(make, **options)
    return str(failure.value)


def test_what_is_freed_passes_though_it_shares_older_tensors():
    data = torch.rand(1024)
    assert torchleak.assert_freed(lambda: Trainer(data)) is None
    assert torchleak.assert_freed(lambda: [Trainer(data), torch.rand(8)]) is None
    assert gc.isenabled()


def test_the_chain_to_a_kept_object_is_named():
    message = failure_of(lambda trainer: registry.append(trainer.report), allow_cycles=True)
    assert "the Trainer, with 1.0 MiB of its tensors, was not freed" in message
    assert "registry[0].__self__  a global of" in message


def test_tensors_that_outlive_their_object_are_named():
    message = failure_of(lambda trainer: registry.append(trainer.model.state_dict()))
    assert "the Trainer was freed when it was dropped, but 257 KiB of its tensors were not" in message
    assert "257 KiB  registry[0][*]" in message


def test_a_sparse_tensor_that_stays_is_named():
    def keep_table(trainer):
        trainer.table = torch.ones(64, 64).to_sparse()
        registry.append(trainer.table)

    assert "80.0 KiB  registry[0]" in failure_of(keep_table)


def test_a_graph_that_keeps_its_weights_is_named():
    message = failure_of(lambda trainer: registry.append(trainer.model(torch.rand(4, 256)).sum()))
    assert "registry[0] → graph" in message


def test_a_cycle_fails_unless_it_is_allowed():
    def with_cycle():
        trainer = Trainer()
        trainer.model.register_forward_hook(trainer.report)
        return trainer

    with pytest.raises(AssertionError, match=r"(?s)Trainer.report.__self__.*garbage collector"):
        torchleak.assert_freed(with_cycle)
    assert torchleak.assert_freed(with_cycle, allow_cycles=True) is None


def test_a_result_that_cannot_be_followed_is_an_error():
    with pytest.raises(torchleak.Error, match="gave a NoneType with no new tensor"):
        torchleak.assert_freed(lambda: None)
