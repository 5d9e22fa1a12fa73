import json

import numpy as np
import onnx
import pytest
import torch
from typer.testing import CliRunner

from rotorwatch.cli import diagnose
from rotorwatch.errors import InputError
from rotorwatch.monitor.models.network import SHIPPED, OnnxModel
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.monitor.rotor.analyser import CLASSES
from rotorwatch.monitor.rotor.features import FEATURES, FEATURES_NAME
from rotorwatch.signals.spectra import LINES
from rotorwatch_training.rotor.cli import app
from rotorwatch_training.rotor.networks import PAPER_SIZE, SHIPPED_SIZE, Discriminator, Generator, unrolled
from rotorwatch_training.rotor.trainer import Recipe, gradient_penalty, train_gan
from rotorwatch_training.rotor.virtual_contact import Modes, Seal, added_orbit
from rotorwatch_training.rotor.virtual_machines import VirtualMachine
from rotorwatch_training.rotor.virtual_samples import Labelled, virtual_samples
from tests.monitor.tones import Rig, judge, verdict


def samples(seed, machines):
    rng = np.random.default_rng(seed)
    return Labelled.joined([virtual_samples(VirtualMachine.random(rng), rng) for _ in range(machines)])


def test_virtual_samples_repeat_from_a_seed_and_cover_every_class():
    first, again = samples(1, 8), samples(1, 8)
    assert np.array_equal(first.features, again.features)
    assert np.isfinite(first.features).all()
    assert first.labels.any(axis=0).all()
    assert (first.labels.sum(axis=1) == 2).any()


def test_the_shipped_model_is_small_and_fits_todays_virtual_samples():
    path = SHIPPED / "rotor.onnx"
    features, labels = samples(99, 40)
    named = OnnxModel(path, features=FEATURES_NAME)(features) > 0.5
    assert path.stat().st_size < 2_000_000
    assert (named == labels).mean() > 0.93
    assert labels[named].mean() > 0.9


def test_the_shipped_network_takes_under_a_tenth_of_the_paper_size_ones_arithmetic():
    from torch.utils.flop_counter import FlopCounterMode

    def operations(length, size):
        with FlopCounterMode(display=False) as counter:
            Discriminator(length, len(CLASSES), size)(torch.zeros(1, length))
        return counter.get_total_flops()

    assert operations(FEATURES, SHIPPED_SIZE) < operations(LINES, PAPER_SIZE) / 10


def test_the_penalty_is_the_squared_distance_of_the_slope_from_one():
    def critic(x):
        return x @ torch.tensor([3.0, 4.0]), None

    assert gradient_penalty(critic, torch.rand(5, 2), torch.rand(5, 2)).item() == pytest.approx(16)


def test_the_generator_learns_each_class_and_the_discriminator_tells_them_apart():
    torch.manual_seed(0)
    labels = torch.eye(2).repeat(100, 1)
    centres = torch.tensor([[2.0, 0, 0, 1], [0, 2.0, 0, 1]])
    generator, discriminator = Generator(4, 2, SHIPPED_SIZE), Discriminator(4, 2, SHIPPED_SIZE)
    recipe = Recipe(iterations=200, critic_steps=2, generator_rate=3e-4, discriminator_rate=1e-3)
    train_gan(generator, discriminator, labels @ centres + 0.05 * torch.randn(200, 4), labels, recipe)
    assert torch.equal(discriminator(centres)[1].argmax(dim=1), torch.tensor([0, 1]))
    assert torch.equal(torch.cdist(generator(labels), centres).argmin(dim=1), labels.argmax(dim=1))


def test_a_sites_real_fault_teaches_a_name_that_the_shipped_model_lacks(tmp_path):
    rig, ringing = Rig(), (9, 5)
    profile = rig.commissioned().profile.model_copy(update={"options": {"rpm": 6000, "samples_per_rev": 32}})
    profile.save(tmp_path / "p.json")
    np.save(tmp_path / "rub.npy", [rig.capture(ringing).waveforms[0].samples for _ in range(10)])
    arguments = (
        f"--effort 0.02 --out {tmp_path}/m.onnx --profile {tmp_path}/p.json --fault rub={tmp_path}/rub.npy"
    )
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert "synthetic" in result.output
    own = Monitor(rig.plant, {"M": profile}, rotor_model=tmp_path / "m.onnx")
    assert verdict(judge(Monitor(rig.plant, {"M": profile}), rig.capture(ringing))) == "unknown"
    assert [verdict(judge(own, rig.capture(*lines))) for lines in ([ringing], [])] == ["rub", "healthy"]
    arguments = f"{tmp_path}/rub.npy --json --profile {tmp_path}/p.json --model {tmp_path}/m.onnx"
    lines = CliRunner().invoke(diagnose.app, arguments.split(), catch_exceptions=False).stdout.splitlines()
    assert {(line["model"], line["faults"][0]["type"]) for line in map(json.loads, lines)} == {
        (own.model, "rub")
    }


def test_a_damaged_or_foreign_model_is_refused_by_name(tmp_path):
    (tmp_path / "m.onnx").write_bytes((SHIPPED / "rotor.onnx").read_bytes()[:5000])
    with pytest.raises(InputError, match=r"m\.onnx: not a usable"):
        Monitor(Rig().plant, rotor_model=tmp_path / "m.onnx")
    with pytest.raises(InputError, match="trained on features"):
        Monitor(Rig().plant, rotor_model=SHIPPED / "bearing.onnx")


def test_a_model_that_does_not_name_its_classes_is_refused(tmp_path):
    model = onnx.load(SHIPPED / "rotor.onnx")
    onnx.helper.set_model_props(model, {"features": FEATURES_NAME})
    onnx.save(model, tmp_path / "m.onnx")
    with pytest.raises(InputError, match=r"m\.onnx: its classes are not"):
        Monitor(Rig().plant, rotor_model=tmp_path / "m.onnx")


def test_the_unrolled_trunk_is_the_same_function():
    torch.manual_seed(0)
    discriminator, features = Discriminator(FEATURES, len(CLASSES), SHIPPED_SIZE), torch.rand(5, FEATURES)
    assert torch.allclose(unrolled(discriminator.trunk)(features), discriminator.trunk(features), atol=1e-5)


@pytest.mark.parametrize("clearance", [0.9, 1.1])
def test_a_rotor_that_reaches_a_round_seal_is_driven_backward_above_its_free_mode(clearance):
    modes = Modes(
        np.array([0.3, 9, 12]), np.full(3, 0.03), np.zeros(3, complex), *np.array([[1.0, 0, 0]] * 2)
    )
    seal = Seal(0j, clearance, stiffness=0.3, damping=0.0, friction=0.1, uneven=0j)
    circles = np.abs(np.fft.fft(added_orbit(modes, seal, np.exp(2j * np.pi * np.arange(128) / 128))))
    circles[32] = 0
    assert circles.any() == (clearance < 1)
    assert clearance > 1 or -1 < np.fft.fftfreq(1024, 1 / 32)[circles.argmax()] < -0.3
