"""The models that have a short name, and the exact weights behind each."""

from typing import NamedTuple


class Entry(NamedTuple):
    title: str
    tag: str
    """timm's name for the architecture and its weights."""
    revision: str | None = None
    """The commit of the hub repository."""
    sha256: str | None = None
    megabytes: int | None = None
    cost: float = 1
    """Roughly, its time beside ResNet-50's. Only time estimates read it."""


CATALOGUE = {
    "resnet50": Entry(
        "ResNet-50",
        "resnet50.tv_in1k",
        "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
        "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888",
        102,
    ),
    "densenet121": Entry(
        "DenseNet-121",
        "densenet121.tv_in1k",
        "f0d0f2698a02cb133b09d48396db6e1e46fe9f3b",
        "c894c6d9caa317a8ca1942986dee7a16a86c77734a4d691d2abe05389cfef358",
        32,
    ),
    # Pinned by tag alone, since we have never had the file. Its size is four bytes a parameter.
    "vgg19_bn": Entry("VGG-19-BN", "vgg19_bn.tv_in1k", megabytes=575, cost=4),
    "inception_v3": Entry(
        "Inc-v3",
        "inception_v3.tv_in1k",
        "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
        "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
        96,
        cost=1.4,
    ),
    "inception_v4": Entry(
        "Inc-v4",
        "inception_v4.tf_in1k",
        "ad5d294cda312745a9afa433e45d9ccd956a1548",
        "a756a086851c8d5a8de135ec15c76b90ea56cb5aef450e3299107e659e725bb1",
        171,
        cost=3,
    ),
    "inception_resnet_v2": Entry(
        "IncRes-v2",
        "inception_resnet_v2.tf_in1k",
        "836b07d7d599da247de92f148c7a07fda18afced",
        "dbea26b13a5fc8351919fed6a94222c0577ce324b2765fd081a798f837ca9d72",
        224,
        cost=3.2,
    ),
}
