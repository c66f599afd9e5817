"""Adding a similar model, under its own name, beside one whose weights can't be downloaded."""

from collections.abc import Iterable

from benchmark.errors import Unavailable
from benchmark.experiments.protocol import Protocol
from benchmark.runner.context import RunContext


def with_stand_ins(protocol: Protocol, context: RunContext, dry_run: bool) -> Protocol:
    """Return the protocol with the stand-ins that are needed, and with only those listed."""

    def has_weights(name: str) -> bool:
        try:
            return bool(context.model(name, protocol.size, protocol.seed, protocol.defenses).sha256)
        except Unavailable:
            return False

    used = (*protocol.surrogates, *protocol.victims)
    needed = {
        name: stand_in
        for name, stand_in in protocol.stand_ins.items()
        if name in used and stand_in not in used and not dry_run
        if not has_weights(name) and has_weights(stand_in)
    }

    def extended(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(m for name in names for m in (name, needed.get(name, name))))

    models = {"surrogates": extended(protocol.surrogates), "victims": extended(protocol.victims)}
    return protocol.model_copy(update=models | {"stand_ins": needed})
