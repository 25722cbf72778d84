"""Link states (equations 2 to 17), without ever building their wide inputs.

Equation 2 joins three linear embeddings, so a link's input at a step is

    x = signal @ basis + static[link],    signal = (flow, clock)

and the signal has only a few numbers. All up to the fusion's ReLU is linear in x, but for the
attention weights. So attention is worked out on signals, and its output is kept as weights of a few
fixed vectors (`Mixture`). Those vectors, and not each cell and step, go through the wide matrices.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from airops_pipeline.taxi.network.arrays import Schema
from airops_pipeline.taxi.network.batches import MASKED, Reach
from airops_pipeline.taxi.network.design import Design
from airops_pipeline.taxi.network.norm import BatchNorm

NORM_CELLS = 128  # batch statistics come from this many cells: with their steps, 1,536 rows


def take(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, with a much cheaper gradient."""
    return table.index_select(0, index.flatten()).unflatten(0, index.shape)


@dataclass(frozen=True)
class Mixture:
    """A tensor (cell, step, width), as weights of shared vectors and of each link's vectors."""

    shared_weights: Tensor  # (cell, step, term)
    shared: Tensor  # (term, width)
    own: Tensor  # (link, width): the cell's own link adds this at every step
    near: Tensor  # (cell, neighbour)
    near_weights: Tensor | None = None  # (cell, neighbour x head, step)
    near_vectors: Tensor | None = None  # (link, head, width)

    def times(self, matrix: Tensor | None, cells: slice = slice(None)) -> Tensor:
        """Some cells of the tensor, times a matrix if there is one."""

        def mapped(vectors: Tensor) -> Tensor:
            return vectors if matrix is None else vectors @ matrix

        near = self.near[cells]
        total = self.shared_weights[cells] @ mapped(self.shared)
        total = total + take(mapped(self.own), near[:, :1])
        if self.near_weights is None or self.near_vectors is None:
            return total
        vectors = take(mapped(self.near_vectors), near).flatten(1, 2)
        return torch.baddbmm(total, self.near_weights[cells].mT, vectors)


