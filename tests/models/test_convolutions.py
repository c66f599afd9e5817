import pytest
import torch
import torch.nn.functional as F

from benchmark.models.fast.convolution import Kernel
from benchmark.models.fast.winograd import Winograd


def channels_last(*shape):
    return torch.randn(shape).contiguous(memory_format=torch.channels_last)


def relative_error(found, expected):
    return ((found - expected).abs().max() / expected.abs().max()).item()


@pytest.mark.parametrize("size", [(1, 1), (4, 8), (7, 7), (14, 9)])
def test_winograd_agrees_with_a_convolution_in_fp64(size):
    weight, bias, features = torch.randn(5, 6, 3, 3), torch.randn(5), channels_last(2, 6, *size)
    expected = F.conv2d(features.double(), weight.double(), bias.double(), padding=1)
    assert relative_error(Winograd(weight, bias)(features), expected) < 1e-5


@pytest.mark.parametrize(("count", "uses_winograd"), [(1, False), (8, True)])
def test_a_wide_kernel_has_the_same_output_sum_and_gradient_either_way(count, uses_winograd):
    weight, bias = torch.randn(144, 128, 3, 3), torch.randn(144)
    features, other = channels_last(count, 128, 7, 7), channels_last(count, 144, 7, 7)
    kernel, expected = Kernel(weight, bias), F.conv2d(features, weight, bias, padding=1)
    assert relative_error(kernel(features, relu=True), expected.relu()) < 1e-5
    assert relative_error(kernel.add_to(other.clone(), features), expected + other) < 1e-5
    gradient = F.conv_transpose2d(other, weight, padding=1)
    assert relative_error(kernel.transposed(other), gradient) < 1e-5
    assert bool(kernel.winograd.products.forward_weights.by_shape) == uses_winograd


def test_shapes_that_want_the_same_layout_share_their_packed_weights():
    kernel = Kernel(torch.randn(64, 64, 1, 1))
    for count in range(1, 11):
        kernel(channels_last(count, 64, 14, 14))
    packed = kernel.packed.forward_weights.by_shape.values()
    assert len(packed) == 10
    assert len({id(weight) for weight in packed}) < 5


def test_a_strided_kernels_gradient_is_packed_for_each_shape():
    weight = torch.randn(32, 16, 3, 3)
    kernel, shapes = Kernel(weight, stride=2), [(1, 16, 8, 8), (4, 16, 8, 8), (4, 16, 7, 8)]
    for shape in shapes:
        features = channels_last(*shape).requires_grad_()
        output = F.conv2d(features, weight, stride=2, padding=1)
        gradient = channels_last(*output.shape)
        (expected,) = torch.autograd.grad(output, features, gradient)
        assert relative_error(kernel.input_gradient(gradient, features.shape), expected) < 1e-5
    assert list(kernel.packed.backward_weights.by_shape) == shapes
