"""The images that a run keeps for its report."""

from benchmark.analysis.gallery import MAX_PAIRS, Gallery
from benchmark.data.photos import png
from benchmark.runner.plan import Plan


def make_gallery(plan: Plan) -> Gallery:
    """Keep the first pair with each target, whether or not the attack succeeded on it."""
    shards = plan.selection.shards
    places = [(s, row) for s, shard in enumerate(shards) for row in range(len(shard.pairs))]
    firsts: dict[int, int] = {}
    for index, pair in enumerate(plan.selection.pairs):
        firsts.setdefault(pair.target, index)
    files = {}
    for index in list(firsts.values())[:MAX_PAIRS]:
        shard, place = places[index]
        one = slice(place, place + 1)
        files[Gallery.name(index)] = png(shards[shard].pixels(one)[0])
        for number, row in enumerate(plan.rows):
            if row.images:
                crafted = plan.context.store.pixels(row.images[shard].key, one)
                files[Gallery.name(index, number)] = png(crafted[0])
    return Gallery(files)
