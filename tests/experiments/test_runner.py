"""Choosing, storing and resuming jobs."""

import pytest

from experiments.__main__ import select
from experiments.runner import QUICK, Job, Sizes, claim, forget, read_results, run_jobs, unfinished
from fairtwin import FairtwinError


def test_an_interrupted_run_resumes_without_repeating_work(tmp_path):
    calls = []

    def work():
        calls.append(len(calls))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return [{"call": calls[-1]}]

    jobs = [Job("trial", "method", "case", repeat, work) for repeat in range(4)]
    with pytest.raises(KeyboardInterrupt):
        run_jobs(jobs, tmp_path)
    run_jobs(jobs, tmp_path)
    assert read_results(tmp_path, "trial")["call"].tolist() == [0, 1, 3, 4]


def test_redoing_one_method_keeps_the_others_and_gives_the_same_file(tmp_path):
    jobs = [
        Job("trial", "first", "case", 0, lambda: [{"variant": "0.10", "gap": 1 / 3}]),
        Job("trial", "second", "case", 0, lambda: [{"variant": "0.001", "gap": 0.5, "counts": "1 2"}]),
    ]
    run_jobs(jobs, tmp_path)
    before = (tmp_path / "trial.csv").read_bytes()
    forget(jobs[:1], tmp_path)
    assert unfinished(jobs, tmp_path) == jobs[:1]
    run_jobs(jobs, tmp_path)
    assert (tmp_path / "trial.csv").read_bytes() == before
    forget(jobs, tmp_path)
    assert unfinished(jobs, tmp_path) == jobs


def test_runs_of_different_sizes_are_never_mixed(tmp_path):
    claim(tmp_path, Sizes())
    claim(tmp_path, Sizes())
    with pytest.raises(FairtwinError, match="other sizes"):
        claim(tmp_path, QUICK)


def test_jobs_are_chosen_by_method_experiment_or_side():
    jobs = [Job("tables", "default", "", 0, list), Job("pscf", "forest", "", 0, list)]
    assert select(jobs, ["ours"]) == select(jobs, ["tables"]) == jobs[:1]
    assert select(jobs, ["rivals"]) == select(jobs, ["forest"]) == jobs[1:]
    with pytest.raises(FairtwinError, match="does not know 'forrest'"):
        select(jobs, ["forrest"])
