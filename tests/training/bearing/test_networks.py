import pytest
import torch

from rotorwatch_training.bearing.autoencoder import StackedAutoencoder, pretrain, train_autoencoder
from rotorwatch_training.bearing.gan import generate, normalised_score
from rotorwatch_training.bearing.networks import perceptron


@pytest.fixture(autouse=True)
def seeded():
    torch.set_num_threads(1)
    torch.manual_seed(0)


def test_gradient_normalisation_bounds_the_critics_score_and_slope():
    critic = perceptron(2, (20, 50, 10, 1))
    for parameter in critic.parameters():
        parameter.data *= 30
    samples = torch.randn(2, 200, 20, requires_grad=True)
    score = normalised_score(critic, samples)
    (slope,) = torch.autograd.grad(score.sum(), samples)
    assert score.abs().max() <= 1
    assert 0.5 < slope.norm(dim=-1).max() <= 1.0001


@pytest.mark.parametrize("method", ["GAN", "WGAN", "WGAN-GN"])
def test_each_generator_learns_the_direction_in_which_its_own_set_varies(method):
    samples = 0.05 * torch.randn(2, 200, 8)
    samples[0, :, 1] += torch.randn(200)
    samples[1, :, 6] += torch.randn(200)
    samples[1] += 5
    generated = generate(samples, 300, method=method, steps=250)
    variance = generated.var(dim=1)
    assert variance.argmax(dim=1).tolist() == [1, 6]
    assert (variance.amax(dim=1) > 0.8 * variance.sum(dim=1)).all()
    assert generated.mean(dim=(1, 2)).tolist() == pytest.approx([0, 5], abs=0.3)


def test_pretraining_teaches_every_layer_to_rebuild_its_input():
    samples = torch.randn(1, 300, 4) @ torch.randn(4, 30)
    untrained, trained = (pretrain(StackedAutoencoder(samples, 2), samples, steps) for steps in (0, 80))
    assert len(trained) == 2
    assert max(trained) < 0.2 < min(untrained)


def test_copies_trained_side_by_side_each_learn_their_own_classes():
    labels = torch.arange(3).repeat(60)

    def sets():
        clusters = torch.nn.functional.one_hot(labels, 3).repeat(1, 4) + 0.2 * torch.randn(180, 12)
        return torch.stack([clusters, clusters.flip(-1)])

    network = train_autoencoder(sets(), labels, steps=60)
    assert (network(sets()).argmax(dim=-1) == labels).all()
