"""Unseen machines from the integrated rotor model, on the X probe and on the pair, a record a verdict."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle, pairwise

import numpy as np

from rotorwatch_training.experiments.plots import figure
from tests.benchmarks.rotor_accuracy.exam import (
    Figure,
    PaperLines,
    at_least,
    at_most,
    commonest,
    named,
    of_both,
    percent,
    show,
)
from tests.benchmarks.rotor_accuracy.population import PAPER_FAULTS, PAPER_SIZES, SWEPT_SIZES, Question, paper
from tests.benchmarks.rotor_accuracy.unseen import NEVER_TRAINED, TRAINED, with_change

VIEWS = ("one probe", "X/Y pair")
BASELINE = "baseline"
INSTABILITIES = {"surge", "oil_whirl", "oil_whip"}


@dataclass
class Answer:
    machine: str
    question: Question
    said: tuple[str, ...]
    faults: tuple = ()

    @property
    def right(self):
        """One fault must be named first. Two must both be named."""
        truth = self.question.truth
        return truth <= set(self.said) if len(truth) > 1 else self.said[0] in truth

    @property
    def exact(self):
        return set(self.said) == self.question.truth


def _with_other_changes(questions, rng):
    healthy = [question for question in questions if not question.wanted]
    return [
        replace(
            q,
            group="trained unknown" if kind in TRAINED else "never trained",
            unseen=kind.__name__,
            capture=with_change(q.capture, kind, rng),
        )
        for q, kind in zip(cycle(healthy), 3 * (NEVER_TRAINED + TRAINED))
    ]


@cache
def _sit(exam):
    """The answers by view, and a count of the cases that their machine could not produce."""
    answers, unreachable = defaultdict(list), Counter()
    for sheet in (
        paper(exam.out, seed, flexible) for seed in exam.machine_seeds() for flexible in (False, True)
    ):
        unreachable.update((q.group, q.name) for q in sheet.questions if not q.capture)
        questions, name = [q for q in sheet.questions if q.capture], sheet.machine.name
        questions += _with_other_changes(questions, np.random.default_rng(list(name.encode())))
        healthy = sheet.healthy[: exam.commission]
        alone = [replace(q.capture, waveforms=q.capture.waveforms[:1]) for q in questions]
        singly = exam.monitor(sheet.machine.model_copy(update={"pairs": ()}), healthy).diagnose(alone)
        paired = exam.monitor(sheet.machine, healthy).diagnose([q.capture for q in questions])
        baseline = PaperLines([capture.waveforms[0] for capture in healthy])
        for i, question in enumerate(questions):
            answers["one probe"].append(Answer(name, question, named(singly[i]), singly[i].faults))
            answers["X/Y pair"].append(Answer(name, question, *of_both(paired[2 * i : 2 * i + 2])))
            answers[BASELINE].append(Answer(name, question, baseline(alone[i].waveforms[0])))
    return answers, unreachable


def _split(answers, key):
    parts = defaultdict(list)
    for answer in answers:
        parts[key(answer.question)].append(answer)
    return parts


def _share(answers, judged="right"):
    return np.mean([getattr(answer, judged) for answer in answers])


def _mean_over_classes(answers, judged="right"):
    return np.mean([_share(part, judged) for part in _split(answers, lambda q: frozenset(q.truth)).values()])


def _exactly(answers):
    return _mean_over_classes(answers, "exact")


def _on_x(score, least=PAPER_SIZES[0]):
    """The same score, of the cases in which X itself shows every fault at that size."""
    return lambda answers: score([a for a in answers if all(f.sizes[0] >= least for f in a.question.faults)])


def faults(exam):
    answers, unreachable = _sit(exam)
    groups = {view: _split(answers[view], lambda q: q.group) for view in answers}
    kinds = {view: _split(answers[view], lambda q: (q.group, q.name)) for view in answers}
    for view in VIEWS:
        rows = [
            [
                *kind,
                len(part),
                unreachable[kind] or "",
                *map(percent, (_share(part), _share(part, "exact"), _share(kinds[BASELINE][kind]))),
                commonest(answer.said for answer in part if not answer.exact),
            ]
            for kind, part in kinds[view].items()
            if kind[0] != "sweep"
        ]
        header = [
            "set",
            "case",
            "records",
            "not produced",
            "right",
            "and nothing else",
            "baseline",
            "said instead",
        ]
        show(
            f"{exam.machines} simulated machines, {view} (synthetic)",
            header,
            sorted(rows, key=lambda r: r[0]),
        )
        if exam.misses:
            _list_misses(view, answers[view])

        def scored(name, parts, key, target, score=_share, view=view):
            return at_least(
                f"{name}, {view}", "synthetic", score(parts[view][key]), target, score(parts[BASELINE][key])
            )

        yield scored("paper's sizes, mean over six classes", groups, "paper sizes", 0.994, _mean_over_classes)
        yield scored("the same with nothing else named", groups, "paper sizes", 0.99, _exactly)
        yield scored("of those, where X shows the size", groups, "paper sizes", 0.99, _on_x(_exactly))
        yield scored("whirl at a tenth of 1X", kinds, ("a tenth of 1X", "oil_whirl"), 0.95)
        yield scored("surge at a tenth of 1X", kinds, ("a tenth of 1X", "surge"), 0.95)
        yield scored("both faults named, mean over ten pairs", groups, "two faults", 0.95, _mean_over_classes)
        yield scored("both, where X shows the sizes", groups, "two faults", None, _on_x(_mean_over_classes))
        yield scored("misalignment with rub, both named", kinds, ("two faults", "misalignment + rub"), None)
        yield scored("looseness", kinds, ("other", "looseness"), 0.8)
        yield scored(
            "looseness, where X shows the size", kinds, ("other", "looseness"), None, _on_x(_share, 0.2)
        )
        yield scored("trained forms of unknown called so", groups, "trained unknown", 0.9)
        yield scored("kinds never trained called unknown", groups, "never trained", 0.9)
        alarming = [
            np.mean([bool(INSTABILITIES & set(a.said)) for a in groups[each]["never trained"]])
            for each in (view, BASELINE)
        ]
        yield at_most(
            f"of those, called surge, whirl or whip, {view}", "synthetic", alarming[0], 0, alarming[1]
        )


def _list_misses(view, answers):
    rows = [
        [
            answer.machine,
            answer.question.seed,
            ", ".join(f"{f.mechanism} {f.size:.2f} at {f.order:.3f}X" for f in answer.question.faults)
            or "healthy",
            "+".join(answer.said),
        ]
        for answer in answers
        if not answer.right and answer.question.group != "sweep"
    ]
    show(f"Misses, {view}", ["machine", "record", "was", "said"], rows)


def sizes(exam):
    answers, _ = _sit(exam)
    rows = []
    with figure(exam.out / "detection-by-size.png", 1, 3, panel_inches=(4.2, 3.6)) as panels:
        for axes, view in zip(panels, (*VIEWS, BASELINE), strict=True):
            swept = _split([a for a in answers[view] if a.question.group == "sweep"], lambda q: q.wanted[0])
            for mechanism in PAPER_FAULTS:
                by_size = {
                    wanted.size: part for wanted, part in swept.items() if wanted.mechanism == mechanism
                }
                shares = [100 * _share(by_size[size]) if size in by_size else np.nan for size in SWEPT_SIZES]
                axes.semilogx(SWEPT_SIZES, shares, "o-", label=mechanism.replace("_", " "))
                rows.append([view, mechanism, *(f"{share:.0f}" for share in shares)])
            axes.set(title=f"{view} (synthetic)", xlabel="fault line over healthy 1X", ylim=(-3, 103))
            axes.set_xticks(SWEPT_SIZES, [f"{size:g}" for size in SWEPT_SIZES], fontsize=8)
            axes.minorticks_off()
            axes.grid(alpha=0.3)
        panels[0].set_ylabel("named first, %")
        panels[-1].legend()
    title = f"Percent named first against fault size (synthetic; {exam.out / 'detection-by-size.png'})"
    show(title, ["view", "fault", *map(str, SWEPT_SIZES)], rows)
    return []


def calibration(exam):
    """Of the faults named with a given confidence, in every set, how many were there."""
    answers, _ = _sit(exam)
    rows = []
    for view in VIEWS:
        confidence, present = np.array(
            [
                (fault.confidence, fault.type in answer.question.truth)
                for answer in answers[view]
                for fault in answer.faults
                if fault.type != "unknown" and fault.found_by == "model"
            ]
        ).T
        error = 0.0
        for low, high in pairwise((0, 0.6, 0.7, 0.8, 0.9, 0.97, 1)):
            if (inside := (confidence > low) & (confidence <= high)).any():
                stated, found = confidence[inside].mean(), present[inside].mean()
                error += inside.mean() * abs(stated - found)
                rows.append([view, f"{low:g}-{high:g}", inside.sum(), percent(stated), percent(found)])
        always_sure = percent(1 - present.mean())
        yield Figure(f"expected calibration error, {view}", "synthetic", percent(error), baseline=always_sure)
    show("Confidence (synthetic)", ["view", "confidence", "faults named", "mean confidence", "present"], rows)
