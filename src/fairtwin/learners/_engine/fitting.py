"""The two learners that run on the engine, as sequences of its stages."""

from dataclasses import replace

import numpy as np

from fairtwin.learners._conditional import FOLDS, Problem, Rows, scarcity
from fairtwin.learners._engine.features import Feature, flatten
from fairtwin.learners._engine.forest import Growth, fit_forest
from fairtwin.learners._engine.model import EngineModel
from fairtwin.learners._engine.parts import FAR, NO_FEATURES, NO_FOREST, NO_TABLES, Forest, Model
from fairtwin.learners._engine.row_kernels import describe
from fairtwin.learners._engine.smooth import fit_smooth
from fairtwin.learners._engine.tables import fit_tables
from fairtwin.learners._engine.terms import Profile, profile
from fairtwin.learners._engine.tied import Support, fit_marginal, fit_ordinal, support_of

CORRECTING = Growth(
    trees=14, least_leaf=20, most_leaves=256, deepest=8, chance=0.1, tried=0.7, prior=2.0, correcting=True
)
PLAIN = Growth(
    trees=70, least_leaf=10, most_leaves=256, deepest=16, chance=1.0, tried=0.5, prior=1e-3, correcting=False
)


def fit_auto(problem: Problem) -> EngineModel:
    """Fit a base distribution, correct it with tables, and correct what is left with a forest."""
    problem, profiles = _prepared(problem)
    support = support_of(problem)
    if problem.shape.n_levels or len(support.values) == 1:
        design, latent, classes = fit_marginal(problem, support, len(support.values))
    elif support.is_tied:
        design, latent, classes = fit_ordinal(problem, profiles, support, classes=24)
    else:
        design, latent, classes = fit_smooth(problem, profiles)
    model = Model(design, latent, NO_FEATURES, NO_TABLES, NO_FOREST)
    place, chances = describe(model, *problem.rows)
    features: list[Feature] = []
    if len(latent.cuts) > 3 or problem.shape.n_levels:
        features, tables = fit_tables(problem, profiles, classes, chances, _table_trust(problem, support))
        model = model._replace(features=flatten(features), tables=tables)
        del chances  # With many levels this is most of the memory.
        place, chances = describe(model, *problem.rows)
    grown = fit_forest(problem, profiles, classes, place[0], chances, len(latent.cuts) - 1, CORRECTING)
    model = _with_forest(model, features, *grown)
    if not len(model.features.inputs) and not problem.shape.n_levels:
        model = model._replace(latent=latent._replace(cuts=np.array([-FAR, FAR])))  # Nothing needs classes.
    return EngineModel(model, problem.shape)


def fit_plain_forest(problem: Problem) -> EngineModel:
    """Fit a quantile regression forest: deep trees whose leaves are histograms of the values."""
    problem, profiles = _prepared(problem)
    design, latent, classes = fit_marginal(problem, support_of(problem), problem.shape.n_levels or 64)
    model = Model(design, latent, NO_FEATURES, NO_TABLES, NO_FOREST)
    place, chances = describe(model, *problem.rows)
    growth = replace(PLAIN, most_leaves=PLAIN.most_leaves * 64 // max(chances.shape[1], 64))
    grown = fit_forest(problem, profiles, classes, place[0], chances, len(latent.cuts) - 1, growth)
    return EngineModel(_with_forest(model, [], *grown), problem.shape)


def _table_trust(problem: Problem, support: Support) -> float:
    """Return how far tables should correct differences between groups that chance could explain.

    Along a tied variable's order the noise averages out, and is small beside the draws'. Between nominal
    levels it changes cells for nothing, which pays only where rows are too few to prove a real difference.
    """
    if problem.shape.n_levels:
        return problem.trust * scarcity(problem.rows.groups, problem.weights)
    return problem.trust * support.is_tied


def _prepared(problem: Problem) -> tuple[Problem, list[Profile]]:
    """Sort the rows by fold and group, as the kernels need, and summarise each input."""
    X, groups, folds = problem.rows
    order = np.argsort((folds % FOLDS * problem.shape.n_groups + groups).astype(np.uint16), kind="stable")
    rows = Rows(X.take(order, axis=0), groups[order], folds[order])
    profiles = [profile(X[:, index], levels) for index, levels in enumerate(problem.shape.cardinalities)]
    return replace(problem, rows=rows, values=problem.values[order], weights=problem.weights[order]), profiles


def _with_forest(
    model: Model, table_features: list[Feature], features: list[Feature], forest: Forest
) -> Model:
    if not features:
        return model
    forest.nodes[:, 0] += len(table_features)
    return model._replace(features=flatten(table_features + features), forest=forest)
