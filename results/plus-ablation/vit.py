from torch import nn
from transformers import ViTForImageClassification


class ViT(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")

    def forward(self, images):
        return self.network(2 * images - 1).logits


def vit():
    return ViT()