class SelfAttention(nn.Module):
    """One matrix gives queries, keys and values alike (equations 3 to 5, and 10 to 12)."""

    def __init__(self, wide: int, heads: int) -> None:
        super().__init__()
        self.heads, self.scale = heads, 1 / math.sqrt(wide // heads)
        self.project = nn.Linear(wide, wide, bias=False)
        self.out = nn.Linear(wide, wide, bias=False)
        self.norm = BatchNorm(wide)

    def split(self, vectors: Tensor) -> Tensor:
        """Project (row, wide) to (row, head, part)."""
        projected: Tensor = self.project(vectors)
        return projected.view(len(vectors), self.heads, -1)

    def leave(self, parts: Tensor) -> Tensor:
        """What each head's part adds to the output, as (row, head, wide)."""
        return torch.einsum("rhp,whp->rhw", parts, self.out.weight.unflatten(1, (self.heads, -1)))

    def normed_times(self, mixture: Mixture, matrix: Tensor) -> Tensor:
        """BN(mixture) @ matrix."""
        some = slice(None, None, -(-len(mixture.near) // NORM_CELLS))
        scale, shift = self.norm.affine(lambda: mixture.times(None, some).flatten(0, 1))
        return mixture.times(scale[:, None] * matrix) + shift @ matrix


class SpatialAttention(SelfAttention):
    """Equations 3 to 9. Neighbours share the clock, so they differ by flow and static part."""

    def forward(
        self, signal: Tensor, basis: Tensor, static: Tensor, near_flow: Tensor, reach: Reach
    ) -> Mixture:
        moving, fixed = self.split(basis), self.split(static)
        near, steps = reach.cell_near, signal.shape[1]

        # A neighbour's key is its flow times moving[0], plus its fixed part. What all keys share
        # changes no weight.
        keys = torch.cat([fixed, moving[:1]]) * self.scale
        asked = torch.cat([near, torch.full_like(near[:, :1], len(fixed))], 1)
        by_signal = take(torch.einsum("lhp,shp->lhs", keys, moving), asked).flatten(1, 2)
        by_link = torch.einsum("lhp,mhp->lmh", fixed, keys).flatten(0, 1)
        by_link = take(by_link, near[:, :1] * len(keys) + asked).flatten(1)
        scores = torch.baddbmm(by_link[..., None], by_signal, signal.mT)
        scores = scores.view(len(near), -1, self.heads, steps)
        to_fixed, to_flow = scores.split([near.shape[1], 1], 1)
        scores = torch.addcmul(to_fixed, near_flow[:, :, None], to_flow)
        weights = (scores + reach.cell_mask[..., None, None]).softmax(1)

        mixed_flow = (weights * near_flow[:, :, None]).sum(1)  # (cell, head, step)
        leaving = self.leave(moving)
        direct = torch.cat([basis[:1], basis[1:] + leaving[1:].sum(1)])
        return Mixture(
            torch.cat([mixed_flow.mT, signal], -1),
            torch.cat([leaving[0], direct]),
            static,
            near,
            weights.flatten(1, 2),
            self.leave(fixed),
        )


class TemporalAttention(SelfAttention):
    """Equations 10 to 16. A link's steps differ only by signal, so signals are keys and values."""

    def forward(self, signal: Tensor, basis: Tensor, static: Tensor, reach: Reach) -> Mixture:
        moving, fixed = self.split(basis), self.split(static)
        cells, steps, width = signal.shape

        by_signal = torch.einsum("shp,khp->shk", moving, moving).flatten(1) * self.scale
        by_link = torch.einsum("lhp,khp->lhk", fixed, moving).flatten(1) * self.scale
        queries = signal @ by_signal + take(by_link, reach.cell_near[:, :1])
        queries = queries.view(cells, steps * self.heads, width)
        later = torch.full((steps, steps), MASKED, device=signal.device).tril(-1)
        later = later[..., None].expand(-1, -1, self.heads).flatten(1)
        weights = torch.baddbmm(later, signal, queries.mT).softmax(1)  # (cell, key, step x head)

        mixed = (weights.mT @ signal).view(cells, steps, -1)
        return Mixture(
            torch.cat([mixed, signal], -1),
            torch.cat([self.leave(moving).transpose(0, 1).flatten(0, 1), basis]),
            static + self.out(fixed.flatten(1)),
            reach.cell_near,
        )


class LinkEncoder(nn.Module):
    traits: Tensor

    def __init__(self, design: Design, schema: Schema, clock_width: int) -> None:
        super().__init__()
        hidden = design.hidden
        self.register_buffer("traits", torch.tensor(schema.link_traits), persistent=False)
        self.flow = nn.Linear(1, hidden)
        self.identity = nn.Embedding(len(schema.near), hidden)
        self.describe = nn.Linear(schema.link_traits.shape[1], hidden)
        self.clock = nn.Linear(clock_width, hidden)
        self.space = SpatialAttention(3 * hidden, design.heads)
        self.time = TemporalAttention(3 * hidden, design.heads)
        self.fuse = nn.Linear(6 * hidden, hidden)
        nn.init.normal_(self.identity.weight, std=0.1)  # or it would drown the flow

    def forward(self, flows: Tensor, clock: Tensor, reach: Reach) -> Tensor:
        """States (cell, step, hidden) from flows (window, series, step) and the windows' clocks."""
        near_flow = take(flows.flatten(0, 1), reach.cell_series)
        signal = torch.cat([near_flow[:, 0, :, None], take(clock, reach.cell_window)], -1)
        basis, static = self._equation_2(reach.links)

        space = self.space(signal, basis, static, near_flow, reach)
        time = self.time(signal, basis, static, reach)
        from_space, from_time = self.fuse.weight.T.chunk(2)
        fused = self.space.normed_times(space, from_space) + self.time.normed_times(time, from_time)
        return (fused + self.fuse.bias).relu()

    def _equation_2(self, links: Tensor) -> tuple[Tensor, Tensor]:
        own = self.identity(links) + self.describe(self.traits[links])
        static = torch.cat([self.flow.bias.expand_as(own), own, self.clock.bias.expand_as(own)], 1)
        basis = torch.block_diag(self.flow.weight.T, own[:0], self.clock.weight.T)  # type: ignore[no-untyped-call]
        return basis, static
