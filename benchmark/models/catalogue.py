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
    """Its rough time, relative to ResNet-50's. It is used only for time estimates."""


# An entry without a hash has never been downloaded. Its size assumes four bytes a parameter.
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
    "inception_v3_adv": Entry("Inc-v3_adv", "inception_v3.tf_adv_in1k", megabytes=96, cost=1.4),
    "inception_resnet_v2_ens": Entry(
        "IncRes-v2_ens", "inception_resnet_v2.tf_ens_adv_in1k", megabytes=224, cost=3.2
    ),
    "mobilenetv2": Entry(
        "MobileNet-v2",
        "mobilenetv2_100.ra_in1k",
        "5afa12513b048c79b9147a5d210e9bdc50035481",
        "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e",
        14,
        cost=0.2,
    ),
    "resnet18": Entry(
        "ResNet-18",
        "resnet18.tv_in1k",
        "bbd144b3e5565108aad885f145491d11bc6ce807",
        "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
        47,
        cost=0.4,
    ),
    "resnet34": Entry(
        "ResNet-34",
        "resnet34.tv_in1k",
        "1b7b21cca82ff974d341713f777bf740c2db38c4",
        "0bb82595a564991a9d424708b33f5d843f5aaed7f6c0886ff10849ff97022235",
        87,
        cost=0.8,
    ),
    "resnet101": Entry("ResNet-101", "resnet101.tv_in1k", megabytes=179, cost=1.9),
    "resnet152": Entry("ResNet-152", "resnet152.tv_in1k", megabytes=241, cost=2.8),
    "vgg11_bn": Entry("VGG-11-BN", "vgg11_bn.tv_in1k", megabytes=531, cost=1.6),
    "vgg13_bn": Entry("VGG-13-BN", "vgg13_bn.tv_in1k", megabytes=532, cost=2.4),
    "vgg16_bn": Entry("VGG-16-BN", "vgg16_bn.tv_in1k", megabytes=554, cost=3.2),
    "vgg16": Entry(
        "VGG-16",
        "vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        553,
        cost=3.2,
    ),
    "convnext_t": Entry(
        "ConvNeXt-T",
        "convnext_tiny.fb_in1k",
        "b43a6303c9fcf176d2d707478a128c2c91e93528",
        "08b9dc9c3a3a29421de7996761e176501896d1ae7fc3085cf56a643772329276",
        114,
        cost=1.5,
    ),
    "vit_b16": Entry(
        "ViT-B/16",
        "vit_base_patch16_224.augreg2_in21k_ft_in1k",
        "063c6c38a5d8510b2e57df480445e94b231dad2c",
        "32aa17d6e17b43500f531d5f6dc9bc93e56ed8841b8a75682e1bb295d722405b",
        346,
        cost=4,
    ),
    "swin_t": Entry(
        "Swin-T",
        "swin_tiny_patch4_window7_224.ms_in1k",
        "4cc3a7275b50b53a7bec45f32c236ebe64227cff",
        "fb01861f793143135fa0d6cd97b1631e4b33eaa3ee162bbea9e62de1c76ebac1",
        114,
        cost=1.7,
    ),
    "deit_s": Entry("DeiT-S", "deit_small_patch16_224.fb_in1k", megabytes=88, cost=1.2),
    "deit_b": Entry("DeiT-B", "deit_base_patch16_224.fb_in1k", megabytes=346, cost=4),
    "pit_b": Entry("PiT-B", "pit_b_224.in1k", megabytes=295, cost=3.2),
    "visformer_s": Entry("Visformer-S", "visformer_small.in1k", megabytes=161, cost=1.3),
}
