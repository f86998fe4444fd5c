"""Real libraries keep what keepers.toml says they keep, and let go when it says they do."""

import contextlib
import fnmatch
import gc
import importlib
import inspect
import itertools
import os
import pkgutil
import subprocess
import sys
import weakref
from unittest import mock

import accelerate
import datasets
import lightning
import matplotlib.pyplot as plt
import pytest
import tomllib
import torch
import torchmetrics
import transformers
import trl
from modelling.model_files import FOLDER
from modelling.torchmetrics_library import KNOWN
from torch.utils._pytree import tree_leaves
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

pytestmark = pytest.mark.filterwarnings("ignore")

FILES = [tomllib.loads(path.read_text()) for path in sorted(FOLDER.glob("*.toml"))]
KEEPERS = [keeper for file in FILES for keeper in file.get("keeper", [])]
REEXPORTS = [reexport for file in FILES for reexport in file.get("reexport", [])]
STEPS = 3


def cases(keeps, *keys):
    """Each function of that kind, combined with each of its entry's values for those keys."""
    return [
        values if keys else values[0]
        for keeper in KEEPERS
        if keeper["keeps"] == keeps
        for values in itertools.product(*(keeper.get(key, []) for key in ("functions", *keys)))
    ]


def keeper_of(name):
    """Looks the name up as the analysis does."""
    module, _, last = name.rpartition(".")
    packages = [
        it["package"] for it in REEXPORTS if any(fnmatch.fnmatchcase(module, p) for p in it["modules"])
    ]
    names = [name, *(f"{package}.{last}" for package in packages)]
    return next((keeper for each in names for keeper in KEEPERS if each in keeper["functions"]), None)


def alive(references):
    gc.collect()
    return sum(reference() is not None for reference in references)


def watched(value, references):
    references.append(weakref.ref(value))
    return value


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """Each collection would otherwise walk all that the imports made."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="module", autouse=True)
def offline():
    """TRL's trainers would report their use to the Hub."""
    with mock.patch.multiple("huggingface_hub.constants", HF_HUB_OFFLINE=True, HF_HUB_DISABLE_TELEMETRY=True):
        yield


def test_every_kind_of_keeper_is_measured():
    kinds = {"items", "results", "arguments", "batches", "events", "predictions", "outputs", "itself"}
    assert {keeper["keeps"] for keeper in KEEPERS} == kinds


# Iterators


def repeat(loader):
    while True:
        yield from loader


def batches_kept_by(function):
    references = []
    loader = DataLoader(range(STEPS), collate_fn=lambda rows: watched(torch.tensor(rows), references))
    batches = function(loader)
    for _ in range(2 * STEPS):
        next(batches)
    return alive(references)


@pytest.mark.parametrize("name", cases("items"))
def test_an_iterator_keeps_its_first_pass(name):
    assert batches_kept_by(pkgutil.resolve_name(name)) == STEPS


def test_a_generator_keeps_no_batch():
    assert batches_kept_by(repeat) == 0


# Figures

FIGURE_ARGUMENTS = {"subplot_mosaic": ["a"], "matshow": [[[1]]]}


@pytest.fixture
def figures_kept(tmp_path):
    plt.switch_backend("agg")
    writer = SummaryWriter(tmp_path)
    releases = {
        "add_figure": lambda: writer.add_figure("figure", plt.gcf()),
        "clf": plt.clf,
        "close": plt.close,
        "show": plt.show,
    }

    def count(name, release=None, **options):
        function, references = pkgutil.resolve_name(name), []
        for _ in range(STEPS):
            function(*FIGURE_ARGUMENTS.get(function.__name__, []), **options)
            watched(plt.gcf(), references)
            if release:
                releases[release]()
        gc.collect()
        return len({reference() for reference in references} - {None})

    yield count
    plt.close("all")
    writer.close()


@pytest.mark.parametrize("name", cases("results"))
def test_pyplot_keeps_every_figure(figures_kept, name):
    assert figures_kept(name) == STEPS


@pytest.mark.parametrize(("name", "release"), cases("results", "releases"))
def test_a_release_frees_the_figure(figures_kept, name, release):
    # `show` is listed for the back ends that have a display.
    assert figures_kept(name, release) == (STEPS if release == "show" else 0)


