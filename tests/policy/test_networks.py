import copy

import pytest
import torch
from mlagents.trainers.settings import EncoderType
from mlagents.trainers.torch_entities.utils import ModelUtils

from abcrl.policy.networks import prepare_network


@pytest.mark.parametrize("kind", EncoderType)
def test_prepare_network_uint8_frames_match_stock_encoder(kind):
    torch.manual_seed(0)
    stock = ModelUtils.get_encoder_for_type(kind)(36, 36, 3, 8)
    prepared = copy.deepcopy(prepare_network(copy.deepcopy(stock)))  # as acting copies the actor
    frames = torch.randint(256, (451, 3, 36, 36), dtype=torch.uint8)
    outputs = stock(frames / 255), prepared(frames)
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    for output in outputs:
        output.mean().backward()
    for expected, actual in zip(stock.parameters(), prepared.parameters(), strict=True):
        torch.testing.assert_close(expected.grad, actual.grad, atol=1e-4, rtol=1e-3)
