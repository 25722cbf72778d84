"""The three-task loss (equation 38)."""

import torch
from torch import Tensor

from airops_pipeline.taxi.network.batches import Batch, WindowTensors
from airops_pipeline.taxi.network.design import HISTORY, Design
from airops_pipeline.taxi.network.model import UNIT_S, Output


def total_loss(output: Output, batch: Batch, design: Design, quantiles: Tensor) -> Tensor:
    """A task that is switched off hands its weight to the taxi time."""
    tasks = []
    if output.future is not None and batch.windows:
        tasks = flow_losses(output.future, batch.windows, design)
    taxi = taxi_loss(output, batch.flights.taxi_s[:, None], quantiles)
    return (1 - design.flow_loss_weight * len(tasks)) * taxi + design.flow_loss_weight * sum(tasks)


def taxi_loss(output: Output, actual: Tensor, quantiles: Tensor) -> Tensor:
    """Each member answers for itself: the paper's MAPE, or the pinball loss of its quantiles."""
    error = actual - output.seconds
    if len(quantiles):
        losses = torch.maximum(quantiles * error, (quantiles - 1) * error) / UNIT_S
    else:
        losses = error.abs() / actual
    return (losses * output.shares).sum(0).mean()


def flow_losses(future: Tensor, windows: WindowTensors, design: Design) -> list[Tensor]:
    """The MAPE of link flows and of the airport's. Most flows are 0, so none counts as under 1."""
    actual, known = windows.flows[..., HISTORY:], windows.future_known.float()
    errors = ((future - actual).abs() / actual.clamp(min=1)).mean(2)
    errors = (errors * known[:, None]).sum(0) / known.sum().clamp(min=1)
    tasks = (design.forecast_links, errors[:-1]), (design.forecast_airport, errors[-1:])
    return [series.mean() for wanted, series in tasks if wanted and len(series)]
