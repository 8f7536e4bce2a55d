"""The ways in which a run stops."""


class InputError(Exception):
    """The input cannot be used (exit 2). The message names the file, the place and the remedy."""


class ScaleInDoubt(InputError):
    """A table of genes could be read if its scale were stated."""


class NotTaxa(InputError):
    """A table could be read as measurements."""


class ContractError(Exception):
    """A contract is broken (exit 1), so there is no validated data."""


class LeakError(ContractError):
    """A fit would learn from what it scores: rule `independence.leak`."""


class SheetUnchosen(InputError):
    """A command whose option is not called `sheet` catches this, and names its own."""
