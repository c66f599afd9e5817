"""A table for the terminal. Table 2 fits in 80 columns."""

from rich import box
from rich.console import Group
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from benchmark.report.table import Block, Row, Table


def render(table: Table) -> Group:
    notes = Grid.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for note in table.notes:
        notes.add_row("·", Text(note))
    blocks = (part for block in table.blocks for part in (Text(), _grid(table, block)))
    return Group(Text(table.title, "bold"), *map(Text, table.setup), *blocks, Text(), notes)


def _grid(table: Table, block: Block) -> Grid:
    victims = (Column(Text(title), justify="right", overflow="fold") for title in table.columns)
    grid = Grid(
        Column(Text(block.title), overflow="fold"),
        *victims,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    grid.columns[-1].max_width = len("Black-box")
    grid.add_row("Clean acc.", *table.clean_accuracy)
    for row in block.rows:
        _add(grid, row)
    return grid


def _add(grid: Grid, row: Row) -> None:
    grid.add_row(Text(row.title), *(cell.rate for cell in row.cells), style="bold")
    if any(cell.interval for cell in row.cells):
        variant = Text(f" {row.variant}")
        grid.add_row(variant, *(cell.interval for cell in row.cells), style="dim")
    if any(cell.paper for cell in row.cells):
        grid.add_row(" paper", *(cell.paper for cell in row.cells), style="cyan")
