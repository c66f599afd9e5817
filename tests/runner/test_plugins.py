"""Users' attack files: each row must come from its own code, as that is now."""

from pathlib import Path

ATTACK = """
def attack(model, images, targets, eps):
    {}
    return (images + LEVELS / 255).clamp(0, 1)
"""
CLASS = """
from pathlib import Path
from pydantic import field_validator
from benchmark.attack.interface import Attack

class Mine(Attack):
    {}
    def craft(self, model, batch):
        return (batch.images + {} / 255).clamp(0, 1)
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def levels(toy, *attacks):
    records = toy(*(part for attack in attacks for part in ("--attack", attack))).records
    return records.groupby("attack", sort=False).linf.max().tolist()


def test_a_late_import_never_finds_another_files_helper(toy):
    for folder, count in ("v1", 2), ("v2", 9):
        write(f"{folder}/my.py", ATTACK.format("from late_helper import LEVELS"))
        write(f"{folder}/late_helper.py", f"LEVELS = {count}")
    both = "--attack", "v1/my.py:attack", "--attack", "v2/my.py:attack"
    assert "has the same name" in toy(*both, status=2).err
    assert levels(toy, "v1/my.py:attack") + levels(toy, "v2/my.py:attack") == [2, 9]


def test_an_edit_to_a_helper_in_another_folder_is_noticed(toy):
    start = f"import sys\nsys.path.insert(0, {str(Path.cwd())!r})\nfrom far_helper import LEVELS"
    for name in "my", "other":
        write(f"attacks/{name}.py", start + ATTACK.format("pass"))
    for count in 2, 11:
        write("far_helper.py", f"LEVELS = {count}")
        assert levels(toy, "attacks/my.py:attack", "attacks/other.py:attack") == [count] * 2


def test_two_files_with_the_same_code_share_no_images(toy):
    for count in 2, 9:
        write(f"{count}/my.py", ATTACK.format("LEVELS = int(__file__[-7])"))
    assert levels(toy, "2/my.py:attack", "9/my.py:attack") == [2, 9]


def test_the_files_in_a_list_are_hashed(toy):
    write("my.py", CLASS.format("uaps: list[Path] = [Path('n')]", "int(self.uaps[0].read_text())"))
    for count in 2, 11:
        write("n", str(count))
        assert levels(toy, "my.py:Mine") == [count]


def test_a_setting_that_would_be_converted_twice_is_refused(toy):
    field = "alpha: float = 1\n    _scale = field_validator('alpha')(lambda value: value / 255)"
    write("my.py", CLASS.format(field, "255 * self.alpha"))
    assert "changes its setting 'alpha'" in toy("--attack", "my.py:Mine@alpha=8", status=2).err


def test_an_attack_without_a_surrogate_takes_unlabelled_photos(toy):
    Path("photos/labels.csv").unlink()
    write("my.py", CLASS.format("needs_surrogate = False", 3))
    assert levels(toy, "my.py:Mine", "mi-fgsm") == [16, 3]


def test_a_direct_attack_gets_its_group_size(toy):
    body = "goals = ('untargeted',)\n    def group_size(self): return 2"
    write("my.py", CLASS.format(body, "{1: 0, 2: 0}[len(batch.images)]"))
    assert toy("--set", 'direct_attacks=["my.py:Mine"]').manifest["direct"]
