"""The time still to go of an aircraft that is taxiing.

A small network reads the traffic as it stands, and the aircraft's place in it. It learns from
random moments of past flights and from no other model's estimates, so it can serve beside any.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import nn

from airops_pipeline.taxi.estimates import Estimates
from airops_pipeline.taxi.inputs.codebook import centres_and_spreads
from airops_pipeline.taxi.inputs.effects import GroupEffects
from airops_pipeline.taxi.inputs.history import TrafficHistory
from airops_pipeline.taxi.inputs.input_names import Names, stacked
from airops_pipeline.taxi.inputs.question import Question
from airops_pipeline.taxi.inputs.visibility import Visibility
from airops_pipeline.taxi.network.arrays import Array
from airops_pipeline.taxi.progress import progress_numbers
from airops_pipeline.taxi.ranges import RANGE_ENDS
from airops_pipeline.taxi.stored import load_arrays, save_arrays

QUANTILES = np.array([RANGE_ENDS[0], 0.5, RANGE_ENDS[1]], np.float32)
MOST_MOMENTS, MOMENTS_A_FLIGHT = 50_000, 4  # to learn from; more gained nothing
SCALE_MOMENTS = 5000  # that centres and spreads are taken from
WIDTH, BATCH, PASSES, FEWEST_STEPS = 96, 256, 4, 200
LEARNING_RATE, WEIGHT_DECAY = 6e-3, 1.0
UNIT_S = 600  # it learns the root of the time in this unit: errors then scale alike
FIRST_GUESS = torch.tensor([0.6, 1.0, 1.4])  # of those roots
SOONEST_S = 1.0  # a flight that has not ended has at least this to go


@dataclass(frozen=True)
class Remaining:
    names: Names
    centre: Array
    spread: Array
    network: nn.Module

    @classmethod
    def fit(cls, history: TrafficHistory, effects: GroupEffects, rows: Array, seed: int) -> Self:
        """Learn from some of a history's flights. A long one is met more often, as at a desk."""
        random, taxi_s = np.random.default_rng(seed), history.flights.taxi_s
        count = min(MOST_MOMENTS, MOMENTS_A_FLIGHT * len(rows))
        flights = history.flights[random.choice(rows, count, p=taxi_s[rows] / taxi_s[rows].sum())]
        at = random.integers(flights.start, np.maximum(flights.end, flights.start + 1))
        numbers = progress_numbers(history, effects, Question(flights, Visibility.full(at + 1)))

        sample = {name: values[:SCALE_MOMENTS] * 1.0 for name, values in numbers.items()}
        names = tuple(n for n, own in sample.items() if np.fmax.reduce(own) > np.fmin.reduce(own))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            model = cls(names, *centres_and_spreads(stacked(sample, names)), _network(len(names)))
            model._learn(model._scaled(stacked(numbers, names)), flights.end - at)
        return model

    @property
    def reads_runway(self) -> bool:
        return "runway_taxiing_before" in self.names

    def quantiles_s(
        self, history: TrafficHistory, effects: GroupEffects, question: Question, start: Estimates
    ) -> Array:
        """(flight, quantile), from the second before each flight's `visibility.now`.

        The estimate at the start knows more of a flight than this network did then. Their ratio
        corrects the answer: in full at the start, and less as the flight goes on.
        """
        flights, count = question.asked, len(question.asked)
        twice = question[np.tile(np.arange(count), 2)]
        moments = np.append(question.visibility.now, flights.start + 1)
        both = Question(twice.asked, replace(twice.visibility, now=moments))
        inputs = self._scaled(stacked(progress_numbers(history, effects, both), self.names))
        with torch.no_grad():
            roots = np.sort((self.network(inputs) + FIRST_GUESS).numpy()).astype(float)
        now_s, then_s = np.split((UNIT_S * roots.clip(0) ** 2).clip(SOONEST_S), 2)
        share_to_go = now_s[:, 1] / (now_s[:, 1] + question.visibility.now - 1 - flights.start)
        correction = (start.median_s / then_s[:, 1]) ** share_to_go
        return np.asarray((now_s * correction[:, None]).clip(SOONEST_S))

    def _scaled(self, numbers: Array) -> torch.Tensor:
        scaled = np.arcsinh((numbers - self.centre) / self.spread, dtype=np.float32)
        return torch.from_numpy(np.ascontiguousarray(np.where(np.isnan(scaled), 0, scaled)))

    def _learn(self, inputs: torch.Tensor, remaining_s: Array) -> None:
        steps = max(PASSES * len(inputs) // BATCH, FEWEST_STEPS)
        target = torch.from_numpy(np.sqrt(remaining_s[:, None] / UNIT_S, dtype=np.float32))
        quantiles = torch.from_numpy(QUANTILES)
        optimizer = torch.optim.AdamW(
            self.network.parameters(), weight_decay=WEIGHT_DECAY, fused=True
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, LEARNING_RATE, steps, pct_start=0.1, anneal_strategy="linear",
            cycle_momentum=False,
        )  # fmt: skip
        for rows in torch.randint(len(inputs), (steps, BATCH)):
            error = target[rows] - FIRST_GUESS - self.network(inputs[rows])
            pinball = torch.maximum(quantiles * error, (quantiles - 1) * error)
            optimizer.zero_grad()
            torch.autograd.backward(pinball.mean())
            optimizer.step()
            schedule.step()

    def save(self, file: Path) -> None:
        weights = {name: own.numpy() for name, own in self.network.state_dict().items()}
        save_arrays(file, self.names, weights | {"centre": self.centre, "spread": self.spread})

    @classmethod
    def load(cls, file: Path) -> Self:
        names, arrays = load_arrays(file)
        centre, spread, network = arrays.pop("centre"), arrays.pop("spread"), _network(len(names))
        network.load_state_dict({name: torch.from_numpy(own) for name, own in arrays.items()})
        return cls(tuple(names), centre, spread, network)


def from_range_alone(start: Estimates, gone_s: Array) -> Array:
    """(flight, quantile), given only the estimate at the start and that it has not yet ended.

    The taxi time is taken to be log-logistic on each side of its median, through its range's ends.
    """
    median = start.median_s[:, None]
    log_odds_at_end = np.log(RANGE_ENDS[1] / RANGE_ENDS[0])
    below = -np.log1p(-(start.below_s[:, None] / median).clip(max=0.9)) / log_odds_at_end
    above = np.log1p(start.above_s[:, None] / median) / log_odds_at_end
    past_median = np.log(gone_s.clip(1)[:, None] / median)
    log_odds_ended = past_median / np.where(past_median < 0, below, above)
    # Of the flights that last this long, each quantile's share has ended at these odds.
    log_odds = np.logaddexp(log_odds_ended, np.log(QUANTILES)) - np.log1p(-QUANTILES)
    taxi_s = median * np.exp(log_odds * np.where(log_odds < 0, below, above))
    return np.asarray((taxi_s - gone_s[:, None]).clip(SOONEST_S))


def _network(inputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, WIDTH),
        nn.SiLU(),
        nn.Linear(WIDTH, WIDTH // 2),
        nn.SiLU(),
        nn.Linear(WIDTH // 2, len(QUANTILES)),
    )
