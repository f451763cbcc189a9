import pytest
import torch

from ravenstream.models.agreement import FeatureAgreement, LayoutAgreement

RULES = {
    "constant": [1, 1, 1, 4, 4, 4, 2, 2, 2],
    "progression": [0, 1, 2, 4, 5, 6, 2, 3, 4],
    "plus": [1, 2, 3, 5, 0, 5, 2, 4, 6],
    "minus": [7, 2, 5, 4, 4, 0, 6, 5, 1],
    "distribute-three": [1, 3, 7, 3, 7, 1, 7, 1, 3],
}


@pytest.mark.parametrize("matrix", RULES.values(), ids=RULES)
@torch.no_grad()
def test_agreement_on_a_signed_sum_is_rewarded_from_the_start(matrix):
    features = torch.tensor([*matrix[:8], *range(8)]).float().view(1, 16, 1)
    scores = []
    for seed in range(20):
        torch.manual_seed(seed)
        scores.append(FeatureAgreement()(features)[0])
    assert torch.stack(scores).mean(0).argmax() == matrix[8]


@torch.no_grad()
def test_a_layout_is_judged_alike_wherever_its_reading_order_starts():
    torch.manual_seed(0)
    judge, filled = LayoutAgreement([range(9)]), torch.rand(2, 16, 9).round()
    torch.testing.assert_close(judge(filled.roll(4, 2)), judge(filled))
    assert not torch.allclose(judge(filled[..., [1, 0, *range(2, 9)]]), judge(filled))


def test_counts_are_by_grid():
    filled = torch.tensor([[1.0, 0, 1, 1, 1, 0]])
    assert LayoutAgreement([(0, 2, 4), (1, 3)]).counts(filled).tolist() == [[3, 1]]