def test_a_cleared_figure_is_kept(figures_kept):
    assert figures_kept("matplotlib.pyplot.figure", "clf") == STEPS
    assert "clf" not in keeper_of("matplotlib.pyplot.figure")["releases"]


@pytest.mark.parametrize(("name", "keyword"), cases("results", "unless"))
def test_a_numbered_figure_is_reused(figures_kept, name, keyword):
    # `subplots` refuses a figure that it may not clear.
    clear = {"clear": True} if keyword == "num" else {}
    assert figures_kept(name, **{keyword: 1}, **clear) == 1


# Accelerate


def optimizer():
    return torch.optim.SGD(torch.nn.Linear(1, 1).parameters())


PREPARED = {
    "prepare": lambda: torch.nn.Linear(1, 1),
    "prepare_data_loader": lambda: DataLoader(torch.ones(2)),
    "prepare_model": lambda: torch.nn.Linear(1, 1),
    "prepare_optimizer": optimizer,
    "prepare_scheduler": lambda: torch.optim.lr_scheduler.StepLR(optimizer(), 1),
}


@pytest.mark.parametrize(("name", "method", "release"), cases("arguments", "methods", "releases"))
def test_an_accelerator_keeps_what_it_prepared_until_a_release(name, method, release):
    accelerator, references = pkgutil.resolve_name(name)(cpu=True), []
    for _ in range(STEPS):
        watched(getattr(accelerator, method)(PREPARED[method]()), references)
    assert alive(references) == STEPS
    getattr(accelerator, release)()
    assert alive(references) == 0


def test_free_memory_drops_a_model_in_use_from_checkpoints(tmp_path):
    accelerator = accelerate.Accelerator(cpu=True)
    _model = accelerator.prepare(torch.nn.Linear(1, 1))
    assert list(accelerator.save_state(tmp_path / "before").glob("model*"))
    accelerator.free_memory()
    assert not list(accelerator.save_state(tmp_path / "after").glob("model*"))


def test_free_memory_restarts_gradient_accumulation():
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2)
    model = accelerator.prepare(torch.nn.Linear(1, 1))

    def synchronizes():
        with accelerator.accumulate(model):
            return accelerator.sync_gradients

    assert [synchronizes(), synchronizes(), synchronizes()] == [False, True, False]
    accelerator.free_memory()
    assert not synchronizes()


# torchmetrics

# They download a network that cannot be replaced by a small one.
NEED_WEIGHTS = {
    "ARNIQA",
    "CLIPImageQualityAssessment",
    "CLIPScore",
    "DeepImageStructureAndTextureSimilarity",
    "DeepNoiseSuppressionMeanOpinionScore",
    "LearnedPerceptualImagePatchSimilarity",
    "NonIntrusiveSpeechQualityAssessment",
    "PerceptualPathLength",
}
# They keep a few scores for each image or sentence.
KEEP_ONLY_SCORES = {"DiceScore", "ExtendedEditDistance", "ROUGEScore", "VisualInformationFidelity"}


def metric_classes():
    """Each public class under the name of the module that defines it."""
    for module in pkgutil.walk_packages(torchmetrics.__path__, "torchmetrics."):
        if any(part in module.name for part in ("._", ".functional", ".utilities", ".wrappers")):
            continue
        for name, kind in inspect.getmembers(importlib.import_module(module.name), inspect.isclass):
            if issubclass(kind, torchmetrics.Metric) and kind.__module__ == module.name and name[0] != "_":
                yield f"{module.name}.{name}", kind


METRICS = dict(metric_classes())


def import_names(name):
    _, domain, *_, last = name.split(".")
    return {name, f"torchmetrics.{domain}.{last}", *[f"torchmetrics.{last}"] * hasattr(torchmetrics, last)}


def metric_cases(*keys):
    """As `cases`, with one name for each class."""
    keepers = {name: keeper for name in METRICS if (keeper := keeper_of(name))}
    return [
        (name, *values)
        for name, keeper in keepers.items()
        for values in itertools.product(*(keeper.get(key, []) for key in keys))
    ]


