"""Train a network and run it, on a CUDA GPU when there is one."""

import copy
import logging
import math
import time
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from airops_pipeline.taxi.network.arrays import Array, FlowWindows
from airops_pipeline.taxi.network.batches import Feed, WindowFeed
from airops_pipeline.taxi.network.loss import flow_losses, total_loss
from airops_pipeline.taxi.network.model import TaxiNetwork

log = logging.getLogger(__name__)

PATIENCE = 3  # epochs with no better validation error before training stops,
PATIENT_STEPS = 150  # and as many steps: an epoch of a small log has only a few
LEAST_GAIN = 0.001  # of the error: an epoch that saves less is not better
LOG_EVERY_S = 5.0  # quicker epochs are logged only for debugging
AVERAGED_SHARE = 0.25  # the weights that are kept average about this last share of the steps
PEER_RATE = 5.0  # times the learning rate: the peers' layers are small, and far from the loss
FLOW_RATE = 3.0  # likewise for the flow modules when they join a warmed-up ensemble,
SETTLED_RATE = 0.15  # which by then has little left to learn
FORECAST_WINDOWS, FORECAST_RATE = 32, 1e-2  # a step of the forecaster's own warm-up
# In prediction, flights at a time, times the hidden size. On a CPU their link states should stay
# in the cache.
PREDICTED_AT_ONCE = {"cpu": 2**12, "cuda": 2**18}
FORECAST_AT_ONCE = 64  # windows


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass
class Progress:
    losses: list[float] = field(default_factory=list)
    validation_mae_s: list[float] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        """Counted from 1. With no validation it is the last."""
        errors, best = self.validation_mae_s, 0
        for epoch, error in enumerate(errors):
            if error < errors[best] * (1 - LEAST_GAIN):
                best = epoch
        return best + 1 if errors else len(self.losses)

    def line(self, epochs: int) -> str:
        done, loss = len(self.losses), f"loss {self.losses[-1]:.4f}"
        if not self.validation_mae_s:
            return f"{done} of {epochs}: {loss}"
        return f"{done}: {loss}, validation MAE {self.validation_mae_s[-1]:.1f} s"


class Trainer:
    """Steps of Adam on a copy of a network. The network itself follows as a running average."""

    def __init__(self, network: TaxiNetwork, feed: Feed, *, flows: bool, seed: int) -> None:
        self.network, self.feed, self.flows = network.to(feed.device), feed, flows
        self.learner = copy.deepcopy(network).train()
        self.optimiser = _optimiser(self.learner, flows)
        self.quantiles = torch.tensor(network.design.quantiles, device=feed.device)
        self.random, self.steps = np.random.default_rng(seed), 0
        self.kept = list(network.state_dict().values())
        self.latest = list(self.learner.state_dict().values())

    def epoch(self, rows: Array, most_steps: int | None = None) -> float:
        """One pass, or its first steps. Only its mean loss is fetched from the device."""
        size = self.network.design.batch_flights
        if self.flows:
            batches = self.feed.cut(rows, size, self.random)
        else:
            batches = np.array_split(self.random.permutation(rows), math.ceil(len(rows) / size))
        loss = torch.stack([self._step(batch) for batch in batches[:most_steps]]).mean().item()
        if not math.isfinite(loss):
            raise FloatingPointError(f"After {self.steps} steps the loss is not a number.")
        return loss

    def mae_s(self, rows: Array) -> float:
        estimate = middle(predict(self.network, self.feed, rows, flows=self.flows))
        return float(np.abs(estimate - self.feed.examples.taxi_s[rows]).mean())

    def _step(self, rows: Array) -> Tensor:
        batch = self.feed.batch(rows, flows=self.flows)
        with _mixed_precision(self.feed.device):
            loss = total_loss(self.learner(batch), batch, self.network.design, self.quantiles)
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        self.optimiser.step()
        decay = 1 - 1 / (1 + AVERAGED_SHARE * self.steps)
        get_ema_multi_avg_fn(decay)(self.kept, self.latest, self.steps)  # type: ignore[no-untyped-call]
        self.steps += 1
        return loss.detach()


