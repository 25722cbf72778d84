import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from airops_pipeline.taxi.network import arrays, loop
from airops_pipeline.taxi.network.arrays import ABSENT, Examples, FlowWindows, Schema
from airops_pipeline.taxi.network.batches import Feed
from airops_pipeline.taxi.network.design import HISTORY, PRESETS, STEPS
from airops_pipeline.taxi.network.loss import total_loss
from airops_pipeline.taxi.network.model import UNIT_S, Output, TaxiNetwork
from tests.taxi.network import dense

CPU = torch.device("cpu")
PAPER = PRESETS["paper"]
DESIGNS = {
    **PRESETS,
    "no time series": replace(PAPER, forecast_links=False, forecast_airport=False),
    "no link forecast": replace(PAPER, forecast_links=False),
    "no airport forecast": replace(PAPER, forecast_airport=False),
    "no graph": replace(PAPER, graph=False),
}


def invented(flights=9, links=14, windows=3, seed=0):
    """Ragged neighbours and routes, links with equal histories, and a flight with no route."""
    random = np.random.default_rng(seed)
    near = np.full((links, 4), ABSENT)
    for link in range(links):
        others = random.permutation(np.delete(np.arange(links), link))[: random.integers(4)]
        near[link, : 1 + len(others)] = [link, *others]
    flows = random.poisson(2, (windows + STEPS, links + 1)).astype(np.uint8)
    flows[:, 2:6] = flows[:, [-1]]
    flows[:, 8:10] = 0
    routes = random.integers(links, size=(flights, 5))
    routes[np.arange(5) >= (np.arange(flights) % 6)[:, None]] = ABSENT

    def floats(*shape):
        return random.uniform(-1, 1, shape).astype(np.float32)

    numbers = floats(flights, 3)
    examples = Examples(
        numbers=numbers,
        categories=random.integers(3, size=(flights, 2)),
        clock=floats(flights, 5),
        peers=floats(flights, 4, 2).astype(np.float16),
        full_view=np.arange(flights) % 3 > 0,
        anchor_s=np.full(flights, UNIT_S, np.float32),
        taxi_s=700 + 300 * numbers[:, 0],
        routes=routes,
        window=random.integers(windows, size=flights),
        windows=FlowWindows(
            np.arange(windows), floats(windows, STEPS, 5), np.ones(windows, bool), flows
        ),
    )
    return examples, Schema(near, floats(links, 2), np.array([3, 3]), np.array([3, 2, 5]))


def scrambled(design, schema):
    """A network in which no layer is still zero, or the identity."""
    torch.manual_seed(0)
    network = TaxiNetwork(design, schema)
    for name, values in network.state_dict().items():
        values += (
            0.5 * torch.rand_like(values) if "variance" in name else 0.1 * torch.randn_like(values)
        )
    return network


@pytest.mark.parametrize("name", DESIGNS)
def test_the_fast_path_equals_the_equations(name):
    examples, schema = invented(flights=7)
    network = scrambled(DESIGNS[name], schema).eval()
    batch = Feed(examples, schema, CPU).batch(np.arange(len(examples)), flows=True)
    with torch.no_grad():
        modules, numbers = network.flow_modules, batch.flights.numbers
        fast, future = modules(numbers, batch, batch.windows, batch.flight_window)
        seconds = network(batch).seconds

    for row in range(len(examples)):
        plain, plain_future = dense.joined(network, examples, row)
        torch.testing.assert_close(fast[row], plain, rtol=1e-3, atol=1e-4)
        assert (future is None) == (plain_future is None)
        if future is not None:
            torch.testing.assert_close(
                future[batch.flight_window[row]], plain_future, rtol=1e-4, atol=1e-4
            )
        if not network.committee:
            expected = UNIT_S * (1 + network.integrate(plain).detach())
            torch.testing.assert_close(seconds[0, row], expected, rtol=1e-3, atol=0.1)


def test_batch_statistics_are_those_of_the_encoded_links():
    examples, schema = invented(flights=40, windows=1)
    network = scrambled(PAPER, schema)
    batch = Feed(examples, schema, CPU).batch(np.arange(40), flows=True)
    assert len(batch.routes.cell_link) == len(schema.near)
    norm = network.flow_modules.route.links.space.norm
    norm.mean.zero_()
    network.train()(batch)

    seen = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense, "batch_norm", lambda _, x: seen.append(x) or x)
        dense.joined(network, examples, 0)
    torch.testing.assert_close(10 * norm.mean, seen[0].mean((0, 1)), rtol=1e-3, atol=1e-4)


