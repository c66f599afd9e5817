"""A command that refuses arguments that aren't UTF-8, and a repeated single-valued option."""

from typing import Any

from typer.core import TyperCommand, TyperOption

from benchmark.errors import BenchmarkError
from benchmark.files import require_utf8


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for argument in args:
            require_utf8(argument)
        _, _, given = self.make_parser(ctx).parse_args(args=[*args])
        for option in given:
            single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if single and (times := given.count(option)) > 1:
                raise BenchmarkError(
                    f"{option.opts[0]} is given {times} times, and takes one value. "
                    "Run the command once for each."
                )
        return super().parse_args(ctx, args)