def fit(trainer: Trainer, rows: Array, epochs: int, validation: Array | None = None) -> Progress:
    """Train for some epochs. With validation rows, stop early and keep the best epoch."""
    network, progress, best = trainer.network, Progress(), None
    told = time.monotonic()
    for epoch in range(1, epochs + 1):
        progress.losses.append(trainer.epoch(rows))
        if validation is not None:
            progress.validation_mae_s.append(trainer.mae_s(validation))
            if progress.best_epoch == epoch:
                best = copy.deepcopy(network.state_dict())
        is_due = time.monotonic() - told >= LOG_EVERY_S
        told = time.monotonic() if is_due else told
        stage = "Epoch" if trainer.flows else "Warm-up epoch"
        log.log(logging.INFO if is_due else logging.DEBUG, "%s %s", stage, progress.line(epochs))
        waited = epoch - progress.best_epoch
        if waited >= PATIENCE and waited * trainer.steps / epoch >= PATIENT_STEPS:
            break
    if best:
        network.load_state_dict(best)
    return progress


def warm_up_forecaster(network: TaxiNetwork, feed: Feed, steps: int, seed: int) -> None:
    """Teach the forecaster its own two tasks alone, which needs no link states."""
    forecaster, known = network.flow_modules.forecaster, feed.examples.windows.future_known
    if forecaster is None or not known.any():
        return
    optimiser = torch.optim.Adam(forecaster.parameters(), fused=True)
    draws = np.random.default_rng(seed).choice(np.flatnonzero(known), (steps, FORECAST_WINDOWS))
    for step, some in enumerate(draws):
        windows = feed.windows.batch(some)
        losses = flow_losses(forecaster(windows), windows, network.design)
        optimiser.param_groups[0]["lr"] = FORECAST_RATE * (1 - step / steps)
        optimiser.zero_grad()
        torch.autograd.backward(losses)
        optimiser.step()


@torch.inference_mode()
def predict(network: TaxiNetwork, feed: Feed, rows: Array, *, flows: bool = True) -> Array:
    """Seconds as (flight, quantile), in the order of `rows`, which must ascend."""
    if network.training:
        network.eval()
    size = PREDICTED_AT_ONCE[feed.device.type] // network.design.hidden
    batches = feed.cut(rows, size if flows else max(size, 1024), None)
    outputs = (network(feed.batch(batch, flows=flows)) for batch in batches)
    seconds = [(output.seconds * output.shares).sum(0) for output in outputs]
    return torch.cat(seconds).cpu().numpy()[np.concatenate(batches).argsort()]


def middle(seconds: Array) -> Array:
    """The estimate of the median. The mean of the inner quantiles is steadier than one alone."""
    inner = seconds[:, 1:-1] if seconds.shape[1] > 2 else seconds
    return np.asarray(inner.mean(1), float)


@torch.inference_mode()
def forecast(network: TaxiNetwork, windows: FlowWindows) -> Array:
    """The next flows, as (window, series, step)."""
    forecaster = network.eval().flow_modules.forecaster
    if forecaster is None:
        raise ValueError("This network forecasts no flows.")
    feed, count = WindowFeed(windows, network.device), len(windows.row)
    batches = np.array_split(np.arange(count), math.ceil(count / FORECAST_AT_ONCE))
    return torch.cat([forecaster(feed.batch(some)) for some in batches]).clamp(min=0).cpu().numpy()


def _mixed_precision(device: torch.device) -> torch.autocast:
    """For training only: an answer must not depend on the machine that gives it."""
    # Older cards only emulate bfloat16, which is slower than full precision.
    wanted = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted)


def _optimiser(network: TaxiNetwork, flows: bool) -> torch.optim.Optimizer:
    design = network.design
    joining = flows and design.warm_up
    rates: dict[tuple[float, float], list[Tensor]] = {}
    for name, weights in network.named_parameters():
        factor, decay = SETTLED_RATE if joining else 1.0, design.weight_decay
        if name.startswith("committee.peer"):
            factor, decay = factor * PEER_RATE, 0.0
        elif joining and name.startswith("flow_modules") and "forecaster" not in name:
            factor, decay = FLOW_RATE, 0.0
        rates.setdefault((factor * design.learning_rate, decay), []).append(weights)
    groups = [
        {"params": weights, "lr": rate, "weight_decay": decay}
        for (rate, decay), weights in rates.items()
    ]
    return torch.optim.AdamW(groups, fused=True)