def batches(size):
    """Arguments for `update`. A metric is given the first that it accepts."""
    torch.manual_seed(0)
    scores, rows, images = torch.rand(size), torch.rand(size, 3), torch.rand(size, 3, 48, 48)
    labels, classes = torch.arange(size) % 2, torch.arange(size) % 3
    boxes = [{"boxes": torch.tensor([[0.0, 0, 2, 2]] * size), "scores": scores, "labels": labels}]
    return [
        (scores, labels),
        (rows.softmax(1), classes),
        (rows, labels[:, None].repeat(1, 3)),
        (scores, scores),
        (rows, rows),
        (scores,),
        (classes, classes),
        (scores, labels, classes),
        (scores, labels, labels),
        (labels[:, None].repeat(1, 3),),
        (rows, True),
        (boxes, boxes),
        (["a b"] * size, ["a a"] * size),
        (images[:, 0], images[:, 1]),
        (images, images),
        (images[:, :1], images[:, :1]),
        (images,),
        (images, {"ms": images[..., :16, :16], "pan": images}),
        (torch.ones(size, 4, 4, 2, dtype=torch.long),) * 2,
        (torch.rand(size, 1, 192, 192),) * 2,
    ]


class Features(torch.nn.Identity):
    num_features = 3


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b"]
    sizes = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    sizes["vocab_size"] = len(words)
    transformers.BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(folder)
    transformers.BertForMaskedLM(transformers.BertConfig(**sizes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def make_metric(language_model):
    """Leaves the defaults alone, but for those that would download a network."""
    required = KNOWN | {"mouth_map": [0], "things": {1}, "stuffs": {2}}
    always = {"feature": Features(), "model_name_or_path": language_model, "max_length": 8, "num_classes": 3}

    def make(name, **options):
        kind = METRICS[name]
        parameters = inspect.signature(kind.__new__ if "__new__" in vars(kind) else kind.__init__).parameters
        needed = {key for key, each in parameters.items() if each.default is each.empty}
        known = {key: required[key] for key in needed & required.keys()}
        return kind(**known | {key: always[key] for key in parameters.keys() & always.keys()} | options)

    return make


def computes_from_one_batch(name):
    """These distances need both real and fake images, so they cannot be called."""
    return not name.endswith("InceptionDistance")


def state_size(metric):
    return sum(leaf.numel() for leaf in tree_leaves(metric.metric_state) if torch.is_tensor(leaf))


SMALL, LARGE = batches(6), batches(12)


def growth(metric, batch, method="update"):
    """What a second call adds to the state."""
    metric.update(*batch)
    before = state_size(metric)
    getattr(metric, method)(*batch)
    return state_size(metric) - before


@pytest.fixture(scope="module")
def suitable(make_metric):
    """The index of a batch for each metric that can be made and updated here."""

    def find(name):
        for index, batch in enumerate(SMALL):
            with contextlib.suppress(Exception):
                metric = make_metric(name)
                metric.update(*batch)
                # Some that keep their input check it only now.
                if keeper_of(name) and computes_from_one_batch(name):
                    metric.compute()
                return index
        return None

    found = {name: find(name) for name, kind in METRICS.items() if kind.__name__ not in NEED_WEIGHTS}
    return {name: index for name, index in found.items() if index is not None}


def test_the_listed_metrics_are_those_that_grow_with_the_batch(make_metric, suitable):
    assert len(suitable) > 0.85 * len(METRICS)
    growing = {
        name
        for name, index in suitable.items()
        if growth(make_metric(name), LARGE[index]) > growth(make_metric(name), SMALL[index])
        and METRICS[name].__name__ not in KEEP_ONLY_SCORES
    }
    expected = {each for name in growing for each in import_names(name)}
    assert {each for name in METRICS for each in import_names(name) if keeper_of(each)} == expected
    assert set(cases("batches")) <= expected


@pytest.mark.parametrize(("name", "release"), metric_cases("releases"))
def test_a_metric_grows_until_a_release(make_metric, suitable, name, release):
    metric, batch = make_metric(name), SMALL[suitable[name]]
    for method in keeper_of(name)["methods"] if computes_from_one_batch(name) else ["update"]:
        assert growth(metric, batch, method) > 0, method
    getattr(metric, release)()
    assert state_size(metric) == 0


@pytest.mark.parametrize(("name", "keyword"), metric_cases("unless"))
def test_a_keyword_bounds_a_metric(make_metric, suitable, name, keyword):
    assert growth(make_metric(name, **{keyword: 5}), SMALL[suitable[name]]) == 0


def test_computing_a_metric_is_no_release():
    metric = torchmetrics.AUROC("binary")
    metric.update(*SMALL[0])
    before = state_size(metric)
    metric.compute()
    assert state_size(metric) == before


# Profilers

BOUNDS = {"schedule": torch.profiler.schedule(wait=1, warmup=1, active=3, repeat=1), "enabled": False}


def run_steps(name, profiler, steps):
    for _ in range(steps):
        torch.ones(1).neg()
        for method in keeper_of(name).get("steps", []):
            getattr(profiler, method)()


def steps_recorded(profiler):
    events = profiler.events() if hasattr(profiler, "events") else profiler.function_events
    return sum(event.name == "aten::neg" for event in events or [])


@pytest.mark.parametrize("name", cases("events"))
def test_a_profiler_records_every_step_while_open(name):
    with pkgutil.resolve_name(name)() as profiler:
        run_steps(name, profiler, 20)
    run_steps(name, profiler, 1)
    assert steps_recorded(profiler) == 20


@pytest.mark.parametrize(("name", "method", "release"), cases("events", "methods", "releases"))
def test_a_profiler_records_every_step_until_a_release(name, method, release):
    profiler = pkgutil.resolve_name(name)()
    getattr(profiler, method)()
    run_steps(name, profiler, 20)
    getattr(profiler, release)()
    run_steps(name, profiler, 1)
    assert steps_recorded(profiler) == 20


@pytest.mark.parametrize(("name", "keyword"), cases("events", "unless"))
def test_a_keyword_bounds_a_profiler(name, keyword):
    profiler = pkgutil.resolve_name(name)(**{keyword: BOUNDS[keyword]})
    with profiler:
        run_steps(name, profiler, 20)
    assert not getattr(profiler, "enabled", True) or steps_recorded(profiler) == 3


def test_a_schedule_needs_steps():
    with torch.profiler.profile(schedule=torch.profiler.schedule(wait=0, warmup=0, active=3)) as profiler:
        for _ in range(20):
            torch.ones(1).neg()
    assert steps_recorded(profiler) == 20


# Lightning


class Prediction:
    """Stands in for a tensor on an accelerator: Lightning moves whatever has a `to`."""

    def __init__(self, device, references):
        self.device, self.references = device, references
        watched(self, references)

    def to(self, device):
        return Prediction(str(device), self.references)


def predictions_kept(name, method, step, callbacks=(), **options):
    """The devices of the predictions that are alive when the step after them begins."""
    package = lightning if name.startswith("lightning") else importlib.import_module("pytorch_lightning")
    references, devices = [], []

    def predict(*_):
        gc.collect()
        devices[:] = [reference().device for reference in references if reference()]
        return Prediction("cuda", references)

    module = type("Model", (package.LightningModule,), {step: predict})()
    trainer = pkgutil.resolve_name(name)(
        accelerator="cpu", logger=False, enable_progress_bar=False, callbacks=list(callbacks)
    )
    getattr(trainer, method)(module, DataLoader(range(STEPS + 1)), **options)
    return devices


@pytest.mark.parametrize(("name", "method", "step"), cases("predictions", "methods", "steps"))
def test_a_trainer_keeps_predictions_on_the_host(name, method, step):
    assert predictions_kept(name, method, step) == ["cpu"] * STEPS
    keeper = keeper_of(name)
    option = eval(f"dict({keeper['option']})")
    assert list(option) == keeper["unless"]
    assert predictions_kept(name, method, step, **option) == []


@pytest.mark.parametrize(("interval", "kept"), [("batch", 0), ("epoch", STEPS)])
def test_the_option_takes_nothing_from_a_prediction_writer(interval, kept):
    written = []

    class Writer(lightning.pytorch.callbacks.BasePredictionWriter):
        def write_on_batch_end(self, trainer, module, prediction, *_):
            written.append(prediction.device)

        def write_on_epoch_end(self, trainer, module, predictions, *_):
            written.extend(prediction.device for prediction in predictions)

    arguments = ("lightning.Trainer", "predict", "predict_step", [Writer(interval)])
    assert len(predictions_kept(*arguments, return_predictions=False)) == kept
    assert len(written) == STEPS + 1


# Transformers and TRL

ROWS, TOKENS, VOCABULARY = 6, 4, 7


@pytest.fixture
def gathered(language_model, tmp_path, monkeypatch):
    """Evaluates a model, and returns the size of the largest tensor that the trainer built up."""
    sizes = [0]
    container = transformers.trainer_pt_utils.EvalLoopContainer
    add = container.add

    def measuring_add(self, tensors):
        add(self, tensors)
        sizes.extend(tensor.numel() for tensor in tree_leaves(self.tensors))

    monkeypatch.setattr(container, "add", measuring_add)

    def evaluate(name, keywords, **settings):
        known = {
            "compute_metrics": lambda predictions, compute_result=True: {},
            "preprocess_logits_for_metrics": lambda logits, labels: logits.argmax(-1),
        }
        config = transformers.GPT2Config(vocab_size=VOCABULARY, n_embd=4, n_layer=1, n_head=1)
        rows = datasets.Dataset.from_list([dict.fromkeys(["input_ids", "labels"], [5] * TOKENS)] * ROWS)
        arguments = trl.SFTConfig if name.startswith("trl") else transformers.TrainingArguments
        pkgutil.resolve_name(name)(
            transformers.GPT2LMHeadModel(config),
            arguments(str(tmp_path), use_cpu=True, bf16=False, per_device_eval_batch_size=1, **settings),
            train_dataset=rows,
            eval_dataset=rows,
            processing_class=transformers.AutoTokenizer.from_pretrained(language_model, eos_token="[SEP]"),
            **{keyword: known[keyword] for keyword in keywords},
        ).evaluate()
        return max(sizes)

    return evaluate


@pytest.mark.parametrize("name", cases("outputs"))
def test_a_trainer_gathers_all_logits(gathered, name):
    assert gathered(name, keeper_of(name)["needs"]) == ROWS * TOKENS * VOCABULARY


@pytest.mark.parametrize(("name", "keyword"), cases("outputs", "needs"))
def test_a_trainer_gathers_only_losses_without_metrics(gathered, name, keyword):
    assert gathered(name, set(keeper_of(name)["needs"]) - {keyword}) == ROWS


@pytest.mark.parametrize(("name", "keyword"), cases("outputs", "unless"))
def test_an_option_of_a_trainer_or_its_arguments_stops_the_gathering(gathered, name, keyword):
    needs = keeper_of(name)["needs"]
    if hasattr(transformers.TrainingArguments, keyword):
        assert gathered(name, needs, **{keyword: True}) == ROWS
    else:
        assert gathered(name, [*needs, keyword]) == ROWS * TOKENS


# Models that a release does not free

ENGINE = """
import gc, pkgutil, sys, weakref, torch
name, stage, release, store = sys.argv[1:]
torch.distributed.init_process_group("gloo", f"file://{store}", rank=0, world_size=1)
model = torch.nn.Linear(8, 8)
engine = pkgutil.resolve_name(name)(
    model=model,
    optimizer=torch.optim.Adam(model.parameters()),
    config={"train_batch_size": 1, "zero_optimization": {"stage": int(stage)}},
)[0]
engine.backward(engine(torch.rand(1, 8)).sum())
engine.step()
weight = weakref.ref(model.weight)
if release:
    getattr(engine, release)()
del engine, model
gc.collect()
gc.collect()
print("freed" if weight() is None else "alive")
"""


def fate_of_an_engine(folder, name, stage, release=""):
    """In a process of its own, since an engine starts a process group."""
    command = [sys.executable, "-c", ENGINE, name, str(stage), release, str(folder / "store")]
    environment = {**os.environ, "RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return next(line for line in done.stdout.splitlines() if line in ("freed", "alive"))


@pytest.mark.parametrize("stage", [1, 3])
@pytest.mark.parametrize("name", cases("itself"))
def test_a_zero_engine_outlives_its_names(tmp_path, name, stage):
    assert fate_of_an_engine(tmp_path, name, stage) == "alive"


@pytest.mark.parametrize(("name", "release"), cases("itself", "releases"))
def test_a_release_frees_a_zero_engine(tmp_path, name, release):
    assert fate_of_an_engine(tmp_path, name, 2, release) == "freed"


@pytest.mark.parametrize("is_spread", [False, True])
def test_only_a_spread_model_waits_for_a_collection(tmp_path, is_spread):
    config = transformers.GPT2Config(vocab_size=64, n_embd=64, n_layer=4, n_head=1)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    limits = {"max_memory": {"cpu": 600_000}, "offload_folder": tmp_path / "disk"} if is_spread else {}
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, device_map="auto", **limits)
    gc.collect()
    reference = weakref.ref(model)
    del model
    assert (reference() is not None) == is_spread
    assert alive([reference]) == 0