def test_a_widened_network_answers_as_before():
    examples, schema = invented()
    network, rows = scrambled(PRESETS["default"], schema), np.arange(len(examples))
    more = replace(examples, numbers=np.pad(examples.numbers, ((0, 0), (0, 2)), constant_values=1))
    wider = network.widened(replace(schema, widths=np.array([5, 2, 5])))
    np.testing.assert_allclose(
        loop.predict(wider, Feed(more, schema, CPU), rows),
        loop.predict(network, Feed(examples, schema, CPU), rows),
        rtol=1e-5,
    )


def test_future_flows_are_never_an_input():
    examples, schema = invented(windows=1)
    network, rows = scrambled(PAPER, schema), np.arange(len(examples))
    before = loop.predict(network, Feed(examples, schema, CPU), rows)
    examples.windows.flows[HISTORY:] += 5
    np.testing.assert_array_equal(loop.predict(network, Feed(examples, schema, CPU), rows), before)
    examples.windows.flows[HISTORY - 1] += 5
    assert (loop.predict(network, Feed(examples, schema, CPU), rows) != before).all()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("paper", 0.8 * 0.25 + 0.1 * 2 + 0.1 * 0.5),
        ("no link forecast", 0.9 * 0.25 + 0.1 * 0.5),
        ("no airport forecast", 0.9 * 0.25 + 0.1 * 2),
    ],
)
def test_the_loss_is_equation_38(name, expected):
    examples, schema = invented()
    examples.taxi_s[:] = 800
    examples.windows.flows[:] = 0  # so a forecast of 2 is divided by 1,
    examples.windows.flows[:, -1] = 4  # and here by 4
    examples.windows.future_known[0] = False
    batch = Feed(examples, schema, CPU).batch(np.arange(len(examples)), flows=True)
    future = torch.full((3, 15, 6), 2.0)
    future[0] = 99
    output = Output(torch.full((1, len(examples), 1), 600.0), torch.ones(1), future)
    assert total_loss(output, batch, DESIGNS[name], torch.tensor([])).item() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("half", [False, True], ids=["float32", "bfloat16"])
def test_every_weight_learns_from_the_taxi_time(preset, half):
    examples, schema = invented()
    network = scrambled(PRESETS[preset], schema)
    batch = Feed(examples, schema, CPU).batch(np.arange(len(examples)), flows=True)
    with torch.autocast("cpu", torch.bfloat16, enabled=half):
        network(batch).seconds.square().mean().backward()
    for name, weights in network.named_parameters():
        assert 0 < weights.grad.abs().sum() < torch.inf, name


def test_a_step_needs_no_value_from_the_device():
    """The meta device holds no values, so anything that would wait for a GPU fails on it."""
    examples, schema = invented()
    network, meta = TaxiNetwork(PRESETS["default"], schema).to("meta"), torch.device("meta")
    batch = Feed(examples, schema, meta).batch(np.arange(len(examples)), flows=True)
    total_loss(network(batch), batch, network.design, torch.zeros(5, device=meta)).backward()
    assert all(weights.grad.is_meta for weights in network.parameters())


def test_batches_hold_whole_windows_and_every_flight_once():
    examples, schema = invented(flights=300, windows=40)
    batches = Feed(examples, schema, CPU).cut(np.arange(300), 32, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(300))
    assert sum(len(set(examples.window[rows])) for rows in batches) == len(set(examples.window))
    assert 8 <= len(batches) <= 10


def test_training_keeps_its_best_epoch():
    examples, schema = invented(flights=400, windows=20)
    torch.manual_seed(0)
    network, feed = TaxiNetwork(PAPER, schema), Feed(examples, schema, CPU)
    training, validation = np.arange(300), np.arange(300, 400)
    progress = loop.fit(loop.Trainer(network, feed, flows=True, seed=0), training, 6, validation)
    error = np.abs(loop.predict(network, feed, validation)[:, 0] - examples.taxi_s[validation])
    assert error.mean() == pytest.approx(progress.validation_mae_s[progress.best_epoch - 1])
    assert error.mean() < 0.6 * np.abs(UNIT_S - examples.taxi_s[validation]).mean()


def test_it_trains_from_saved_arrays_with_only_torch_and_numpy(tmp_path):
    arrays.save(tmp_path, *invented())
    script = """
import sys
from pathlib import Path
sys.modules.update(dict.fromkeys("polars pandas pydantic sklearn scipy xgboost".split()))
import numpy as np
from airops_pipeline.taxi.network import arrays, batches, design, loop, model
examples, schema = arrays.load(Path(sys.argv[1]))
feed = batches.Feed(examples, schema, loop.best_device())
trainer = loop.Trainer(model.TaxiNetwork(design.PRESETS["paper"], schema), feed, flows=True, seed=0)
assert len(loop.fit(trainer, np.arange(len(examples)), 2).losses) == 2
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
