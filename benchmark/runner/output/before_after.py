"""One picture of what an attack did to a photo, and to what the models see in it."""

from PIL import Image, ImageDraw, ImageFont
from torchvision.transforms.v2.functional import to_pil_image

from benchmark.runner.output.attacked_photos import AttackedPhoto

PANEL, GAP, LINE = 448, 16, 24


def before_and_after(photo: AttackedPhoto) -> Image.Image:
    change = photo.crafted.float() - photo.clean
    largest = int(change.abs().max())
    magnified = (127.5 + change * 127.5 / max(largest, 1)).round().byte()
    before, after = (
        [
            f"{model}: {tops[when][0][0]}, {tops[when][0][1]:.0%}"
            for model, tops in photo.seen.items()
        ]
        for when in (0, 1)
    )
    panels = [
        ("Before", photo.clean, before),
        ("After", photo.crafted, after),
        ("The change, magnified", magnified, [f"At most {largest} of 255 grey levels"]),
    ]
    rows, columns = change.shape[1:]
    width, height = (max(1, PANEL * side // max(rows, columns)) for side in (columns, rows))
    size = 3 * PANEL + 4 * GAP, height + (len(before) + 1) * LINE + 3 * GAP
    canvas = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(LINE * 2 // 3)
    for index, (title, pixels, lines) in enumerate(panels):
        left = GAP + index * (PANEL + GAP)
        pen.text((left, GAP), title, "black", font)
        canvas.paste(to_pil_image(pixels).resize((width, height)), (left, GAP + LINE))
        for number, line in enumerate(lines, 1):
            pen.text((left, height + 2 * GAP + number * LINE), line, "#333", font)
    return canvas
