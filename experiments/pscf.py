"""Path-specific counterfactual fairness (Chiappa 2019), as Plečko and Meinshausen describe their rebuild."""

from functools import partial
from itertools import pairwise

import pandas as pd
import torch
from torch import nn

from experiments import classifiers
from experiments.tasks import Prediction, Predictor, Task, thresholded

LATENT = 10
BATCH = 128
Columns = dict[str, torch.Tensor]


def mmd_squared(latent: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """The squared maximum mean discrepancy between the groups, with kernel exp(−‖g − h‖²/100)."""
    if others.all() or not others.any():
        return latent.new_zeros(())
    signs = others / others.sum() - ~others / (~others).sum()
    squares = latent.square().sum(dim=1)
    return signs @ torch.exp((2 * latent @ latent.T - squares - squares[:, None]) / 100) @ signs


def _network(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.Tanh())]
    return nn.Sequential(*layers[:-1])


def _joined(columns: Columns, names: list[str]) -> torch.Tensor:
    return torch.cat([columns[name] for name in names], dim=1)


class _Autoencoder(nn.Module):
    """One corrected variable: Bernoulli if binary, else normal with a variance of one in its own units."""

    def __init__(self, name: str, parents: list[str], columns: Columns, values: pd.Series) -> None:
        super().__init__()
        self.name, self.parents = name, parents
        self.binary = not pd.api.types.is_numeric_dtype(values)
        self.unit = 1.0 if self.binary else float(values.std(ddof=0))
        width = _joined(columns, parents).shape[1]
        self.encoder = _network(width + 1, 20, 20, 2 * LATENT)
        self.decoder = _network(width + LATENT, 100, 1)

    def encode(self, columns: Columns) -> tuple[torch.Tensor, ...]:
        return self.encoder(_joined(columns, [*self.parents, self.name])).chunk(2, dim=1)

    def decode(self, columns: Columns, mean: torch.Tensor, log_variance: torch.Tensor) -> torch.Tensor:
        latent = mean + torch.randn_like(mean) * torch.exp(log_variance / 2)
        return self.decoder(torch.cat([_joined(columns, self.parents), latent], dim=1))

    def loss(self, batch: Columns, others: torch.Tensor, beta: float) -> torch.Tensor:
        mean, log_variance = self.encode(batch)
        decoded, actual = self.decode(batch, mean, log_variance), batch[self.name]
        if self.binary:
            error = nn.functional.binary_cross_entropy_with_logits(decoded, actual, reduction="sum")
        else:
            error = (self.unit * (decoded - actual)).square().sum() / 2
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
        return error + divergence + (beta * mmd_squared(mean, others) if beta else 0)


class _Model(nn.Module):
    def __init__(self, task: Task, corrected: list[str]) -> None:
        super().__init__()
        self.task, self.inputs = task, [task.protected, *task.features]
        self.coders = {name: classifiers.dummies().fit(task.train[[name]]) for name in self.inputs}
        columns = self.tensors(task.train)
        self.predictor = _network(_joined(columns, self.inputs).shape[1], 100, 1)
        self.autoencoders = nn.ModuleList(
            _Autoencoder(name, list(task.graph.parents(name)), columns, task.train[name])
            for name in corrected
        )

    def tensors(self, table: pd.DataFrame) -> Columns:
        return {
            name: torch.tensor(coder.transform(table[[name]])).float() for name, coder in self.coders.items()
        }

    def fit(self, beta: float, epochs: int) -> None:
        train = self.task.train
        columns, others = self.tensors(train), torch.tensor(self.task.others(train))
        labels = torch.tensor(train[[self.task.outcome]].to_numpy(float)).float()
        optimizer = torch.optim.Adam(self.parameters(), lr=0.01, fused=True)
        for _ in range(epochs):
            for rows in torch.randperm(len(train)).split(BATCH):
                batch = {name: values[rows] for name, values in columns.items()}
                logits = self.predictor(_joined(batch, self.inputs))
                loss = nn.functional.binary_cross_entropy_with_logits(logits, labels[rows], reduction="sum")
                optimizer.zero_grad()
                sum((part.loss(batch, others[rows], beta) for part in self.autoencoders), loss).backward()
                optimizer.step()

    @torch.no_grad()
    def predict(self, table: pd.DataFrame, *, draws: int, encode_baseline: bool) -> Prediction:
        world = self.tensors(table.assign(**{self.task.protected: self.task.baseline}))
        seen = world if encode_baseline else self.tensors(table)
        posteriors = [part.encode(seen) for part in self.autoencoders]
        total = torch.zeros(len(table))
        for _ in range(draws):
            for part, posterior in zip(self.autoencoders, posteriors, strict=True):
                decoded = part.decode(world, *posterior)
                world[part.name] = decoded.sigmoid() if part.binary else decoded
            total += self.predictor(_joined(world, self.inputs)).sigmoid()[:, 0]
        return thresholded((total / draws).numpy())


def pscf(task: Task, corrected: list[str], beta: float, epochs: int, draws: int) -> dict[str, Predictor]:
    """Train once, and predict in two ways: "authors" encodes the baseline group, "chiappa" the true one."""
    torch.set_num_threads(1)
    torch.manual_seed(task.seed)
    model = _Model(task, corrected)
    model.fit(beta, epochs)
    return {
        variant: partial(model.predict, draws=draws, encode_baseline=variant == "authors")
        for variant in ("authors", "chiappa")
    }
