"""MT-DSTGAN just as its equations read, for one flight at a time: the oracle of the fast path.

It borrows a network's weights and nothing of its code. Every link is encoded, with no sharing.
"""

import math

import torch
from torch import nn

from airops_pipeline.taxi.network import model as units
from airops_pipeline.taxi.network.design import HISTORY, STEPS


def batch_norm(norm, x):
    return (x - norm.mean) / (norm.variance + 1e-5).sqrt() * norm.weight + norm.bias


def attend(query, keys, values, heads):
    """One query (width,) over rows (n, width), head by head."""
    parts = zip(query.chunk(heads), keys.chunk(heads, 1), values.chunk(heads, 1), strict=True)
    return torch.cat([(k @ q / math.sqrt(len(q))).softmax(0) @ v for q, k, v in parts])


def forecast(block, history, clock, heads):
    """Section 3.4, through torch's own transformer layer, with a token for every series."""
    last, spread = history[:, -1:], (history.mean(1, keepdim=True) + 1).sqrt()
    tokens = block.embed(torch.cat([history.log1p(), (history - last) / spread], 1))
    angles = math.atan2(clock[0], clock[1]) * torch.arange(1, block.clock.in_features // 2 + 1)
    tokens = tokens + block.clock(torch.cat([angles.sin(), angles.cos()]))
    tokens[-1] += block.airport
    width = tokens.shape[1]
    for ours in block.layers:
        layer = nn.TransformerEncoderLayer(width, heads, width, dropout=0.0)
        layer.self_attn.in_proj_weight = ours.project.weight
        layer.self_attn.in_proj_bias = ours.project.bias
        layer.self_attn.out_proj = ours.out
        layer.linear1, layer.linear2 = ours.feed[0], ours.feed[2]
        layer.norm1, layer.norm2 = ours.attention_norm, ours.feed_norm
        tokens = layer(tokens)
    return last + spread * block.change(tokens)


def link_states(encoder, flows, clock, neighbours, heads):
    """Equations 2 to 17, as (link, step, hidden)."""
    links, steps = flows.shape
    dynamic = encoder.flow(flows[..., None] / units.LINK_FLOW_UNIT)
    static = encoder.identity.weight + encoder.describe(encoder.traits)
    timed = encoder.clock(clock[:steps])
    x = torch.cat([dynamic, static[:, None].expand_as(dynamic), timed.expand_as(dynamic)], -1)

    in_space, in_time = encoder.space.project(x), encoder.time.project(x)
    space, time = torch.empty_like(x), torch.empty_like(x)
    for i in range(links):
        for k in range(steps):
            around, so_far = in_space[neighbours[i], k], in_time[i, : k + 1]
            space[i, k] = attend(in_space[i, k], around, around, heads)
            time[i, k] = attend(in_time[i, k], so_far, so_far, heads)
    space = batch_norm(encoder.space.norm, encoder.space.out(space) + x)
    time = batch_norm(encoder.time.norm, encoder.time.out(time) + x)
    return encoder.fuse(torch.cat([space, time], -1)).relu()


def cross(block, flight, states, heads):
    """Equations 19 to 25, and 29 to 35."""
    mixed = attend(block.query(flight), block.key(states), block.value(states), heads)
    return batch_norm(block.norm, block.out(mixed))


@torch.no_grad()
def joined(network, examples, row):
    """H of equation 36, and the forecast."""
    design, modules = network.design, network.flow_modules
    windows, window = examples.windows, examples.window[row]
    first = windows.row[window]
    history = torch.tensor(windows.flows[first : first + HISTORY].T).float()
    clock = torch.tensor(windows.clock[window])
    future, whole = None, history
    if design.forecasts:
        future = forecast(modules.forecaster, history, clock[HISTORY], design.heads)
        whole = torch.cat([history, future], 1)

    properties = modules.properties(torch.tensor(examples.numbers[row]))
    for table, code in zip(modules.categories, examples.categories[row], strict=True):
        properties = properties + table.weight[code]
    flight = torch.cat([properties, modules.start(torch.tensor(examples.clock[row]))]).relu()

    route = torch.zeros(design.hidden)
    if design.graph:
        neighbours = [[int(j) for j in near if j >= 0] for near in network.schema.near]
        flows = whole[:-1, : STEPS if design.forecast_links else HISTORY]
        states = link_states(modules.route.links, flows, clock, neighbours, design.heads)
        for position, link in enumerate(examples.routes[row], 1):
            if link >= 0:
                seen = states[neighbours[link]].flatten(0, 1)
                code = [math.cos(position / 10000 ** (n / len(route))) for n in range(len(route))]
                leg = cross(modules.route.attention, flight, seen, design.heads)
                route += (1 + design.position_weight * torch.tensor(code)) * leg

    flow = whole[-1, : STEPS if design.forecast_airport else HISTORY, None]
    states = modules.airport_flow(flow / units.AIRPORT_FLOW_UNIT)
    airport = cross(modules.airport, flight, states, design.heads)
    return torch.cat([flight, route / units.ROUTE_UNIT, airport]), future
